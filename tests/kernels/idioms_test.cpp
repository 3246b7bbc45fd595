// Everyday ways of writing C++ give the host's result, and code as good as that of a plain counted loop.

#include "../support/compare.hpp"
#include "../support/unchecked.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <mdspan>
#include <numeric>
#include <ranges>
#include <span>
#include <string>
#include <utility>

namespace gale::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Each has a matrix of m rows and n columns, and a result for each row.
using Kernel = void (*)(const FloatArray& in, FloatArray& out, int m, int n);

class Idioms : public Unchecked<AgainstHost> {
 protected:
  /// Compares with the host on whole numbers, which tie often, and returns the explanation.
  std::string checked(Kernel kernel, int m, int n, double tolerance = 0) {
    const FloatArray in = random_whole_numbers<float>(std::int64_t{m} * n + 1), out(m);
    FloatArray expected(m);
    kernel(in, expected, m, n);
    ExecutionPlan plan = plan_for(TaskGraph("test").task("task", kernel, in, out, m, n));
    plan.execute();
    EXPECT_TRUE(holds(out, expected.to_vector(), tolerance)) << "with " << n << " columns";
    return plan.explain();
  }

  void expect_counted(Kernel kernel) {
    for (const int n : {1, 3}) checked(kernel, 67, n);
    EXPECT_THAT(checked(kernel, 67, 1031), Not(HasSubstr("is not known when it starts")));
  }

  void expect_in_registers(Kernel kernel, int n, double tolerance = 0) {
    EXPECT_THAT(checked(kernel, 1009, n, tolerance), Not(HasSubstr("keeps a local array in memory")));
  }
};

void over_a_span(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (const float value : std::span(&in[i * n], n)) out[i] += value * value;
}

void over_a_view(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (const int j : std::views::iota(0, n)) out[i] += in[i * n + j] * in[j];
}

void over_an_mdspan(const FloatArray& in, FloatArray& out, int m, int n) {
  const std::mdspan matrix(&in[0], m, n);
  for (int i : parallel(m))
    for (std::size_t j = 0; j < matrix.extent(1); ++j) out[i] += matrix[i, j] * matrix[0, j];
}

TEST_F(Idioms, LoopsOverRangesAreCounted) {
  for (const Kernel kernel : {over_a_span, over_a_view, over_an_mdspan}) expect_counted(kernel);
}

void below_a_pointer(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (const float* at = &in [i * n]; at < &in[i * n] + n - 1; at += 2) out[i] += *at;
}

void down_a_column(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (const float* at = &in[i]; at <= &in[(n - 1) * m + i]; at += m) out[i] += *at;
}

void back_to_a_pointer(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (const float* at = &in [i * n] + n; at > &in[i * n]; --at) out[i] += at[-1] * at[0];
}

void stepping_in_the_test(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    int j = 0;
    do {
      out[i] += in[i * n + j] * in[j];
    } while (++j != n);
  }
}

TEST_F(Idioms, LoopsOverPointersAreCounted) {
  for (const Kernel kernel : {below_a_pointer, down_a_column, back_to_a_pointer, stepping_in_the_test})
    expect_counted(kernel);
}

void greatest_of_a_row(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) out[i] = *std::max_element(&in[i * n], &in[(i + 1) * n]);
}

void first_least_of_a_row(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    const std::span row(&in[i * n], n);
    out[i] = static_cast<float>(std::ranges::min_element(row) - row.begin());
  }
}

TEST_F(Idioms, SearchesOfTheLibraryAreShared) {
  for (const Kernel kernel : {greatest_of_a_row, first_least_of_a_row}) {
    expect_counted(kernel);
    if (tested_device().backend() != Backend::opencl) EXPECT_THAT(checked(kernel, 67, 1031), HasSubstr("spread("));
  }
}

void first_large_of_a_row(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    const float* row = &in[i * n];
    out[i] = static_cast<float>(std::find_if(row, row + n, [](float value) { return value > 8; }) - row);
  }
}

void over_two_ranges(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    for (const auto& [a, b] : std::views::zip(std::span(&in[i * n], n), std::span(&in[1], n - n / 3))) out[i] += a * b;
    out[i] += std::reduce(&in[i * n], &in[i * n] + n);
  }
}

TEST_F(Idioms, PointersShowTheirStridesInLoopsThatAreNotCounted) {
  for (const int n : {1, 6, 1031}) checked(over_two_ranges, 67, n);
  const std::string explanation = checked(first_large_of_a_row, 1009, 1031);
  if (tested_device().backend() == Backend::cpu) EXPECT_THAT(explanation, Not(HasSubstr("lanes(")));
}

void least_of_a_list(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) out[i] = std::min({in[i * n], in[i * n + 1], in[i * n + 2], 2.0f});
}

void median_by_exchanges(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    std::array<float, 9> window{};
    int count = 0;
    for (int row = 0; row < 3; ++row)
      for (int column = 0; column < 3; ++column) window[count++] = in[i * n + row * 3 + column];
    for (int pass = 0; pass < 9; ++pass)
      for (int k = 0; k < 8 - pass; ++k)
        if (window[k] > window[k + 1]) std::swap(window[k], window[k + 1]);
    out[i] = window[4];
  }
}

void median_by_selection(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    std::array<float, 9> window{};
    for (int k = 0; k < 9; ++k) window[k] = in[i * n + k];
    for (int pass = 0; pass < 5; ++pass) {
      int least = pass;
      for (int k = pass + 1; k < 9; ++k)
        if (window[k] < window[least]) least = k;
      std::swap(window[pass], window[least]);
    }
    out[i] = window[4];
  }
}

void determinant_with_pivots(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    float a[3][3], product = 1;
    for (int k = 0; k < 9; ++k) a[k / 3][k % 3] = in[i * n + k] + (k / 3 == (k + i) % 3 ? 40.0f : 0.0f);
    for (int j = 0; j < 3; ++j) {
      int pivot = j;
      for (int row = j + 1; row < 3; ++row)
        if (std::abs(a[row][j]) > std::abs(a[pivot][j])) pivot = row;
      for (int column = 0; column < 3; ++column) std::swap(a[j][column], a[pivot][column]);
      product *= pivot == j ? a[j][j] : -a[j][j];
      for (int row = j + 1; row < 3; ++row)
        for (int column = j + 1; column < 3; ++column) a[row][column] -= a[row][j] / a[j][j] * a[j][column];
    }
    out[i] = product;
  }
}

void counts_by_sign(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    std::array<int, 3> counts{};
    for (int k = 0; k < n; ++k) ++counts[(in[i * n + k] >= 0) + (in[i * n + k] > 0)];
    out[i] = static_cast<float>(counts[0] + 100 * counts[1] + 10000 * counts[2]);
  }
}

void chases_indices(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    std::array<float, 9> window{};
    for (int k = 0; k < 9; ++k) window[k] = std::min(std::abs(in[i * n + k]), 8.0f);
    out[i] = window[static_cast<int>(window[static_cast<int>(window[0])])];
  }
}

TEST_F(Idioms, AnArrayThatDataIndexesIsExplained) {
  EXPECT_THAT(checked(chases_indices, 1009, 9), HasSubstr("keeps a local array in memory"));
}

TEST_F(Idioms, SmallArraysThatTestsIndexStayInRegisters) {
  for (const Kernel kernel : {least_of_a_list, median_by_exchanges, median_by_selection, counts_by_sign})
    expect_in_registers(kernel, 9);
  expect_in_registers(counts_by_sign, 50);
  expect_in_registers(determinant_with_pivots, 9, 1e-4);
}

void flags_that_test_themselves(const FloatArray& in, FloatArray& out, int m, int n) {
  bool found = false, never = false, fine = true;
  int seen = n - 1;
  for (int i : parallel(m)) {
    if (!found && in[i] > 8) found = true;
    if (!never && in[i] > 9) never = true;
    if (fine && (in[i] < -8 || in[i + 1] > 9)) fine = false;
    if (seen == 0 && in[i] == 3) seen = 1;
  }
  out[0] = static_cast<float>(found + 2 * never + 4 * fine + 8 * seen);
}

void search_with_a_further_test(const FloatArray& in, FloatArray& out, int m, int /*n*/) {
  float best = -100;
  int at = -1;
  for (int i : parallel(m))
    if (in[i] > best && (i % 7 == 3 || in[i + 1] < -5)) best = in[i], at = i;
  out[0] = best, out[1] = static_cast<float>(at);
}

template <bool keeps_first>
void search_that_skips(const FloatArray& in, FloatArray& out, int m, int /*n*/) {
  float best = -100;
  int at = -1;
  for (int i : parallel(m)) {
    if (keeps_first ? in[i] <= best : in[i] < best) continue;
    best = in[i], at = i;
  }
  out[0] = best, out[1] = static_cast<float>(at);
}

void search_by_position(const FloatArray& in, FloatArray& out, int m, int /*n*/) {
  int at = m / 2;
  for (int i : parallel(m))
    if (in[i] > in[at]) at = i;
  out[0] = static_cast<float>(at);
}

/// Tests of integers are cheap, so LLVM turns the second of two into a choice.
void on_integers(const IntArray& in, IntArray& out, int m) {
  bool found = false;
  int fine = 7, best = -100, at = -1, last = 0;
  for (int i : parallel(m)) {
    if (!found && in[i] >= in[i + 1] + 18) found = true;
    if (fine != 0 && in[i] > 8) fine = 0;
    if (in[i] <= best || in[i + 1] != 4) continue;
    best = in[i], at = i;
  }
  for (int i : parallel(m))
    if (in[i] >= in[last]) last = i;
  out[0] = found, out[1] = fine, out[2] = best, out[3] = at, out[4] = last;
}

TEST_F(Idioms, FlagsAndSearchesOnIntegers) {
  for (const int m : {3, 10007})
    expect_like_host({.schedules = 2}, on_integers, random_array(m + 1, -9, 9), IntArray(5), m);
}

void greatest_of_lists(const FloatArray& in, FloatArray& out, int m, int /*n*/) {
  float best = -100;
  for (int i : parallel(m)) best = std::max({best, in[i] - in[i + 1], in[i]});
  out[0] = best;
}

TEST_F(Idioms, AccumulationsMayBeWrittenFreely) {
  for (const Kernel kernel : {flags_that_test_themselves, search_with_a_further_test, search_that_skips<true>,
                              search_that_skips<false>, search_by_position, greatest_of_lists})
    for (const auto& [m, n] : {std::pair(5, 1), {10007, 1}, {10007, 6}}) checked(kernel, m, n);
}

}  // namespace
}  // namespace gale::test
