// Workloads that memory bandwidth limits.

#include "workloads/vectors.hpp"
#include "workloads/workload.hpp"

#include <gale/gale.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace bench {
namespace {

using gale::FloatArray;
using gale::IntArray;
using gale::parallel;

/// Enough for any order of summation, because terms of both signs keep the running sum small.
constexpr double long_sum_tolerance = 1e-3;

void count_streams(Problem& problem, int streams) {
  problem.iterations = problem.shape.n;
  problem.bytes = amount(problem.shape.n, streams, 4);
}

void define_axpy(Problem& problem) {
  const FloatArray x = problem.input(problem.shape.n), y = problem.state(problem.shape.n);
  add_axpy(problem, x, y);
  problem.program.gpu_text = vector_gpu_text;
  count_streams(problem, 3);
}

void define_dot(Problem& problem) {
  const FloatArray x = problem.input(problem.shape.n), y = problem.input(problem.shape.n);
  add_dot(problem, x, y, problem.output(1));
  problem.program.gpu_text = vector_gpu_text;
  problem.tolerance.relative = long_sum_tolerance;
  count_streams(problem, 2);
}

void sum(const FloatArray& x, FloatArray& result, int n) {
  float total = 0;
  for (int i : parallel(n)) total += x[i];
  result[0] = total;
}

void define_sum(Problem& problem) {
  const FloatArray x = problem.input(problem.shape.n), result = problem.output(1);
  problem.task("sum", sum, x, result, problem.shape.n);
  problem.program.gpu_text = "KERNEL(sum)(IN(float) x, OUT(float) sums) { STORE_GROUP_SUM(X < N ? x[X] : 0, sums); }";
  problem.summing_step("sum", {x, result});
  problem.tolerance.relative = long_sum_tolerance;
  count_streams(problem, 1);
}

void rescale(const FloatArray& x, FloatArray& y, int n) {
  for (int i : parallel(n)) y[i] = 2 * x[i] + 1;
}

void multiply(const FloatArray& x, FloatArray& y, int n) {
  for (int i : parallel(n)) y[i] *= x[i];
}

void maximum(const FloatArray& x, FloatArray& y, int n) {
  for (int i : parallel(n)) y[i] = std::max(y[i], x[i]);
}

void define_four_maps(Problem& problem) {
  const int n = problem.shape.n;
  const FloatArray a = problem.input(n), b = problem.input(n), y = problem.output(n);
  const auto add_map = [&](const char* name, void (*kernel)(const FloatArray&, FloatArray&, int), const FloatArray& x) {
    problem.task(name, kernel, x, y, n);
    problem.step(name, {n}, {x, y});
  };
  add_map("rescale", rescale, a);
  add_map("multiply", multiply, b);
  add_map("maximum", maximum, a);
  add_axpy(problem, b, y);
  problem.program.gpu_text = std::string(vector_gpu_text) + R"(
    KERNEL(rescale)(IN(float) x, OUT(float) y) { if (X < N) y[X] = 2 * x[X] + 1; }
    KERNEL(multiply)(IN(float) x, OUT(float) y) { if (X < N) y[X] *= x[X]; }
    KERNEL(maximum)(IN(float) x, OUT(float) y) { if (X < N) y[X] = fmaxf(y[X], x[X]); })";
  count_streams(problem, 3);
}

void softmax(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m)) {
    float largest = -std::numeric_limits<float>::infinity(), total = 0;
    for (int j = 0; j < n; ++j) largest = std::max(largest, in[i * n + j]);
    for (int j = 0; j < n; ++j) total += std::exp(in[i * n + j] - largest);
    for (int j = 0; j < n; ++j) out[i * n + j] = std::exp(in[i * n + j] - largest) / total;
  }
}

void define_softmax(Problem& problem) {
  const int m = problem.shape.m, n = problem.shape.n;
  const FloatArray in = problem.input(elements(m, n), {-3, 3}), out = problem.output(elements(m, n));
  problem.task("softmax", softmax, in, out, m, n);
  problem.program.gpu_text = R"(
    KERNEL(softmax)(IN(float) in, OUT(float) out) {
      if (X >= M) return;
      float largest = -3.4e38f, total = 0;
      for (int j = 0; j < N; ++j) largest = fmaxf(largest, in[X * N + j]);
      for (int j = 0; j < N; ++j) total += expf(in[X * N + j] - largest);
      for (int j = 0; j < N; ++j) out[X * N + j] = expf(in[X * N + j] - largest) / total;
    })";
  problem.step("softmax", {m}, {in, out});
  problem.iterations = amount(m, n);
  problem.bytes = 8 * problem.iterations;
}

void histogram(const FloatArray& x, IntArray& counts, int n) {
  for (int i : parallel(n)) ++counts[static_cast<int>(x[i] * 256)];
}

void define_histogram(Problem& problem) {
  const int n = problem.shape.n;
  const FloatArray x = problem.input(n, {0, 1});
  const IntArray counts = problem.generated(Role::state, 256, [](std::int64_t) { return 0; });
  problem.task("histogram", histogram, x, counts, n);
  problem.program.gpu_text = R"(
    KERNEL(histogram)(IN(float) x, OUT(int) counts) { if (X < N) ATOMIC_INCREMENT(&counts[(int)(x[X] * 256)]); })";
  problem.step("histogram", {n}, {x, counts});
  count_streams(problem, 1);
}

void sparse_matvec(const IntArray& row_starts, const IntArray& columns, const FloatArray& values, const FloatArray& x,
                   FloatArray& y, int n) {
  for (int row : parallel(n)) {
    float total = 0;
    for (int at = row_starts[row]; at < row_starts[row + 1]; ++at) total += values[at] * x[columns[at]];
    y[row] = total;
  }
}

/// Rows of 1 to 256 entries, most of them short and 29 on average, whose columns lie in a band near the diagonal.
void define_sparse_matvec(Problem& problem) {
  constexpr std::uint64_t length_sequence = 100, column_sequence = 101;
  constexpr float longest_row = 256, band = 2048;
  const int n = problem.shape.n;
  std::vector<int> starts(n + 1);
  for (int row = 0; row < n; ++row)
    starts[row + 1] = starts[row] + 1 + static_cast<int>(longest_row * std::pow(uniform(length_sequence, row), 8.0f));
  const int entries = starts.back();

  const IntArray row_starts = problem.generated(Role::input, n + 1, [starts](std::int64_t row) { return starts[row]; });
  const IntArray columns = problem.generated(Role::input, entries, [=](std::int64_t at) {
    return static_cast<int>((at * n / entries + static_cast<int>(band * uniform(column_sequence, at))) % n);
  });
  const FloatArray values = problem.input(entries), x = problem.input(n), y = problem.output(n);
  problem.task("sparse_matvec", sparse_matvec, row_starts, columns, values, x, y, n);
  problem.program.gpu_text = R"(
    KERNEL(sparse_matvec)(IN(int) row_starts, IN(int) columns, IN(float) values, IN(float) x, OUT(float) y) {
      if (X >= N) return;
      float total = 0;
      for (int at = row_starts[X]; at < row_starts[X + 1]; ++at) total += values[at] * x[columns[at]];
      y[X] = total;
    })";
  problem.step("sparse_matvec", {n}, {row_starts, columns, values, x, y});
  problem.iterations = entries;
  problem.bytes = amount(entries, 8) + amount(n, 12);
}

}  // namespace

std::vector<Workload> memory_workloads() {
  constexpr Sizes stream{{1, 1 << 16}, {1, 1 << 26}, {1, 67108859}, {1, 1 << 27}, {1, 134217689}};
  return {
      {"axpy", define_axpy, stream},
      {"dot", define_dot, stream},
      {"sum", define_sum, stream},
      {"four_maps", define_four_maps, stream},
      {"softmax", define_softmax, {{128, 256}, {16384, 1024}, {16381, 1031}, {65536, 1024}, {65521, 1031}}},
      {"histogram", define_histogram, stream},
      {"sparse_matvec", define_sparse_matvec, {{1, 2048}, {1, 1 << 19}, {1, 524287}, {1, 1 << 21}, {1, 2097143}}},
  };
}

}  // namespace bench
