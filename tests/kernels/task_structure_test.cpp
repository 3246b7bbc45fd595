// Tasks that become several launches: sequential code, loops and branches around parallel loops.

#include "../support/compare.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>

namespace gale::test {
namespace {

using TaskStructure = AgainstHost;

constexpr int size = 3001;

/// Each element depends on distant ones, so a launch that starts before the last has ended shows.
void scramble(const IntArray& in, IntArray& out) {
  const auto n = in.size();
  for (auto i : parallel(n)) out[i] = (in[n - 1 - i] + 3 * in[(i + 1) % n] + 1) % 1009;
}

class TwoArrays : public AgainstHost {
 protected:
  template <class Kernel, class... More>
  void check(Kernel kernel, const More&... more) {
    expect_like_host(exactly, kernel, random_array(size, 0, 1000), random_array(size, 0, 1000), more...);
  }
};

void three_loops(IntArray& a, IntArray& b) {
  scramble(a, b);
  scramble(b, a);
  for (auto i : parallel(a.size() / 2)) b[i] = a[2 * i] - a[2 * i + 1];
}

TEST_F(TwoArrays, LoopsFollowEachOther) { check(three_loops); }

void time_loop(IntArray& a, IntArray& b, int steps) {
  for (int step = 0; step < steps; ++step) {
    scramble(a, b);
    for (auto i : parallel(step, a.size())) a[i] = b[i] + step;
  }
}

TEST_F(TwoArrays, TimeLoop) {
  check(time_loop, 5);
  for (const int steps : {0, 1, 40}) check(time_loop, std::ref(steps));
}

void swapped_handles(IntArray current, IntArray next, int steps) {
  for (int step = 0; step < steps; ++step) {
    scramble(current, next);
    std::swap(current, next);
  }
  current[0] = -1;
}

TEST_F(TwoArrays, SwappedHandles) {
  check(swapped_handles, 3);
  for (const int steps : {0, 4, 7}) check(swapped_handles, std::ref(steps));
}

void branch_on_data(IntArray& a, IntArray& b, const IntArray& choice) {
  if (choice[0] == 0) return;
  if (choice[0] > 0) {
    scramble(a, b);
  } else {
    scramble(b, a);
    if (a[0] > choice[1]) scramble(a, b);
  }
  ++b[1];
}

TEST_F(TwoArrays, BranchesOnData) {
  for (const auto& choice :
       {IntArray::of({0, 0}), IntArray::of({1, 0}), IntArray::of({-1, -1}), IntArray::of({-1, 2000})})
    check(branch_on_data, choice);
}

void sequential_between(IntArray& a, IntArray& b) {
  ++a[0];
  scramble(a, b);
  for (std::int64_t i = 1; i < b.size(); ++i) b[i] += b[i - 1];
  scramble(b, a);
  a[7] += b[b.size() - 1];
}

TEST_F(TwoArrays, CodeAroundLoopsRunsOnce) { check(sequential_between); }

void read_before_overwrite(IntArray& a, IntArray& b) {
  const int pivot = a[5];
  for (auto i : parallel(a.size())) a[i] -= pivot;
  for (auto i : parallel(a.size())) b[i] = pivot + a[5];
}

TEST_F(TwoArrays, ScalarKeepsTheValueItWasLoadedWith) { check(read_before_overwrite); }

void counted_bound(IntArray& a, IntArray& b) {
  int count = 0;
  for (auto i : parallel(a.size())) count += a[i] > 500;
  for (int i : parallel(count)) b[i] = count - i;
}

TEST_F(TwoArrays, ResultOfOneLoopBoundsTheNext) { check(counted_bound); }

void table_before_loop(IntArray& a, IntArray& b) {
  int table[8];
  for (int k = 0; k < 8; ++k) table[k] = a[k] * k;
  for (auto i : parallel(a.size())) b[i] = table[a[i] % 8];
}

TEST_F(TwoArrays, LocalTableFlowsIntoALoop) { check(table_before_loop); }

void halve_until_small(IntArray& a, IntArray& rounds, int limit) {
  int round = 0;
  while (round < limit) {
    int greatest = 0;
    for (auto i : parallel(a.size())) {
      a[i] /= 2;
      greatest = std::max(greatest, a[i]);
    }
    if (greatest < 3) break;
    rounds[++round] = greatest;
  }
  rounds[0] = round;
}

TEST_F(TwoArrays, ConvergenceTest) {
  for (const int limit : {2, 100}) check(halve_until_small, std::ref(limit));
}

void standardise(DoubleArray& a) {
  const auto n = static_cast<double>(a.size());
  double sum = 0, squares = 0;
  for (auto i : parallel(a.size())) sum += a[i];
  const double mean = sum / n;
  for (auto i : parallel(a.size())) squares += (a[i] - mean) * (a[i] - mean);
  const double deviation = std::sqrt(squares / n);
  for (auto i : parallel(a.size())) a[i] = (a[i] - mean) / deviation;
}

TEST_F(TaskStructure, ScalarsFlowBetweenLoops) {
  expect_like_host({.tolerance = 1e-12, .schedules = 2}, standardise, random_array(size, 2.0, 5.0));
}

void butterflies(IntArray& a, int n) {
  for (int half = 1; half < n; half *= 2)
    for (int block : parallel(0, n, 2 * half))
      for (int i : parallel(block, block + half)) {
        const int low = a[i], high = a[i + half];
        a[i] = low + high;
        a[i + half] = low - high;
      }
}

TEST_F(TaskStructure, ShapeOfANestChangesEachStep) {
  expect_like_host(exactly, butterflies, random_whole_numbers<int>(1024), 1024);
}

void shortest_paths(IntArray& distance, int n) {
  for (int k = 0; k < n; ++k)
    for (int i : parallel(n))
      for (int j : parallel(n))
        if (i != k && j != k)
          distance[i * n + j] = std::min(distance[i * n + j], distance[i * n + k] + distance[k * n + j]);
}

// It looks like a min-plus product, but each step reads what the last one wrote.
TEST_F(TaskStructure, FloydWarshallKeepsItsOrder) {
  expect_like_host({.schedules = 2}, shortest_paths, random_array(1400, 1, 1000), 37);
}

}  // namespace
}  // namespace gale::test
