#include "support/on_device.hpp"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace gale::test {
namespace {

template <class Expected, class Actual>
constexpr bool is_exactly(Actual actual, Expected expected) {
  return std::is_same_v<Actual, Expected> && static_cast<Expected>(actual) == expected;
}

static_assert(is_exactly(min(1, 0.5F), 0.5F) && is_exactly(max(1, 0.5), 1.0));
static_assert(is_exactly(min(Half(1), Half(2)), Half(1)) && is_exactly(max(Half(1), 2), 2.0F));
static_assert(is_exactly(min(-1, 1U), -1) && is_exactly(min(1U, -1), -1) && is_exactly(min(1U, 2), 1));
static_assert(is_exactly(max(-1, 1U), 1U) && is_exactly(max(1U, -1), 1U) && is_exactly(max(1U, 2), 2U));
static_assert(is_exactly(min(UINT64_MAX, 5), std::int64_t{5}) && is_exactly(max(INT64_MIN, UINT64_MAX), UINT64_MAX));
static_assert(clamp(-5, 0, std::size_t{9}) == 0 && clamp(12, 0, std::size_t{9}) == 9 && clamp(3U, -1, 9) == 3);

TEST(Math, NanBehavesAsInTheStandardFunctions) {
  EXPECT_EQ(gale::min(1, NAN), 1);
  EXPECT_EQ(gale::max(1, NAN), 1);
  EXPECT_TRUE(std::isnan(gale::min(NAN, 1)));
  EXPECT_TRUE(std::isnan(gale::max(NAN, 1)));
  EXPECT_TRUE(std::isnan(gale::clamp(NAN, 0, 1)));
}

using MathOnDevice = OnDevice;

void limit(const IntArray& in, std::size_t last, LongArray& clamped, FloatArray& results) {
  float lowest = INFINITY;
  for (const auto i : parallel(in.size())) {
    clamped[i] = clamp(in[i], -2, last);
    lowest = min(lowest, in[i]);
  }
  results[0] = lowest;
  results[1] = rsqrt(-lowest);
}

TEST_F(MathOnDevice, TypesMixInKernels) {
  LongArray clamped(4);
  FloatArray results(2);
  run(limit, IntArray::of({-1, -16, 3, 100}), 9, clamped, results);
  EXPECT_EQ(clamped.to_vector(), (std::vector<std::int64_t>{-1, -2, 3, 9}));
  EXPECT_EQ(results.get(0), -16);
  EXPECT_FLOAT_EQ(results.get(1), 0.25F);
}

}  // namespace
}  // namespace gale::test
