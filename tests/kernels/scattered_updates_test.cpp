// Updates that many iterations make to one element, and what follows a reduction.

#include "../support/compare.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace gale::test {
namespace {

constexpr Match on_every_schedule{.schedules = 3};

class ScatteredUpdates : public AgainstHost {
 protected:
  // About 200 updates a bin: enough to collide, few enough for a byte or a Half to count exactly.
  static constexpr int bin_count = 301, updates = 60'001;
  IntArray bins = random_array(updates, 0, bin_count - 1);

  /// True about once for each bin, so that some bins get none and a lost update shows.
  IntArray rare_flags() {
    return tabulated<int>(updates, [&](std::int64_t) { return random_value(0, updates / bin_count) == 0; });
  }
};

void count_saturating(const IntArray& bins, Array<std::uint8_t>& counts) {
  for (auto i : parallel(bins.size()))
    if (counts[bins[i]] < 255) ++counts[bins[i]];
}

void count_clamped(const IntArray& bins, Array<std::uint8_t>& counts) {
  for (auto i : parallel(bins.size())) counts[bins[i]] = static_cast<std::uint8_t>(std::min(counts[bins[i]] + 1, 255));
}

TEST_F(ScatteredUpdates, SaturatingCount) {
  const auto counts = random_array<std::uint8_t>(bin_count, 0, 100);
  expect_like_host(on_every_schedule, count_saturating, bins, counts);
  expect_like_host(on_every_schedule, count_clamped, bins, counts);
}

void add_halves(const IntArray& bins, HalfArray& sums) {
  for (auto i : parallel(bins.size())) sums[bins[i]] += Half(0.5F);
}

TEST_F(ScatteredUpdates, HalfSum) { expect_like_host(on_every_schedule, add_halves, bins, HalfArray(bin_count)); }

template <class T>
void any_in_bin(const IntArray& bins, const IntArray& flags, Array<T>& seen) {
  for (auto i : parallel(bins.size())) seen[bins[i]] = seen[bins[i]] || flags[i] != 0;
}

template <class T>
void all_in_bin(const IntArray& bins, const IntArray& flags, Array<T>& all) {
  for (auto i : parallel(bins.size())) all[bins[i]] = flags[i] == 0 && all[bins[i]];
}

TEST_F(ScatteredUpdates, LogicalOr) {
  expect_like_host(on_every_schedule, any_in_bin<bool>, bins, rare_flags(), filled(bin_count, false));
  expect_like_host(on_every_schedule, any_in_bin<int>, bins, rare_flags(), filled(bin_count, 0));
}

TEST_F(ScatteredUpdates, LogicalAndWithTheElementLast) {
  expect_like_host(on_every_schedule, all_in_bin<bool>, bins, rare_flags(), filled(bin_count, true));
  expect_like_host(on_every_schedule, all_in_bin<int>, bins, rare_flags(), filled(bin_count, 7));
}

void partition(const IntArray& bins, IntArray& next, IntArray& out) {
  for (auto i : parallel(bins.size())) out[next[bins[i]]++] = static_cast<int>(i);
}

TEST_F(ScatteredUpdates, ClaimedPositionsFormAPartition) {
  std::vector<int> starts(bin_count + 1);
  for (const int bin : bins.to_vector()) ++starts[bin + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  IntArray next = IntArray::copy_of(starts), out = filled(updates, -1);
  IntArray expected_next = IntArray::copy_of(starts), expected_out(updates);
  partition(bins, expected_next, expected_out);

  run(partition, bins, next, out);

  EXPECT_TRUE(holds(next, expected_next.to_vector()));
  // The order within a bin is the device's own.
  std::vector<int> sorted = out.to_vector();
  for (int bin = 0; bin < bin_count; ++bin) std::sort(sorted.begin() + starts[bin], sorted.begin() + starts[bin + 1]);
  EXPECT_TRUE(holds(IntArray::copy_of(sorted), expected_out.to_vector()));
}

using Reductions = AgainstHost;

void two_candidates_an_iteration(const IntArray& a, const IntArray& b, IntArray& out, int n) {
  int best = 1000, at = -1;
  for (int i : parallel(n)) {
    if (a[i] < best) {
      best = a[i];
      at = 2 * i;
    }
    if (b[i] < best) {
      best = b[i];
      at = 2 * i + 1;
    }
  }
  out[0] = best;
  out[1] = at;
}

void two_separate_argmins(const IntArray& a, const IntArray& b, IntArray& out, int n) {
  int least_a = 1000, at_a = -1, least_b = 1000, at_b = -1;
  for (int i : parallel(n)) {
    if (a[i] < least_a) {
      least_a = a[i];
      at_a = i;
    }
    if (b[i] < least_b) {
      least_b = b[i];
      at_b = i;
    }
  }
  out[0] = at_a;
  out[1] = at_b;
}

TEST_F(Reductions, TwoArgminsInARowKeepTheFirstOfTies) {
  constexpr int n = 50'001;
  const IntArray a = random_array(n, 0, 500), b = random_array(n, 0, 500);
  for (const auto kernel : {two_candidates_an_iteration, two_separate_argmins}) {
    expect_like_host(on_every_schedule, kernel, a, b, IntArray(2), n);
    expect_like_host(on_every_schedule, kernel, b, a, IntArray(2), n);
    expect_like_host(on_every_schedule, kernel, a, a, IntArray(2), n);
  }
}

void subtract_total(IntArray& values, int summed) {
  int total = 0;
  for (int i : parallel(summed)) total += values[i];
  for (auto i : parallel(values.size())) values[i] -= total;
}

void subtract_stored_total(IntArray& values, IntArray& total, int summed) {
  for (int i : parallel(summed)) total[0] += values[i];
  for (auto i : parallel(values.size())) values[i] -= total[0];
}

TEST_F(Reductions, TheNextLoopSeesTheTotalOfASingleGroup) {
  for (const auto& [summed, size] : {std::pair(1, 1), {17, 17}, {200, 200}, {200, 100'003}}) {
    SCOPED_TRACE(testing::Message() << summed << " of " << size);
    const IntArray values = random_array(size, 1, 99);
    expect_like_host(exactly, subtract_total, values, summed);
    expect_like_host(exactly, subtract_stored_total, values, filled(1, 5), summed);
  }
}

}  // namespace
}  // namespace gale::test
