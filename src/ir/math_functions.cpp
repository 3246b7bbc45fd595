#include "ir/math_functions.hpp"

#include "ir/evaluate.hpp"

#include <array>
#include <cmath>

namespace gale::ir {
namespace {

constexpr std::array table = {
#define GALE_ROW(name, operands, cost) MathInfo{#name, operands, MathCost::cost},
    GALE_MATH_FUNCTIONS(GALE_ROW)
#undef GALE_ROW
};

/// Overloads for every name in the table.
namespace host {
using namespace std;  // NOLINT(google-build-using-namespace): the table's names are <cmath>'s

template <class T>
T rsqrt(T x) {
  return 1 / std::sqrt(x);
}
float exp10(float x) { return ::exp10f(x); }
double exp10(double x) { return ::exp10(x); }
}  // namespace host

template <class T>
T call(MathFunction function, std::span<const Bits> operands) {
  const auto operand = [&](std::size_t i) { return from_bits<T>(operands[i]); };
  if (function == MathFunction::ldexp) return std::ldexp(operand(0), static_cast<int>(operands[1]));
  const auto apply = [&]<int count>(auto implementation) {
    return [&]<std::size_t... i>(std::index_sequence<i...>) {
      return static_cast<T>(implementation(operand(i)...));
    }(std::make_index_sequence<count>());
  };
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wfloat-conversion"  // In the row of ldexp, which is not reached.
  switch (function) {
#define GALE_CASE(name, count, cost) \
  case MathFunction::name: return apply.template operator()<count>([](auto... x) { return host::name(x...); });
    GALE_MATH_FUNCTIONS(GALE_CASE)  // NOLINT(bugprone-narrowing-conversions)
#undef GALE_CASE
  }
#pragma GCC diagnostic pop
  return 0;
}

}  // namespace

const MathInfo& info(MathFunction function) { return table[static_cast<std::size_t>(function)]; }

std::optional<MathFunction> find_math_function(std::string_view name) {
  for (std::size_t i = 0; i < table.size(); ++i)
    if (table[i].name == name) return static_cast<MathFunction>(i);
  return std::nullopt;
}

Bits evaluate_math(MathFunction function, Type type, std::span<const Bits> operands) {
  return type == f32 ? to_bits(call<float>(function, operands)) : to_bits(call<double>(function, operands));
}

}  // namespace gale::ir
