// Each transformation fires on the loops that it is meant for, and the result is the host's.

#include "../support/compare.hpp"
#include "../support/unchecked.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <string>

namespace gale::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// All kernels take a matrix of m rows and n columns, and keep whole numbers whole.
using Kernel = void (*)(const FloatArray& in, FloatArray& out, int m, int n);

void column_sums(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (int j = 0; j < n; ++j) out[j] += in[i * n + j];
}

void column_spreads(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int j : parallel(n)) {
    float low = 3, excess = 0;
    for (int i = 0; i < m; ++i) low = std::min(low, in[i * n + j]);
    for (int i = 0; i < m; ++i) excess += in[i * n + j] - low;
    out[j] = excess;
  }
}

/// The total rounds at nearly every step.
void column_sums_and_total(const FloatArray& in, FloatArray& out, int m, int n) {
  float total = 0;
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      out[j] += in[i * n + j];
      total += in[i * n + j] * static_cast<float>(j * j + 1) / 7;
    }
  out[n] = total;
}

void gram_matrix(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int a : parallel(n))
    for (int b : parallel(n))
      for (int i = 0; i < m; ++i) out[a * n + b] += in[i * n + a] * in[i * n + b];
}

void running_columns(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int j : parallel(n)) {
    float value = 0;
    for (int i = 0; i < m; ++i) value = std::abs(value - in[i * n + j]);
    out[j] = value;
  }
}

/// The first rows are the centres.
void nearest_centre(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    float least = 1e9f;
    for (int centre = 0; centre < 20; ++centre) {
      float distance = 0;
      for (int d = 0; d < n; ++d) distance += std::abs(in[i * n + d] - in[centre * n + d]);
      least = std::min(least, distance);
    }
    out[i] = least;
  }
}

/// The data has many ties.
void row_winners(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    float best = static_cast<float>(i % 9);
    int at = -1;
    for (int j = 0; j + 1 < n; ++j)
      if (const float value = in[i * n + j] + in[i * n + j + 1]; value > best) {
        best = value;
        at = j;
      }
    out[2 * i] = best;
    out[2 * i + 1] = static_cast<float>(at);
  }
}

void last_row_winners(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    float best = static_cast<float>(i % 9);
    int at = -1;
    for (int j = 0; j < n; ++j)
      if (in[i * n + j] >= best) {
        best = in[i * n + j];
        at = j;
      }
    out[2 * i] = best;
    out[2 * i + 1] = static_cast<float>(at);
  }
}

template <class Beats>
void row_places(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    int at = i % n;
    for (int j = 0; j < n; ++j)
      if (Beats()(in[i * n + j], in[i * n + at])) at = j;
    out[i] = static_cast<float>(at);
  }
}

/// What it compares with is not the element that won.
void shifted_row_places(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    int at = 0;
    for (int j = 0; j + 1 < n; ++j)
      if (in[i * n + j] > in[i * n + at + 1]) at = j;
    out[i] = static_cast<float>(at);
  }
}

/// Rows of uneven length, some of them empty, whose entries name other elements.
void uneven_rows(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    const int length = static_cast<int>(in[i] * in[i + 1] * in[i + 2]) * (n - 1) / 27;
    float sum = 0;
    for (int j = i * n; j < i * n + length; ++j) sum += in[j] * in[static_cast<int>(in[j]) + i];
    out[i] = sum;
  }
}

/// Records of n fields, updated in place. One field is left alone, and some records too.
void records(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(1, m - 1)) {
    for (int field = 0; field < n; ++field)
      if (field != 2) out[i * n + field] += in[(i - 1) * n + n - 1 - field] * in[(i + 1) * n + field];
    if (in[i * n] > 1) out[i * n + 1] += out[i * n];
  }
}

void tests_ahead(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    float sum = 0;
    for (int j = 0; j + 4 <= n; j += 4) sum += in[i * n + j + 3];
    for (int j = 1; j + 2 < in.size() / m; ++j) sum += in[i * n + j + 2];
    for (std::size_t j = 0; j + 3 < static_cast<std::size_t>(n); ++j) sum += in[i * n + static_cast<int>(j) + 3];
    out[i] = sum;
  }
}

void two_bounds(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    float sum = 0;
    for (int j = 0; j <= i && j < n; ++j) sum += in[i * n + j];
    for (int j = i - 3; j < i + 4 && n > j; ++j) sum += 2 * in[j + 3];
    for (int j = 0; j < n && i - j >= 0; ++j) sum += 32 * in[i - j];
    for (int j = 1; j <= n - 2 && j <= i; j += 2) sum += 4 * in[j];
    for (int j = 0; j < n && j <= std::numeric_limits<int>::max() - i; ++j) sum += 8 * in[j];
    for (unsigned j = 0; j < static_cast<unsigned>(n) && j <= static_cast<unsigned>(i - 1); ++j) sum += 16 * in[j];
    out[i] = sum;
  }
}

template <class Index>
void unsigned_tests(const FloatArray& in, FloatArray& out, int m, int n) {
  const auto at = [&](Index j) { return in[static_cast<int>(j)]; };
  const auto end = static_cast<Index>(n);
  for (int i : parallel(m)) {
    const auto own = static_cast<Index>(i);
    float sum = 0;
    for (Index j = 3; j <= own; ++j) sum += at(j);
    for (Index j = own; j < end; j += 4) sum += 2 * at(j);
    for (Index j = own; j <= 40; j += 3) sum += 4 * at(j);
    for (Index j = own; j-- > 0;) sum += 8 * at(j);
    for (Index j = own; j > end; --j) sum += 16 * at(j);
    for (Index j = own; j >= 5; j -= 5) sum += 32 * at(j);
    Index j = own - 20;  // It may pass through zero.
    for (; j != end + own; ++j) sum += j < end ? 64 * at(j) : 1;
    out[i] = sum + at(j);
  }
}

/// The counter steps over the bound and wraps, and meets it on a later lap.
void laps(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (unsigned j = 0; j < ~0U - (static_cast<unsigned>(n) << 29); j += 0x60000000) out[i] += in[i];
}

void row_of_sums(const FloatArray& in, FloatArray& out, int m, int /*n*/) {
  for (int i : parallel(m)) {
    std::array<float, 100> sums{};
    for (int k = 0; k < m; ++k)
      for (int j = 0; j < 100; ++j) sums[j] += in[i * 100 + k % 100] * in[k * 100 + j];
    for (int j = 0; j < 100; ++j) out[i * 100 + j] = sums[j] - 1;
  }
}

void product_in_place(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    const float scale = in[i];
    std::array<float, 128> row;
    for (int j = 0; j < n; ++j) {
      row[j] = 0;
      for (int k = 0; k < n; ++k) row[j] += (out[i * n + k] + in[i * n + k]) * in[k * n + j];
    }
    for (int j = 0; j < n; ++j) out[i * n + j] = scale * row[j];
  }
}

template <int Shift>
void buffered_rows(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    std::array<float, 1024> row;
    float sum = 0;
    for (int j = 0; j < n; ++j) sum += row[j] = in[i * n + j] * in[j];
    for (int j = 0; j < n - Shift; ++j) out[i * n + j] = sum - row[j + Shift];
  }
}

void attention(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    std::array<float, 130> weights;
    float largest = 0, total = 0;
    for (int j = 0; j < m; ++j) {
      float score = 0;
      for (int k = 0; k < n; ++k) score += in[i * n + k] * in[j * n + k];
      largest = std::max(largest, weights[j] = score);
    }
    for (int j = 0; j < m; ++j) total += weights[j] -= largest;
    for (int k = 0; k < n; ++k) {
      float sum = 0;
      for (int j = 0; j < m; ++j) sum += weights[j] * in[j * n + k];
      out[i * n + k] = sum - total;
    }
  }
}

void best_matches(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    float best = -1;
    int at = 0;
    for (int j = 0; j < 2100; ++j) {
      float score = 0;
      for (int k = 0; k < n; ++k) score += in[i * n + k] * in[j * n + k];
      if (score > best) {
        best = score;
        at = j;
      }
    }
    out[i + 1] = best + static_cast<float>(1000 * at);
    out[0] += static_cast<float>(at % 3);
  }
}

void eliminate_along_rows(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (int k = 0; k < n; ++k) {
      const float pivot = std::min(out[i * n + k], 2.0f);
      for (int j = k + 1; j < n; ++j) out[i * n + j] += pivot * in[k * n + j];
    }
}

void blocked_sums(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int block : parallel((m + 31) / 32)) {
    const int begin = block * 32, end = std::min(begin + 32, m);
    for (int k = 0; k < 20; ++k)
      for (int i = begin; i < end; ++i)
        for (int j = 0; j < n; ++j) out[i * n + j] += in[k * n + j];
    for (int i = begin; i < end; ++i)
      for (int j = 0; j < n; ++j) out[i * n + j] += in[i];
  }
}

void packed_triangle(const FloatArray& in, FloatArray& out, int m, int /*n*/) {
  for (int i : parallel(m)) {
    const int start = i * (i + 1) / 2;
    for (int j = 0; j <= i; ++j) out[start + j] = 0;
    for (int k = 0; k < 20; ++k)
      for (int j = 0; j <= i; ++j) out[start + j] += in[k * m + i] * in[k * m + j];
  }
}

/// Each iteration clears a stretch of its own, and adds to one that they all share.
void own_and_shared(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(1, m)) {
    for (int j = 0; j < n; ++j) out[i * n + j] = 0;
    for (int j = 0; j < n; ++j) out[j] += in[i * n + j];
  }
}

void doubled_in_size(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (int j : parallel(n)) out[i * n + j] = in[i / 2 * n + j / 2] + 4 * in[(j + 1) / 4];
}

void row_scans(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    float sum = 0;
    for (int j = 0; j < n; ++j) out[i * n + j] = sum += in[i * n + j];
  }
}

void periodic_stencil(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (int j : parallel(n))
      out[i * n + j] = in[(i + m - 1) % m * n + j] + 2 * in[(i + 1) % m * n + j] + 3 * in[i * n + (j + n - 2) % n] +
                       4 * in[i * n + (j + 1) % n] + 5 * in[i * n + ((j - 1) & 63)];
}

void inner_stencil(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(1, m - 1))
    for (int j : parallel(1, n - 1))
      out[i * n + j] = in[(i - 1) * n + j] + in[(i + 1) * n + j] - in[i * n + j - 1] * in[i * n + j + 1];
}

void normalise_rows(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    float most = 0;
    for (int j = 0; j < n; ++j) most = std::max(most, in[i * n + j]);
    for (int j = 0; j < n; ++j) out[i * n + j] = in[i * n + j] - most;
  }
}

void flat_product(const FloatArray& in, FloatArray& out, int, int n) {
  for (int x : parallel(n * n)) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += in[x / n * n + k] * in[k * n + x % n];
    out[x] = sum;
  }
}

void guarded_product(const FloatArray& in, FloatArray& out, int, int n) {
  for (int i : parallel(n + 40))
    for (int j : parallel(n + 40)) {
      if (i >= n || j >= n) continue;
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += in[i * n + k] * in[k * n + j];
      out[i * n + j] = sum;
    }
}

float row_product(const FloatArray& in, int i, int j, int n, int begin, int end) {
  float sum = 0;
  for (int k = begin; k < end; ++k) sum += in[i * n + k] * in[k * n + j];
  return sum;
}

void lower_half(const FloatArray& in, FloatArray& out, int, int n) {
  for (int i : parallel(n))
    for (int j = 0; j <= i; ++j) out[i * n + j] = row_product(in, i, j, n, 0, n);
}

void upper_half(const FloatArray& in, FloatArray& out, int, int n) {
  for (int i : parallel(n))
    for (int j : parallel(i + 1, n)) out[i * n + j] += row_product(in, i, j, n, 0, n);
}

void guarded_half(const FloatArray& in, FloatArray& out, int, int n) {
  for (int i : parallel(n))
    for (int j : parallel(n))
      if (i + j < n) out[i * n + j] = row_product(in, i, j, n, 0, n);
}

template <bool from_column>
void triangular_factor(const FloatArray& in, FloatArray& out, int, int n) {
  for (int i : parallel(n))
    for (int j : parallel(n))
      out[i * n + j] = from_column ? row_product(in, i, j, n, j, n) : row_product(in, i, j, n, 0, i + 1);
}

void band(const FloatArray& in, FloatArray& out, int, int n) {
  for (int i : parallel(n))
    for (int j : parallel(n))
      if (std::abs(i - j) < 3) out[i * n + j] = row_product(in, i, j, n, 0, n);
}

/// Outside the triangle, its rows would lie far beyond the array.
void guarded_rows(const FloatArray& in, FloatArray& out, int, int n) {
  for (int i : parallel(n))
    for (int j : parallel(n))
      if (j <= i) out[i * n + j] = row_product(in, (i - j) + (j > i ? 100000 : 0), j, n, 0, n);
}

/// Each depends on the order of its steps, and the two triangles lean opposite ways.
void earlier_and_later(const FloatArray& in, FloatArray& out, int m, int) {
  for (int i : parallel(m)) {
    float value = 0;
    for (int j = 0; j < i && j < 900; ++j) value = std::abs(value - in[i - j]);
    for (int j = i + 5; j < m; ++j) value = std::abs(value - in[j] * in[i]);
    out[i] = value;
  }
}

/// The test falls differently for the members of a team.
void guarded_row_sums(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    float sum = 0;
    for (int j = 0; j < n; ++j)
      if (j < i) sum += in[i * n + j] * in[j];
    out[i] = sum;
  }
}

/// A sparse matrix of short, uneven rows times a dense one.
void chosen_rows(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      float sum = 0;
      for (int at = 4 * i; at < 4 * i + static_cast<int>(in[i]); ++at) sum += in[static_cast<int>(in[at]) * n + j];
      out[i * n + j] = sum;
    }
}

/// Only late in the passes does it show that nothing is left to do.
void does_nothing(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m * n))
    for (int j : parallel(m)) {
      float sum = 0;
      for (int k = i + i + 1; k < std::clamp(0, 0, n); ++k) sum += in[k];
      for (int k = 0; k < std::clamp(-3, 0, n); ++k)
        if (k + 2 != j - 3) out[(i * m + j) * n + k] = sum + in[i];
    }
}

void atomic_sum(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m * n)) atomic_add(out[0], in[i]);
}

void doubled(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m * n)) out[i] = 2 * in[i];
}

class Transformations : public Unchecked<OnDevice> {
 protected:
  /// Checks the result, and returns the explanation.
  std::string checked(Kernel kernel, int m, int n, int rank = 0, Math math = Math::standard) const {
    FloatArray in(std::int64_t{m} * n), out(in.size()), expected(in.size());
    unsigned state = 1;
    for (float& value : in.span()) value = static_cast<float>((state = state * 1664525 + 1013904223) >> 30);
    out.fill(1);
    expected.fill(1);
    kernel(in, expected, m, n);
    TaskGraph graph("test");
    graph.task("task", kernel, in, out, m, n);
    ExecutionPlan plan = plan_for(graph);
    plan.with_schedule(rank).with_math(math).execute();
    EXPECT_TRUE(std::ranges::equal(out.span(), expected.span())) << plan.explain();
    return plan.explain();
  }

  bool is_cpu() const { return tested_device().backend() == Backend::cpu; }
  bool has_teams() const { return tested_device().backend() != Backend::opencl; }
};

TEST_F(Transformations, FewLongSumsAreSplit) {
  for (const int rows : {1 << 17, 131101}) {
    EXPECT_THAT(checked(column_sums, rows, 67), HasSubstr("split("));
    EXPECT_THAT(checked(column_spreads, rows, 67), HasSubstr("split("));
  }
  EXPECT_THAT(checked(gram_matrix, 30011, 50), testing::ContainsRegex("split.*\n.*stage"));
}

TEST_F(Transformations, SumsThatAreShortOrOrderedStayWhole) {
  EXPECT_THAT(checked(column_sums, 100, 67), Not(HasSubstr("split(")));
  EXPECT_THAT(checked(running_columns, 1 << 17, 67), Not(HasSubstr("split(")));
  EXPECT_THAT(checked(column_sums, 1 << 17, 67, 0, Math::strict), Not(HasSubstr("split(")));
}

TEST_F(Transformations, AStrictTotalBesideColumnSumsKeepsItsOrder) {
  EXPECT_THAT(checked(column_sums_and_total, 100, 67, 0, Math::strict), HasSubstr("one thread"));
}

TEST_F(Transformations, APointIsLoadedOnceForAllCentres) {
  EXPECT_THAT(checked(nearest_centre, 1003, 17), HasSubstr("loaded once"));
}

TEST_F(Transformations, ATeamSearchesARowAndSettlesTiesAsTheLoopDoes) {
  for (const Kernel search : {row_winners, last_row_winners, row_places<std::greater<>>, row_places<std::less_equal<>>})
    for (const int columns : {201, 1024}) {
      const std::string explanation = checked(search, 301, columns);
      if (has_teams()) EXPECT_THAT(explanation, HasSubstr("spread("));
    }
  EXPECT_THAT(checked(shifted_row_places, 301, 201), Not(HasSubstr("spread(")));
}

TEST_F(Transformations, ATeamTakesUnevenRows) {
  const std::string explanation = checked(uneven_rows, 1003, 301);
  if (has_teams()) EXPECT_THAT(explanation, HasSubstr(is_cpu() ? "spread(" : "spread_depth("));
}

TEST_F(Transformations, ALoopWhoseTestLooksAheadIsCounted) {
  for (const int columns : {2, 4, 99}) EXPECT_THAT(checked(tests_ahead, 50, columns), Not(HasSubstr("not known")));
}

TEST_F(Transformations, ALoopWithTwoBoundsIsCounted) {
  for (const int columns : {2, 30, 99}) EXPECT_THAT(checked(two_bounds, 50, columns), Not(HasSubstr("not known")));
}

TEST_F(Transformations, UnsignedLoopsAreCountedUnlessTheyMayLap) {
  for (const Kernel loops : {unsigned_tests<unsigned>, unsigned_tests<std::size_t>})
    for (const int columns : {2, 30, 99}) EXPECT_THAT(checked(loops, 70, columns), Not(HasSubstr("not known")));
  EXPECT_THAT(checked(laps, 70, 1), HasSubstr("not known"));
}

TEST_F(Transformations, AProductIntoARowBufferIsTiled) {
  EXPECT_THAT(checked(row_of_sums, 301, 100), testing::AllOf(HasSubstr("removes the array"), HasSubstr("stage(")));
  for (const int columns : {77, 128})
    EXPECT_THAT(checked(product_in_place, 301, columns), testing::AllOf(HasSubstr("scratch"), HasSubstr("stage(")));
  for (const int columns : {77, 128})
    EXPECT_THAT(checked(attention, 130, columns), testing::ContainsRegex("stage\\((.*\n)+.*stage\\("));
}

TEST_F(Transformations, ManyRowsOfProductsTakeTurnsInScratchMemory) {
  EXPECT_THAT(checked(best_matches, 2 * 4096 + 301, 32),
              testing::AllOf(HasSubstr(std::to_string(4096 * 2100 * 4) + " bytes"), HasSubstr("stage(")));
}

TEST_F(Transformations, ATeamDividesARowBufferThatEachStepKeepsTo) {
  for (const int columns : {203, 1024}) {
    const std::string explanation = checked(buffered_rows<0>, 301, columns);
    if (has_teams()) EXPECT_THAT(explanation, HasSubstr("spread("));
    for (int rank = 0; rank < 4; ++rank) checked(buffered_rows<1>, 301, columns, rank);
  }
}

TEST_F(Transformations, SumsIntoAnIterationsOwnElementsAreNotAtomic) {
  for (const Kernel sums : {eliminate_along_rows, blocked_sums, packed_triangle})
    for (const int columns : {77, 128}) EXPECT_THAT(checked(sums, 130, columns), Not(HasSubstr("atomic")));
  if (is_cpu()) EXPECT_THAT(checked(eliminate_along_rows, 130, 128), HasSubstr("spread("));
  for (int rank = 0; rank < 4; ++rank) checked(own_and_shared, 3001, 77, rank);
}

TEST_F(Transformations, LanesThatShareElementsLoadThemOnce) {
  EXPECT_THAT(checked(doubled_in_size, 70, 256), Not(HasSubstr("lane by lane")));
  checked(doubled_in_size, 71, 203);
}

TEST_F(Transformations, RecordsNeedNoGathers) {
  for (const int fields : {2, 3, 7, 16}) EXPECT_THAT(checked(records, 1003, fields), Not(HasSubstr("lane by lane")));
}

TEST_F(Transformations, RowsThatOnlyGathersCouldVectoriseStayScalar) {
  EXPECT_THAT(checked(row_scans, 301, 512), Not(HasSubstr("lanes(")));
}

TEST_F(Transformations, APeriodicGridWrapsOnlyAtItsBorder) {
  for (const auto [m, n] : {std::pair(64, 64), {301, 1024}, {3, 67}, {509, 521}}) checked(periodic_stencil, m, n);
}

TEST_F(Transformations, AStencilStartsOnACacheLine) {
  EXPECT_THAT(checked(inner_stencil, 600, 1024), HasSubstr("starts early"));
  EXPECT_THAT(checked(inner_stencil, 600, 1021), Not(HasSubstr("starts early")));
}

TEST_F(Transformations, ASmallStencilKeepsAThreadForEachIteration) {
  const std::string explanation = checked(inner_stencil, 24, 24);
  if (!is_cpu()) EXPECT_THAT(explanation, Not(HasSubstr("unroll(")));
}

TEST_F(Transformations, ACpuSweepsShortRowsOneAtATime) {
  if (!is_cpu()) GTEST_SKIP() << "it is about a CPU's prefetcher";
  EXPECT_THAT(checked(inner_stencil, 65003, 200),
              Not(testing::AnyOf(HasSubstr("unroll(axis 0"), HasSubstr("stream("))));
}

TEST_F(Transformations, RowsStayCloseBetweenPasses) {
  const std::string explanation = checked(normalise_rows, 4099, 771);
  if (has_teams()) EXPECT_THAT(explanation, HasSubstr(is_cpu() ? "prefetch(" : "keep("));
}

TEST_F(Transformations, FlatAndGuardedProductsAreTiled) {
  EXPECT_THAT(checked(flat_product, 130, 130), HasSubstr("stage("));
  EXPECT_THAT(checked(guarded_product, 130, 130), HasSubstr("stage("));
}

TEST_F(Transformations, TriangularProductsAreTiled) {
  for (const Kernel product : {lower_half, upper_half, guarded_half, triangular_factor<false>, triangular_factor<true>})
    for (const int side : {64, 301}) EXPECT_THAT(checked(product, side, side), HasSubstr("stage("));
}

TEST_F(Transformations, LanesShareTheCommonStepsOfLongTriangles) {
  const std::string explanation = checked(earlier_and_later, 3001, 1);
  if (is_cpu()) EXPECT_THAT(explanation, HasSubstr("unroll("));
  for (int rank = 1; rank < 6; ++rank) checked(earlier_and_later, 1201, 1, rank);
}

TEST_F(Transformations, ATeamStaysTogetherAtABorder) {
  for (const int columns : {19, 40, 300})
    for (int rank = 0; rank < 4; ++rank) checked(guarded_row_sums, 3001, columns, rank);
}

TEST_F(Transformations, ThinShapesAndGuardedLoadsAreNotSquaredUp) {
  EXPECT_THAT(checked(band, 301, 301), Not(HasSubstr("stage(")));
  EXPECT_THAT(checked(guarded_rows, 301, 301), Not(HasSubstr("stage(")));
}

TEST_F(Transformations, ALoopThatNeighboursShareIsNotUneven) {
  const std::string explanation = checked(chosen_rows, 1003, 64);
  EXPECT_THAT(explanation, HasSubstr(is_cpu() ? "lanes(axis 1" : "threads(axis 1"));
  EXPECT_THAT(explanation, Not(HasSubstr("spread(")));
}

TEST_F(Transformations, ANestMayTurnOutEmpty) {
  int m = 4, n = 2;
  const FloatArray in = FloatArray::of({1, 2}), out = FloatArray::of({3, 4});
  plan_for(TaskGraph("test").task("task", does_nothing, in, out, std::ref(m), std::ref(n))).execute();
  EXPECT_THAT(out.to_vector(), testing::ElementsAre(3, 4));
}

TEST_F(Transformations, AnAtomicSumBecomesAReduction) {
  EXPECT_THAT(checked(atomic_sum, 1000, 1003), HasSubstr("limit_groups("));
}

TEST_F(Transformations, OnlyResultsTooLargeForTheCacheBypassIt) {
  EXPECT_EQ(checked(doubled, 3100, 4099).find("stream(") != std::string::npos, is_cpu());
  EXPECT_THAT(checked(doubled, 100, 4099), Not(HasSubstr("stream(")));
}

}  // namespace
}  // namespace gale::test
