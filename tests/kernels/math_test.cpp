// The accuracy of <cmath>, and what each Math mode promises.

#include "../support/compare.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <tuple>
#include <utility>

namespace gale::test {
namespace {

enum class Accuracy : std::uint8_t { exact, exact_but_either_zero, four_ulp, six_ulp_in_double };
using enum Accuracy;

/// `Evaluate` takes x and y from the domain or from the special values, and z from -4 to 4.
template <class Evaluate>
struct Function {
  const char* name;
  Evaluate evaluate;
  double low, high;
  Accuracy accuracy;
};

#define FUNCTION(expression, ...)                                                                                      \
  Function {                                                                                                           \
    #expression, []<class T>(T x, [[maybe_unused]] T y, [[maybe_unused]] T z) -> T { return expression; }, __VA_ARGS__ \
  }

constexpr std::tuple functions{
    FUNCTION(x / y, -100, 100, exact),
    FUNCTION(std::sqrt(x), 0, 1e6, exact),
    FUNCTION(std::floor(x), -100, 100, exact),
    FUNCTION(std::ceil(x), -100, 100, exact),
    FUNCTION(std::trunc(x), -100, 100, exact),
    FUNCTION(std::round(x), -100, 100, exact),
    FUNCTION(std::rint(x), -100, 100, exact),
    FUNCTION(std::nearbyint(x), -100, 100, exact),
    FUNCTION(std::fabs(x), -100, 100, exact),
    FUNCTION(std::fmin(x, y), -100, 100, exact_but_either_zero),
    FUNCTION(std::fmax(x, y), -100, 100, exact_but_either_zero),
    FUNCTION(std::fma(x, y, z), -2, 2, exact),
    FUNCTION(std::copysign(x, y), -100, 100, exact),
    FUNCTION(std::fmod(x, y), -100, 100, exact),
    FUNCTION(std::remainder(x, y), -100, 100, exact),
    FUNCTION(std::fdim(x, y), -100, 100, exact),
    FUNCTION(std::ldexp(x, static_cast<int>(40 * z)), -100, 100, exact),
    FUNCTION(std::nextafter(x, y), -100, 100, exact),
    FUNCTION(std::isnan(x), -1, 1, exact),
    FUNCTION(std::isinf(x), -1, 1, exact),
    FUNCTION(std::isfinite(x), -1, 1, exact),
    FUNCTION(std::isnormal(x), -1, 1, exact),
    FUNCTION(std::signbit(x), -1, 1, exact),
    FUNCTION(1 / std::sqrt(x), 0, 1e6, four_ulp),
    FUNCTION(std::cbrt(x), -1e6, 1e6, four_ulp),
    FUNCTION(std::hypot(x, y), -1e30, 1e30, four_ulp),
    FUNCTION(std::pow(x, y), 0, 20, four_ulp),
    FUNCTION(std::pow(x, T(3)), -20, 20, four_ulp),
    FUNCTION(std::pow(x, T(5)), -1e8, 1e8, four_ulp),
    FUNCTION(std::pow(x, T(-1)), -20, 20, four_ulp),
    FUNCTION(std::pow(x, T(-2)), -1e21, 1e21, four_ulp),
    FUNCTION(std::pow(x, T(0.5)), 0, 20, four_ulp),
    FUNCTION(std::pow(x, T(3.5)), 0, 20, four_ulp),
    FUNCTION(std::pow(x, T(-0.5)), 0, 20, four_ulp),
    FUNCTION(std::pow(x, T(-1.5)), 0, 20, four_ulp),
    FUNCTION(std::pow(x, T(12)), -2, 2, four_ulp),
    FUNCTION(std::exp(x), -100, 88, four_ulp),
    FUNCTION(std::exp2(x), -140, 127, four_ulp),
    FUNCTION(std::expm1(x), -2, 2, four_ulp),
    FUNCTION(std::log(x), 0, 4, four_ulp),
    FUNCTION(std::log2(x), 0, 1e6, four_ulp),
    FUNCTION(std::log10(x), 0, 100, four_ulp),
    FUNCTION(std::log1p(x), -1, 2, four_ulp),
    FUNCTION(std::sin(x), -1e4, 1e4, four_ulp),
    FUNCTION(std::cos(x), -1e4, 1e4, four_ulp),
    FUNCTION(std::tan(x), -100, 100, four_ulp),
    FUNCTION(std::asin(x), -1, 1, four_ulp),
    FUNCTION(std::acos(x), -1, 1, four_ulp),
    FUNCTION(std::atan(x), -20, 20, four_ulp),
    FUNCTION(std::atan2(x, y), -20, 20, four_ulp),
    FUNCTION(std::sinh(x), -20, 20, four_ulp),
    FUNCTION(std::cosh(x), -20, 20, four_ulp),
    FUNCTION(std::tanh(x), -5, 5, four_ulp),
    FUNCTION(std::asinh(x), -100, 100, four_ulp),
    FUNCTION(std::acosh(x), 1, 100, four_ulp),
    FUNCTION(std::atanh(x), -1, 1, four_ulp),
    FUNCTION(std::erf(x), -4, 4, four_ulp),
    FUNCTION(std::erfc(x), -4, 8, six_ulp_in_double),  // NVIDIA's library is no closer.
};

#undef FUNCTION

constexpr std::int64_t function_count = std::tuple_size_v<decltype(functions)>;
constexpr std::int64_t samples = 1000;  ///< For each function.

/// Calls `action(function, first)`, where the samples of `function` start at `first`.
template <class Action>
void for_each_function(Action action) {
  [&]<std::size_t... row>(std::index_sequence<row...>) {
    (action(std::get<row>(functions), std::int64_t{row} * samples), ...);
  }(std::make_index_sequence<function_count>{});
}

template <class T>
void evaluate_all(const Array<T>& x, const Array<T>& y, const Array<T>& z, Array<T>& out) {
  for (auto i : parallel(samples))
    for_each_function([&](const auto& function, std::int64_t first) {
      out[first + i] = function.evaluate(x[first + i], y[first + i], z[i]);
    });
}

template <class T, class Limits = std::numeric_limits<T>>
constexpr auto special_values =
    std::to_array<T>({0, -T{0}, 1, -1, 0.5, -2.5, 3, infinity<T>, -infinity<T>, not_a_number<T>, Limits::denorm_min(),
                      -Limits::min() / 4, Limits::min(), Limits::max()});

/// `rounded` is the host's result in T, and `precise` its result in long double.
template <class T>
bool is_accurate(Accuracy accuracy, T actual, T rounded, long double precise) {
  using Limits = std::numeric_limits<T>;
  if (accuracy < four_ulp || !std::isfinite(rounded))
    return agree(actual, rounded, 0) &&
           (accuracy != exact || std::isnan(rounded) || std::signbit(actual) == std::signbit(rounded));
  const int exponent = std::max(std::ilogb(precise), Limits::min_exponent - 1);
  const int ulps = accuracy == six_ulp_in_double && sizeof(T) == 8 ? 6 : 4;
  return std::abs(actual - precise) <= ulps * std::ldexp(1.0L, exponent - (Limits::digits - 1));
}

template <class T>
class MathFunctions : public AgainstHost {};

using RealTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(MathFunctions, RealTypes);

TYPED_TEST(MathFunctions, AreAccurateOnTheirDomainsAndOnSpecialValues) {
  using T = TypeParam;
  constexpr auto& special = special_values<T>;
  constexpr std::int64_t specials = std::ssize(special);
  Array<T> x(function_count * samples), y(x.size()), out(x.size());
  const auto z = this->template random_array<T>(samples, -4, 4);
  for_each_function([&](const auto& function, std::int64_t first) {
    const auto draw = [&] { return static_cast<T>(this->random_value(function.low, function.high)); };
    for (std::int64_t i = 0; i < samples; ++i) {
      x[first + i] = i < specials * specials ? special[i % specials] : draw();
      y[first + i] = i < specials * specials ? special[i / specials] : draw();
    }
  });

  this->run(evaluate_all<T>, x, y, z, out);

  for_each_function([&](const auto& function, std::int64_t first) {
    for (std::int64_t i = 0; i < samples; ++i) {
      const T a = x.get(first + i), b = y.get(first + i), actual = out.get(first + i);
      const T rounded = function.evaluate(a, b, z[i]);
      const auto precise = function.evaluate.template operator()<long double>(a, b, z[i]);
      ASSERT_TRUE(is_accurate(function.accuracy, actual, rounded, precise))
          << function.name << " is " << actual << ", not " << rounded << ", at x = " << a << ", y = " << b
          << ", z = " << z[i];
    }
  });
}

template <class T>
void decompose(const Array<T>& in, Array<T>& parts, LongArray& integers) {
  for (auto i : parallel(in.size())) {
    int exponent = 0;
    parts[3 * i] = std::frexp(in[i], &exponent);
    parts[3 * i + 1] = std::modf(in[i], &parts[3 * i + 2]);
    integers[5 * i] = exponent;
    integers[5 * i + 1] = std::lround(in[i]);
    integers[5 * i + 2] = std::lrint(in[i]);
    integers[5 * i + 3] = std::llround(in[i]);
    integers[5 * i + 4] = std::llrint(in[i]);
  }
}

TYPED_TEST(MathFunctions, WithIntegerAndSecondResults) {
  using T = TypeParam;
  const auto edges = Array<T>::of(
      {0, 0.5, 1.5, 2.5, -0.5, -2.5, std::nextafter(T{0.5}, T{0}), T{1LL << 40}, std::numeric_limits<T>::denorm_min()});
  const auto in = Array<T>::concat(edges, this->template random_array<T>(samples, -1000, 1000));
  this->expect_like_host(exactly, decompose<T>, in, Array<T>(3 * in.size()), LongArray(5 * in.size()));
}

using MathModes = AgainstHost;

void multiply_add(const FloatArray& a, const FloatArray& b, FloatArray& c) {
  for (auto i : parallel(a.size())) c[i] = a[i] * b[i] + c[i];
}

TEST_F(MathModes, StrictRoundsTheProductEvenAfterAStandardCompile) {
  const auto a = random_array<float>(samples), b = random_array<float>(samples), c = random_array<float>(samples);
  const auto expected = tabulated<float>(samples, [&](auto i) {
    const volatile float product = a[i] * b[i];  // The host's compiler must not fuse either.
    return product + c[i];
  });
  expect_like_host({.tolerance = 1e-6}, multiply_add, a, b, c);
  TaskGraph graph("strict");
  plan_for(graph.task("multiply_add", multiply_add, a, b, c)).with_math(Math::strict).execute();
  EXPECT_TRUE(holds(c, expected.to_vector()));
}

void sum_twice(const FloatArray& in, FloatArray& out) {
  float sum = 0;
  for (auto i : parallel(in.size())) {
    sum += in[i];
    out[1] += in[i];
  }
  out[0] = sum;
}

TEST_F(MathModes, StrictSumsInTheHostsOrder) {
  expect_like_host({.schedules = 2, .math = Math::strict}, sum_twice, random_array<float>(20011), FloatArray(2));
}

void kahan_rows(const FloatArray& in, FloatArray& out, int width) {
  for (auto row : parallel(out.size())) {
    float sum = 0, lost = 0;
    for (int k = 0; k < width; ++k) {
      const float term = in[row * width + k] - lost;
      const float next = sum + term;
      lost = (next - sum) - term;
      sum = next;
    }
    out[row] = sum;
  }
}

TEST_F(MathModes, StandardLeavesKahanSummationAlone) {
  expect_like_host({.schedules = 2}, kahan_rows, random_array(19 * samples, 0.0f, 1000.0f), FloatArray(19), 1000);
}

void smooth_formula(FloatArray& a) {
  for (auto i : parallel(a.size())) a[i] = std::exp(-a[i]) * std::sin(a[i]) / std::sqrt(a[i]) + std::log(a[i]);
}

TEST_F(MathModes, FastStaysClose) {
  expect_like_host({.tolerance = 1e-3, .math = Math::fast}, smooth_formula, random_array(samples, 0.1f, 3.0f));
}

}  // namespace
}  // namespace gale::test
