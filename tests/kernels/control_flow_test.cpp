// Branches and loops inside a parallel loop, on data that makes neighbouring iterations diverge.

#include "../support/compare.hpp"

#include <cstdint>

namespace gale::test {
namespace {

struct Program {
  const char* name;
  void (*kernel)(const IntArray& in, IntArray& out);
};

template <int (*function)(int)>
void map(const IntArray& in, IntArray& out) {
  for (auto i : parallel(in.size())) out[i] = function(in[i]);
}

int if_chain(int x) {
  int result = x;
  if (x % 2 == 0) {
    if (x % 3 == 0 || x > 900) result = -x;
  } else if (x < 100 && x % 5 != 0) {
    result = 7 * x;
  } else {
    result += x > 500 ? 1 : 2;
  }
  return result;
}

int switch_with_fallthrough(int x) {
  int result = 1;
  switch (x % 9) {
    case 0: result += x; [[fallthrough]];
    case 1: result *= 3; break;
    case 2:
    case 5: return -x;
    case 7:
      if (x > 500) break;
      result = 70;
      [[fallthrough]];
    default: result -= x / 2;
  }
  return result + 1;
}

/// The shape that optimisers turn into a table of constants.
int switch_of_constants(int x) {
  switch (x % 6) {
    case 0: return 31;
    case 1: return -4;
    case 2: return 159;
    case 3: return 26;
    case 4: return 5;
    default: return 358;
  }
}

int switch_in_loop(int x) {
  int result = 0;
  for (; x > 0; x /= 4) {
    switch (x % 4) {
      case 0: continue;
      case 1: result += 5; break;
      case 2: result *= 2; break;
      default:
        if (result > 12) return -result;
    }
    ++result;
  }
  return result;
}

int collatz_steps(int x) {
  int steps = 0;
  for (; x > 1; ++steps) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
  return steps;
}

int do_with_continue(int x) {
  int sum = 0;
  do {
    if (x % 3 == 0) continue;
    sum += x;
  } while ((x /= 2) > 0);
  return sum;
}

int break_and_continue(int x) {
  int sum = 0, k = 0;
  for (; k < 40; ++k) {
    if ((x + k) % 3 == 0) continue;
    if (k * k > x) break;
    sum += k;
  }
  return 100 * sum + k;
}

int endless_with_two_exits(int x) {
  int turns = 0;
  while (true) {
    if (x % 17 == 0) break;
    x += 3;
    if (++turns == 9) {
      x = -x;
      break;
    }
  }
  return 16 * x + turns;
}

int goto_out_of_nest(int x) {
  int a = 0, b = 0;
  for (a = 0; a < 24; ++a)
    for (b = 0; b <= a; ++b)
      if (a * a + b * b == x) goto found;
  a = -1;
found:
  return 100 * a + b;
}

/// A loop with two entries is irreducible.
int goto_into_loop(int x) {
  int sum = 0;
  if (x % 2 == 1) goto middle;
  while (x > 0) {
    sum += x;
  middle:
    sum ^= 5;
    x /= 3;
  }
  return sum;
}

int least_factor(int x) {
  if (x < 2) return 0;
  for (int factor = 2; factor * factor <= x; ++factor)
    if (x % factor == 0) return factor;
  return x;
}

int returns_from_helper_loops(int x) {
  int sum = 0;
  for (int factor = least_factor(x); factor != 0; factor = least_factor(x)) {
    if (factor == 7) return -sum;
    sum += factor;
    x /= factor;
  }
  return sum;
}

int divergent_nest(int x) {
  int sum = 0;
  for (int a = x % 7; a > 0; --a)
    for (int b = a; b < x % 11; b += 2) {
      int c = x;
      while (c % (b + 2) != 0) --c;
      if (c % 5 == 0) break;
      sum += c;
    }
  return sum;
}

/// The carried values trade places, so their updates must not see each other.
int rotating_values(int x) {
  int a = 1, b = x, c = -5;
  for (int k = 0; k < x % 13; ++k) {
    const int first = a;
    a = b;
    b = c;
    c = first;
  }
  return a + 3 * b + 9 * c;
}

int effects_in_conditions(int x) {
  int calls = 0;
  const auto divides = [&](int divisor) {
    calls = 10 * calls + divisor;
    return x % divisor == 0;
  };
  const bool chosen = (divides(2) && divides(3)) || (!divides(5) && divides(7));
  return chosen ? calls : -calls;
}

void stores_in_divergent_loop(const IntArray& in, IntArray& out) {
  for (auto row : parallel(in.size() / 8))
    for (int k = 0; k < 8; ++k) {
      const int x = in[8 * row + k];
      if (x % 7 == 0) break;
      if (x % 2 == 0) continue;
      out[8 * row + k] = x;
    }
}

void escape_times(const IntArray& in, IntArray& out) {
  constexpr int width = 59, one = 1 << 10;  // Fixed point: no rounding can change a count.
  for (auto row : parallel(in.size() / width))
    for (int column : parallel(width)) {
      const int real = 3 * one * column / width - 2 * one, imaginary = in[row];
      int x = 0, y = 0, time = 0;
      while (time < 50 && x * x + y * y <= 4 * one * one) {
        const int next = (x * x - y * y) / one + real;
        y = 2 * x * y / one + imaginary;
        x = next;
        ++time;
      }
      out[row * width + column] = time;
    }
}

constexpr Program programs[] = {
    {"IfChain", map<if_chain>},
    {"SwitchWithFallthrough", map<switch_with_fallthrough>},
    {"SwitchOfConstants", map<switch_of_constants>},
    {"SwitchInLoop", map<switch_in_loop>},
    {"DivergentTripCounts", map<collatz_steps>},
    {"DoWithContinue", map<do_with_continue>},
    {"BreakAndContinue", map<break_and_continue>},
    {"EndlessWithTwoExits", map<endless_with_two_exits>},
    {"GotoOutOfNest", map<goto_out_of_nest>},
    {"GotoIntoLoop", map<goto_into_loop>},
    {"ReturnsFromHelperLoops", map<returns_from_helper_loops>},
    {"DivergentNest", map<divergent_nest>},
    {"RotatingValues", map<rotating_values>},
    {"EffectsInConditions", map<effects_in_conditions>},
    {"StoresInDivergentLoop", stores_in_divergent_loop},
    {"EscapeTimes", escape_times},
};

class ControlFlow : public AgainstHost, public testing::WithParamInterface<Program> {};

TEST_P(ControlFlow, MatchesTheHost) {
  constexpr int size = 1003;
  expect_like_host(exactly, GetParam().kernel, random_array(size, 0, 1000), filled(size, -7));
}

INSTANTIATE_TEST_SUITE_P(Each, ControlFlow, testing::ValuesIn(programs),
                         [](const auto& instance) { return instance.param.name; });

}  // namespace
}  // namespace gale::test
