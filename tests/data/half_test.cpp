#include "support/on_device.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

namespace gale::test {
namespace {

constexpr int patterns = 1 << 16;
constexpr int sign_bit = 1 << 15;

template <class T>
T from_pattern(int pattern) {
  return T::from_bits(static_cast<std::uint16_t>(pattern));
}

/// The value of a positive pattern by the definition of the format. Infinity's gives the next power of two, which is
/// what rounding measures against.
template <class T>
double defined_value(int pattern) {
  using Limits = std::numeric_limits<T>;
  constexpr int fraction_bits = Limits::digits - 1;
  const int exponent = pattern >> fraction_bits;
  const int fraction = pattern % (1 << fraction_bits);
  const int significand = exponent == 0 ? fraction : fraction + (1 << fraction_bits);
  return std::ldexp(significand, Limits::min_exponent - Limits::digits + (exponent == 0 ? 0 : exponent - 1));
}

template <class T>
constexpr int infinity_pattern = std::numeric_limits<T>::infinity().bits();

/// Inputs of type Wide at and beside every tie of T, in both signs, with the patterns that they must round to.
template <class T, class Wide>
struct RoundingCases {
  std::vector<Wide> inputs;
  std::vector<int> expected;

  RoundingCases() {
    using Limits = std::numeric_limits<Wide>;
    for (int below = 0; below < infinity_pattern<T>; ++below) {
      const auto tie = static_cast<Wide>((defined_value<T>(below) + defined_value<T>(below + 1)) / 2);
      add(static_cast<Wide>(defined_value<T>(below)), below);
      add(std::nextafter(tie, Wide{0}), below);
      add(tie, below + below % 2);
      add(std::nextafter(tie, Limits::infinity()), below + 1);
    }
    add(Limits::denorm_min(), 0);
    add(Limits::max(), infinity_pattern<T>);
    add(Limits::infinity(), infinity_pattern<T>);
  }

  void add(Wide input, int pattern) {
    inputs.insert(inputs.end(), {input, -input});
    expected.insert(expected.end(), {pattern, pattern | sign_bit});
  }

  void check(const Array<T>& actual) const {
    for (std::size_t i = 0; i < inputs.size(); ++i)
      ASSERT_EQ(actual[i].bits(), expected[i]) << std::hexfloat << inputs[i];
  }
};

template <class From, class To>
void convert(const Array<From>& in, Array<To>& out) {
  for (const auto i : parallel(in.size())) out[i] = in[i];
}

template <class T>
class NarrowFloatOnDevice : public OnDevice {
 protected:
  /// What the host and the device make of the inputs.
  template <class To, class From>
  std::vector<Array<To>> converted(const std::vector<From>& inputs) const {
    const auto in = Array<From>::copy_of(inputs);
    Array<To> on_host(in.size());
    Array<To> on_device(in.size());
    convert(in, on_host);
    run(convert<From, To>, in, on_device);
    return {on_host, on_device};
  }

  template <class Wide>
  void check_rounding() const {
    const RoundingCases<T, Wide> cases;
    for (const auto& actual : converted<T>(cases.inputs)) cases.check(actual);
  }
};

using NarrowFloats = testing::Types<Half, BFloat16>;
TYPED_TEST_SUITE(NarrowFloatOnDevice, NarrowFloats);

TYPED_TEST(NarrowFloatOnDevice, EveryPatternWidensExactly) {
  std::vector<TypeParam> inputs(patterns);
  for (int pattern = 0; pattern < patterns; ++pattern) inputs[pattern] = from_pattern<TypeParam>(pattern);
  for (const auto& actual : this->template converted<float>(inputs))
    for (int pattern = 0; pattern < patterns; ++pattern) {
      const int magnitude = pattern % sign_bit;
      if (magnitude > infinity_pattern<TypeParam>) {
        ASSERT_TRUE(std::isnan(actual[pattern])) << pattern;
        continue;
      }
      const double expected = magnitude == infinity_pattern<TypeParam> ? HUGE_VAL : defined_value<TypeParam>(magnitude);
      ASSERT_EQ(std::abs(actual[pattern]), expected) << pattern;
      ASSERT_EQ(std::signbit(actual[pattern]), pattern >= sign_bit) << pattern;
    }
}

TYPED_TEST(NarrowFloatOnDevice, FloatsRoundToNearestEven) { this->template check_rounding<float>(); }

TYPED_TEST(NarrowFloatOnDevice, DoublesRoundOnlyOnce) { this->template check_rounding<double>(); }

TYPED_TEST(NarrowFloatOnDevice, NanStaysNanWhateverItsPayload) {
  const std::vector floats{std::bit_cast<float>(0x7f80'0001U), std::bit_cast<float>(0xffff'ffffU), NAN};
  for (const auto& actual : this->template converted<TypeParam>(floats))
    for (const float value : actual) EXPECT_TRUE(std::isnan(value));
  for (const auto& actual : this->template converted<TypeParam>(std::vector<double>{NAN}))
    EXPECT_TRUE(std::isnan(actual[0]));
}

template <class T>
void scale_and_total(Array<T>& values, T factor, FloatArray& total) {
  float sum = 0;
  for (const auto i : parallel(values.size())) {
    values[i] *= factor;
    values[i] += 1;
    sum += values[i];
  }
  total[0] = sum;
}

TYPED_TEST(NarrowFloatOnDevice, ArithmeticGoesThroughFloat) {
  auto values = Array<TypeParam>::of({1, -2.5, 8192});
  FloatArray total(1);
  this->run(scale_and_total<TypeParam>, values, 0.5, total);
  EXPECT_EQ(FloatArray::copy_of(values).to_vector(), (std::vector{1.5F, -0.25F, 4096.0F}));
  EXPECT_EQ(total.get(0), 4097.25F);
}

TEST(NarrowFloat, IntegersRoundOnlyOnce) {
  constexpr std::int64_t tie = (std::int64_t{1} << 40) + (std::int64_t{1} << 32);
  EXPECT_EQ(BFloat16(tie), 0x1p40F);
  EXPECT_EQ(BFloat16(tie + 1), 0x1.02p40F);
  EXPECT_EQ(BFloat16(-tie - 1), -0x1.02p40F);
  EXPECT_EQ(BFloat16((1 << 30) + (1 << 22) + 1), 0x1.02p30F);
  EXPECT_EQ(BFloat16(std::numeric_limits<std::int64_t>::min()), -0x1p63F);
  EXPECT_EQ(BFloat16(std::numeric_limits<std::uint64_t>::max()), 0x1p64F);
  EXPECT_EQ(BFloat16(0).bits(), 0);
  EXPECT_EQ(Half(2049), 2048);
  EXPECT_EQ(Half(2051), 2052);
  EXPECT_EQ(Half(65520), INFINITY);
}

static_assert(sizeof(Half) == 2 && std::is_trivially_copyable_v<Half>);
static_assert(sizeof(BFloat16) == 2 && std::is_trivially_copyable_v<BFloat16>);
static_assert(std::is_same_v<decltype(Half{} * Half{}), float>);
static_assert(Half(1).bits() == 0x3c00 && BFloat16(1).bits() == 0x3f80 && BFloat16(Half(1.5)) == 1.5F);

using HalfLimits = std::numeric_limits<Half>;
static_assert(HalfLimits::max() == 65504 && HalfLimits::lowest() == -65504 && HalfLimits::epsilon() == 0x1p-10F);
static_assert(HalfLimits::min() == 0x1p-14F && HalfLimits::denorm_min() == 0x1p-24F);
static_assert(HalfLimits::infinity().bits() == 0x7c00 && HalfLimits::quiet_NaN().bits() == 0x7e00);
static_assert(HalfLimits::digits10 == 3 && HalfLimits::max_digits10 == 5);
static_assert(HalfLimits::min_exponent10 == -4 && HalfLimits::max_exponent10 == 4);

using BFloat16Limits = std::numeric_limits<BFloat16>;
static_assert(BFloat16Limits::max() == 0x1.fep127F && BFloat16Limits::epsilon() == 0x1p-7F);
static_assert(BFloat16Limits::min() == 0x1p-126F && BFloat16Limits::denorm_min() == 0x1p-133F);
static_assert(BFloat16Limits::infinity().bits() == 0x7f80 && BFloat16Limits::quiet_NaN().bits() == 0x7fc0);
static_assert(BFloat16Limits::digits10 == 2 && BFloat16Limits::max_digits10 == 4);
static_assert(BFloat16Limits::min_exponent10 == -37 && BFloat16Limits::max_exponent10 == 38);

}  // namespace
}  // namespace gale::test
