// The iterations that parallel() stands for.

#include "../support/compare.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>

namespace gale::test {
namespace {

using Ranges = AgainstHost;

constexpr int reach = 128;  ///< Indices lie in [-reach, reach).

struct Bounds {
  int begin, end, step;
};

constexpr Bounds bounds[] = {
    {0, 100, 1}, {-50, 71, 7}, {3, 4, 100}, {0, 99, 3}, {99, -1, -1}, {100, -101, -9}, {5, 4, -3},
    {0, 0, 1},   {7, 7, -1},   {10, 0, 1},  {1, 0, 5},  {0, 10, -2},  {-9, -2, 2},
};

void visit_range(IntArray& visits, int begin, int end, int step) {
  for (int i : parallel(begin, end, step)) ++visits[reach + i];
}

void visit_loaded_range(IntArray& visits, const IntArray& range) { visit_range(visits, range[0], range[1], range[2]); }

/// Independent of parallel(), which the host's call would share with the device's.
std::vector<int> visits_of(const Bounds& range) {
  std::vector<int> visits(std::size_t{2} * reach);
  for (int i = range.begin; range.step > 0 ? i < range.end : i > range.end; i += range.step) ++visits[reach + i];
  return visits;
}

TEST_F(Ranges, BoundsAsValuesReferencesAndElements) {
  for (const Bounds& range : bounds) {
    SCOPED_TRACE(testing::Message() << "parallel(" << range.begin << ", " << range.end << ", " << range.step << ")");
    const auto expected = visits_of(range);
    const std::int64_t size = std::ssize(expected);
    IntArray by_value(size), by_reference(size), loaded(size);
    run(visit_range, by_value, range.begin, range.end, range.step);
    run(visit_range, by_reference, std::ref(range.begin), std::ref(range.end), std::ref(range.step));
    run(visit_loaded_range, loaded, IntArray::of({range.begin, range.end, range.step}));
    EXPECT_TRUE(holds(by_value, expected));
    EXPECT_TRUE(holds(by_reference, expected));
    EXPECT_TRUE(holds(loaded, expected));
  }
}

void mixed_types(const ByteArray& negative, const Array<std::uint32_t>& positive, IntArray& visits) {
  for (auto i : parallel(negative[0], positive[0])) visits[reach + i] += 1;
  for (auto i : parallel(std::size_t{positive[0]}, negative[0], std::int16_t{-3})) visits[reach + i] += 10;
  for (auto i : parallel(static_cast<std::uint8_t>(positive[0]))) visits[i] += 100;
}

TEST_F(Ranges, MixedTypes) {
  expect_like_host(exactly, mixed_types, ByteArray::of({-20}), Array<std::uint32_t>::of({77}), IntArray(256));
}

void far_indices(const LongArray& starts, LongArray& out) {
  constexpr int greatest = std::numeric_limits<int>::max();
  for (std::int64_t i : parallel(starts[0], starts[0] + 50)) out[i - starts[0]] = i;
  for (int i : parallel(static_cast<int>(starts[1]), greatest, 7)) out[50 + (greatest - i)] = i;
}

TEST_F(Ranges, IndicesAtAndPastTheLimitOfInt) {
  expect_like_host(exactly, far_indices, LongArray::of({5'000'000'000, std::numeric_limits<int>::max() - 40}),
                   LongArray(100));
}

void triangle(IntArray& a, int n) {
  for (int i : parallel(n))
    for (int j : parallel(i, n)) a[i * n + j] += i - 2 * j;
}

TEST_F(Ranges, InnerBoundFollowsOuterIndex) {
  expect_like_host({.schedules = 2}, triangle, random_whole_numbers<int>(1400), 37);
}

void four_deep(IntArray& a, int n) {
  for (int i : parallel(3))
    for (int j : parallel(n - 1, -1, -1))
      for (int k : parallel(1, n, 2))
        for (int l : parallel(n)) a[((i * n + j) * n + k) * n + l] += 1000 * i + 100 * j + 10 * k + l;
}

TEST_F(Ranges, DeeperThanAGrid) { expect_like_host({.schedules = 2}, four_deep, random_whole_numbers<int>(2200), 9); }

void imperfect_nest(IntArray& a, IntArray& rows, int n) {
  for (int i : parallel(n)) {
    const int before = rows[i]++;
    for (int j : parallel(n)) a[i * n + j] += before;
    for (int j : parallel(n / 2)) a[i * n + j] += a[i * n + n - 1 - j];
    rows[i] += a[std::int64_t{i} * n];
  }
}

TEST_F(Ranges, CodeBetweenNestedLoopsRunsOncePerOuterIteration) {
  expect_like_host({.schedules = 2}, imperfect_nest, random_whole_numbers<int>(1400), random_whole_numbers<int>(37),
                   37);
}

}  // namespace
}  // namespace gale::test
