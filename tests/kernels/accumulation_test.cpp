// What a parallel loop may carry from one iteration to the next.

#include "../support/compare.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <limits>

namespace gale::test {
namespace {

using Accumulation = AgainstHost;

constexpr int size = 10007;
constexpr Match two_schedules{.schedules = 2};

template <class T>
void integer_operators(const Array<T>& in, Array<T>& out) {
  T sum = out[0], difference = out[1], product = out[2], all = out[3], any = out[4], parity = out[5];
  for (auto i : parallel(in.size())) {
    sum += in[i];
    difference -= in[i];
    product *= in[i] | 1;
    all &= in[i] | 0x5A5A;
    any |= in[i] & 0x0FF0;
    parity ^= in[i];
  }
  int next = 0;
  for (T result : {sum, difference, product, all, any, parity}) out[next++] = result;
}

TEST_F(Accumulation, IntegerOperatorsIntoVariables) {
  expect_like_host(two_schedules, integer_operators<std::uint32_t>, random_array<std::uint32_t>(size),
                   random_array<std::uint32_t>(6));
  expect_like_host(exactly, integer_operators<std::uint64_t>, random_array<std::uint64_t>(size),
                   random_array<std::uint64_t>(6));
}

void operators_into_elements(const Array<std::uint32_t>& in, Array<std::uint32_t>& out) {
  for (auto i : parallel(in.size())) {
    out[0] += in[i];
    out[1] -= in[i];
    out[2] *= in[i] | 1;
    out[3] &= in[i] | 0x5A5A;
    out[4] |= in[i] & 0x0FF0;
    out[5] ^= in[i];
    out[6] = std::min(out[6], in[i]);
    out[7] = std::max(out[7], in[i]);
    ++out[8];
  }
}

TEST_F(Accumulation, IntegerOperatorsIntoFixedElements) {
  expect_like_host(two_schedules, operators_into_elements, random_array<std::uint32_t>(size),
                   random_array<std::uint32_t>(10));
}

template <class T>
void real_operators(const Array<T>& in, Array<T>& out) {
  T sum = 5, difference = -3, product = 2;
  for (auto i : parallel(in.size())) {
    sum = in[i] * in[i] + sum;
    difference -= std::abs(in[i]);
    product *= 1 + in[i] / 64;
    out[3] += in[i] + 1;
  }
  out[0] = sum;
  out[1] = difference;
  out[2] = product;
}

TEST_F(Accumulation, FloatingPointOperators) {
  expect_like_host({.tolerance = 1e-4, .schedules = 2}, real_operators<float>, random_array<float>(size),
                   filled(4, 7.0f));
  expect_like_host({.tolerance = 1e-12}, real_operators<double>, random_array<double>(size), filled(4, 7.0));
}

void logical_operators(const IntArray& in, IntArray& out) {
  bool all = true, any = false, seen = false;
  for (auto i : parallel(in.size())) {
    all = all && in[i] > 0;
    any = any || in[i] < 0;
    seen |= in[i] == -1;
  }
  out[0] = all;
  out[1] = any;
  out[2] = seen;
}

TEST_F(Accumulation, LogicalOperatorsNoticeOneElement) {
  IntArray in = filled(size, 1);
  expect_like_host(exactly, logical_operators, in, filled(3, -1));
  in[size - 2] = -1;
  expect_like_host(exactly, logical_operators, in, filled(3, -1));
}

template <class T>
void extremes(const Array<T>& in, Array<T>& out) {
  T least = out[0], greatest = out[1], branched = out[2], chosen = out[3];
  for (auto i : parallel(in.size())) {
    least = std::min(least, in[i]);
    greatest = std::max(greatest, in[i]);
    if (in[i] < branched) branched = in[i];
    chosen = in[i] > chosen ? in[i] : chosen;
  }
  int next = 0;
  for (T result : {least, greatest, branched, chosen}) out[next++] = result;
}

TEST_F(Accumulation, ExtremesOfOneSignDoNotMeetZero) {
  expect_like_host(exactly, extremes<std::int8_t>, random_array<std::int8_t>(size, -100, -5),
                   filled<std::int8_t>(4, -50));
  expect_like_host(exactly, extremes<std::int64_t>, random_array(size, 1L << 40, 1L << 50), filled(4, 1L << 45));
  expect_like_host(exactly, extremes<double>, random_array(size, -9.0, -1.0), filled(4, -5.0));
}

TEST_F(Accumulation, ExtremesIncludeTheValueBeforeTheLoop) {
  for (float before : {-5.0f, 5.0f, not_a_number<float>})
    expect_like_host(exactly, extremes<float>, random_array<float>(size), filled(4, before));
}

TEST_F(Accumulation, ParallelExtremesSkipNan) {
  auto in = random_array<float>(size);
  for (int i = 0; i < size; i += 2) in[i] = not_a_number<float>;
  expect_like_host(two_schedules, extremes<float>, in, FloatArray(4));
  expect_like_host(two_schedules, extremes<float>, filled(size, not_a_number<float>), filled(4, 3.0f));
}

void sequential_extremes(const FloatArray& in, FloatArray& out, int width) {
  for (auto row : parallel(in.size() / width)) {
    float skipping = in[row * width], restarting = skipping, ignoring = skipping;
    for (int k = 1; k < width; ++k) {
      const float x = in[row * width + k];
      skipping = std::max(skipping, x);
      restarting = std::max(x, restarting);
      ignoring = std::fmin(ignoring, x);
    }
    out[3 * row] = skipping;
    out[3 * row + 1] = restarting;
    out[3 * row + 2] = ignoring;
  }
}

TEST_F(Accumulation, SequentialExtremesTreatNanAsTheHostDoes) {
  constexpr std::int64_t width = 130;
  auto in = random_array<float>(width * width);
  for (int row = 0; row < width; ++row) in[row * width + row] = not_a_number<float>;
  expect_like_host(two_schedules, sequential_extremes, in, FloatArray(3 * width), int{width});
}

void best_positions(const FloatArray& in, FloatArray& values, LongArray& positions) {
  float greatest = -infinity<float>, least = infinity<float>;
  int greatest_at = -1;
  std::int64_t least_at = -1;
  for (auto i : parallel(in.size())) {
    if (in[i] > greatest) {
      greatest = in[i];
      greatest_at = static_cast<int>(i);
    }
    if (in[i] < least) {
      least = in[i];
      least_at = i;
    }
  }
  values[0] = greatest;
  values[1] = least;
  positions[0] = greatest_at;
  positions[1] = least_at;
}

TEST_F(Accumulation, ArgminAndArgmaxTakeTheFirstOfTies) {
  auto ties = FloatArray::copy_of(random_array(size, -300, 300));
  ties[0] = ties[size - 1] = not_a_number<float>;
  for (const FloatArray& in : {ties, filled(size, 2.0f), filled(size, -infinity<float>)})
    expect_like_host(two_schedules, best_positions, in, FloatArray(2), LongArray(2));
}

void nearest_centres(const IntArray& points, const IntArray& centres, LongArray& nearest) {
  for (auto i : parallel(points.size())) {
    int best = std::numeric_limits<int>::max();
    std::int64_t at = -1;
    for (auto k : parallel(centres.size() - 1, -1, -1)) {
      const int distance = std::abs(points[i] - centres[k]);
      if (distance < best) {
        best = distance;
        at = k;
      }
    }
    nearest[i] = at;
  }
}

TEST_F(Accumulation, InnerArgminBreaksTiesInIterationOrder) {
  expect_like_host(two_schedules, nearest_centres, random_array(77, 0, 60), random_array(301, 0, 60), LongArray(77));
}

void conditional_sums(const IntArray& in, LongArray& out) {
  int count = 0;
  std::int64_t balance = 0;
  for (auto i : parallel(in.size())) {
    if (in[i] % 5 == 0) continue;
    ++count;
    if (in[i] > 0)
      balance += in[i];
    else
      balance -= 3;
    for (int rest = in[i]; rest > 1000; rest /= 1000) out[2] += rest;
  }
  out[0] = count;
  out[1] = balance;
}

TEST_F(Accumulation, UnderConditions) {
  expect_like_host(two_schedules, conditional_sums, random_array<int>(size), LongArray(3));
}

struct Summary {
  int count;
  float greatest;
  double sum;

  void add(float x) {
    ++count;
    greatest = std::max(greatest, x);
    sum += x;
  }
  bool operator==(const Summary&) const = default;
};

void summarise(const FloatArray& in, const IntArray& groups, Array<Summary>& totals, Array<Summary>& by_group) {
  Summary local{};
  for (auto i : parallel(in.size())) {
    local.add(in[i]);
    totals[1].add(-in[i]);
    by_group[groups[i]].add(in[i]);
  }
  totals[0] = local;
}

TEST_F(Accumulation, IntoStructMembers) {
  expect_like_host(exactly, summarise, random_whole_numbers<float>(size), random_array(size, 0, 4),
                   filled(2, Summary{1, 2, 3}), Array<Summary>(5));
}

template <class T>
void complex_sums(const Array<std::complex<T>>& in, Array<std::complex<T>>& out) {
  std::complex<T> sum{1, -1};
  for (auto i : parallel(in.size())) {
    sum += in[i] * in[i];
    out[1] += in[i];
  }
  out[0] = sum;
}

TEST_F(Accumulation, ComplexSums) {
  using Single = std::complex<float>;
  using Double = std::complex<double>;
  expect_like_host({.tolerance = 1e-3}, complex_sums<float>, random_array<Single>(size), random_array<Single>(2));
  expect_like_host({.tolerance = 1e-11}, complex_sums<double>, random_array<Double>(size), random_array<Double>(2));
}

struct NestedSum {
  const char* name;
  void (*kernel)(const FloatArray& in, FloatArray& out, int rows, int columns);
};

void sum_per_row(const FloatArray& in, FloatArray& out, int rows, int columns) {
  for (int i : parallel(rows))
    for (int j : parallel(columns)) out[i] += in[i * columns + j];
}

void sum_per_column(const FloatArray& in, FloatArray& out, int rows, int columns) {
  for (int i : parallel(rows))
    for (int j : parallel(columns)) out[j] += in[i * columns + j];
}

void sum_per_diagonal(const FloatArray& in, FloatArray& out, int rows, int columns) {
  for (int i : parallel(rows))
    for (int j : parallel(columns)) out[i + j] += in[i * columns + j];
}

void sum_of_nest(const FloatArray& in, FloatArray& out, int rows, int columns) {
  float sum = 0;
  for (int i : parallel(rows))
    for (int j : parallel(columns)) sum += in[i * columns + j];
  out[0] = sum;
}

void greatest_row_sum(const FloatArray& in, FloatArray& out, int rows, int columns) {
  float greatest = -infinity<float>;
  for (int i : parallel(rows)) {
    float sum = 0;
    for (int j : parallel(columns)) sum += in[i * columns + j];
    out[i + 1] = sum;
    greatest = std::max(greatest, sum);
  }
  out[0] = greatest;
}

constexpr NestedSum nested_sums[] = {
    {"PerRow", sum_per_row},    {"PerColumn", sum_per_column},        {"PerDiagonal", sum_per_diagonal},
    {"WholeNest", sum_of_nest}, {"GreatestRowSum", greatest_row_sum},
};

class NestedAccumulation : public AgainstHost, public testing::WithParamInterface<NestedSum> {};

TEST_P(NestedAccumulation, MatchesTheHost) {
  const auto in = random_whole_numbers<float>(size), out = random_whole_numbers<float>(size);
  expect_like_host(two_schedules, GetParam().kernel, in, out, 67, 131);
  for (const auto& [rows, columns] : {std::pair{3, 3001}, {3001, 3}, {5, 0}})
    expect_like_host(exactly, GetParam().kernel, in, out, std::ref(rows), std::ref(columns));
}

INSTANTIATE_TEST_SUITE_P(Each, NestedAccumulation, testing::ValuesIn(nested_sums),
                         [](const auto& instance) { return instance.param.name; });

template <class T>
void histogram(const IntArray& keys, const Array<T>& weights, Array<T>& counts, Array<T>& sums, Array<T>& greatest) {
  for (auto i : parallel(keys.size())) {
    counts[keys[i]]++;
    sums[keys[i]] += weights[i];
    greatest[keys[i]] = std::max(greatest[keys[i]], weights[i]);
  }
}

template <class T>
class Histogram : public AgainstHost {};

using BinTypes = testing::Types<std::uint8_t, std::int16_t, std::int32_t, std::int64_t, float, double>;
TYPED_TEST_SUITE(Histogram, BinTypes);

TYPED_TEST(Histogram, ThroughLoadedIndices) {
  for (int bins : {13, 70001}) {  // Contended, and too many for local memory.
    const auto before = this->template random_whole_numbers<TypeParam>(bins);
    this->expect_like_host(exactly, histogram<TypeParam>, this->random_array(size, 0, bins - 1),
                           this->template random_whole_numbers<TypeParam>(size), before, before, before);
  }
}

void sum_both_ways(const FloatArray& in, FloatArray& out) {
  float sum = 0;
  for (auto i : parallel(in.size())) {
    sum += in[i];
    out[1] += in[i] * in[i];
  }
  out[0] = sum;
}

TEST_F(Accumulation, SumsHaveTheSameBitsOnEveryExecution) {
  FloatArray out(2);
  TaskGraph graph("repeat");
  graph.task("sum", sum_both_ways, random_array<float>(500'009), out);
  plan_for(graph).execute();
  const auto first = out.to_vector();
  ASSERT_GT(first[1], 0);
  ExecutionPlan plan = plan_for(graph);
  for (int execution = 0; execution < 10; ++execution) {
    out.clear();
    plan.execute();
    EXPECT_TRUE(holds(out, first));
  }
}

}  // namespace
}  // namespace gale::test
