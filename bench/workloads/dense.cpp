// Products of an m x k and a k x n matrix; and operations on one m x n matrix.

#include "workloads/workload.hpp"

#include <gale/gale.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace bench {
namespace {

using gale::FloatArray;
using gale::parallel;

using ProductKernel = void(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int depth);

struct Operands {
  FloatArray a, b, c;
};

/// All of a product but its task. `gpu_body` computes the element at row Y and column X.
Operands product_baselines(Problem& problem, const std::string& name, const char* gpu_body,
                           Role result = Role::output) {
  const auto [m, n, k] = problem.shape;
  const FloatArray a = problem.input(elements(m, k)), b = problem.input(elements(k, n));
  const FloatArray c = result == Role::output ? problem.output(elements(m, n)) : problem.state(elements(m, n));
  problem.program.gpu_text =
      "KERNEL(" + name + ")(IN(float) a, IN(float) b, OUT(float) c) { if (X >= N || Y >= M) return;" + gpu_body + "}";
  problem.step(name, {n, m}, {a, b, c});
  problem.iterations = amount(m, n, k);
  return {a, b, c};
}

void define_product(Problem& problem, const std::string& name, ProductKernel* kernel, const char* gpu_body,
                    Role result = Role::output) {
  const auto [a, b, c] = product_baselines(problem, name, gpu_body, result);
  problem.task(name, kernel, a, b, c, problem.shape.m, problem.shape.n, problem.shape.k);
}

MatrixProduct& blas_product(Problem& problem) {
  return problem.library_call.emplace(MatrixProduct{problem.shape.m, problem.shape.n, problem.shape.k});
}

void matmul(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int depth) {
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      float sum = 0;
      for (int k = 0; k < depth; ++k) sum += a[i * depth + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

constexpr const char* matmul_body = R"(
    float sum = 0;
    for (int k = 0; k < K; ++k) sum += a[Y * K + k] * b[k * N + X];
    c[Y * N + X] = sum;)";

void define_matmul(Problem& problem) {
  define_product(problem, "matmul", matmul, matmul_body);
  blas_product(problem);
}

void define_matmul_unknown_sizes(Problem& problem) {
  const auto [a, b, c] = product_baselines(problem, "matmul", matmul_body);
  Shape& shape = problem.shape;
  problem.task("matmul", matmul, a, b, c, std::ref(shape.m), std::ref(shape.n), std::ref(shape.k));
  blas_product(problem);
}

void gemm(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int depth) {
  for (int i : parallel(m))
    for (int k = 0; k < depth; ++k)
      for (int j : parallel(n)) c[i * n + j] += a[i * depth + k] * b[k * n + j];
}

void define_gemm(Problem& problem) {
  define_product(problem, "gemm", gemm, R"(
    for (int k = 0; k < K; ++k) c[Y * N + X] += a[Y * K + k] * b[k * N + X];)",
                 Role::state);
  blas_product(problem).beta = 1;
}

void min_plus(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int depth) {
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      float best = std::numeric_limits<float>::infinity();
      for (int k = 0; k < depth; ++k) best = std::min(best, a[i * depth + k] + b[k * n + j]);
      c[i * n + j] = best;
    }
}

void define_min_plus(Problem& problem) {
  define_product(problem, "min_plus", min_plus, R"(
    float best = 3.4e38f;
    for (int k = 0; k < K; ++k) best = fminf(best, a[Y * K + k] + b[k * N + X]);
    c[Y * N + X] = best;)");
}

void matmul_a_transposed(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int depth) {
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      float sum = 0;
      for (int k = 0; k < depth; ++k) sum += a[k * m + i] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

void define_matmul_a_transposed(Problem& problem) {
  define_product(problem, "matmul_a_transposed", matmul_a_transposed, R"(
    float sum = 0;
    for (int k = 0; k < K; ++k) sum += a[k * M + Y] * b[k * N + X];
    c[Y * N + X] = sum;)");
  blas_product(problem).a_transposed = true;
}

void matmul_b_transposed(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int depth) {
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      float sum = 0;
      for (int k = 0; k < depth; ++k) sum += a[i * depth + k] * b[j * depth + k];
      c[i * n + j] = sum;
    }
}

void define_matmul_b_transposed(Problem& problem) {
  define_product(problem, "matmul_b_transposed", matmul_b_transposed, R"(
    float sum = 0;
    for (int k = 0; k < K; ++k) sum += a[Y * K + k] * b[X * K + k];
    c[Y * N + X] = sum;)");
  blas_product(problem).b_transposed = true;
}

void pairwise_distance(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int depth) {
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      float sum = 0;
      for (int k = 0; k < depth; ++k) {
        const float difference = a[i * depth + k] - b[j * depth + k];
        sum += difference * difference;
      }
      c[i * n + j] = std::sqrt(sum);
    }
}

void define_pairwise_distance(Problem& problem) {
  define_product(problem, "pairwise_distance", pairwise_distance, R"(
    float sum = 0;
    for (int k = 0; k < K; ++k) {
      const float difference = a[Y * K + k] - b[X * K + k];
      sum += difference * difference;
    }
    c[Y * N + X] = sqrtf(sum);)");
}

void matmul_batched(const FloatArray& a, const FloatArray& b, FloatArray& c, int n, int batches) {
  for (int batch : parallel(batches))
    for (int i : parallel(n))
      for (int j : parallel(n)) {
        float sum = 0;
        for (int k = 0; k < n; ++k) sum += a[(batch * n + i) * n + k] * b[(batch * n + k) * n + j];
        c[(batch * n + i) * n + j] = sum;
      }
}

/// `k` products of n x n matrices.
void define_matmul_batched(Problem& problem) {
  const int n = problem.shape.n, batches = problem.shape.k;
  const std::int64_t size = elements(n, n, batches);
  const FloatArray a = problem.input(size), b = problem.input(size), c = problem.output(size);
  problem.task("matmul_batched", matmul_batched, a, b, c, n, batches);
  problem.program.gpu_text = R"(
    KERNEL(matmul_batched)(IN(float) a, IN(float) b, OUT(float) c) {
      if (X >= N || Y >= N) return;
      float sum = 0;
      for (int k = 0; k < N; ++k) sum += a[(Z * N + Y) * N + k] * b[(Z * N + k) * N + X];
      c[(Z * N + Y) * N + X] = sum;
    })";
  problem.step("matmul_batched", {n, n, batches}, {a, b, c});
  problem.iterations = amount(n, n, n) * batches;
}

constexpr int tile = 16;

void matmul_tiled(gale::KernelContext& ctx, const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n,
                  int depth) {
  const auto a_tile = ctx.local_array<float, elements(tile, tile)>();
  const auto b_tile = ctx.local_array<float, elements(tile, tile)>();
  const int x = static_cast<int>(ctx.local_id(0)), y = static_cast<int>(ctx.local_id(1));
  const int column = static_cast<int>(ctx.global_id(0)), row = static_cast<int>(ctx.global_id(1));
  float sum = 0;
  for (int first = 0; first < depth; first += tile) {
    a_tile[y * tile + x] = row < m && first + x < depth ? a[row * depth + first + x] : 0;
    b_tile[y * tile + x] = first + y < depth && column < n ? b[(first + y) * n + column] : 0;
    ctx.barrier();
    for (int k = 0; k < tile; ++k) sum += a_tile[y * tile + k] * b_tile[k * tile + x];
    ctx.barrier();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}

void define_matmul_tiled(Problem& problem) {
  const auto [m, n, k] = problem.shape;
  const FloatArray a = problem.input(elements(m, k)), b = problem.input(elements(k, n));
  const FloatArray c = problem.output(elements(m, n));
  const auto whole_tiles = [](int size) { return (size + tile - 1) / tile * tile; };
  const gale::Grid grid({whole_tiles(n), whole_tiles(m)}, {tile, tile});
  problem.task("matmul_tiled", grid, matmul_tiled, a, b, c, m, n, k);
  problem.program.gpu_text = "#define TILE " + std::to_string(tile) + R"(
    KERNEL(matmul_tiled)(IN(float) a, IN(float) b, OUT(float) c) {
      SHARED float a_tile[TILE * TILE];
      SHARED float b_tile[TILE * TILE];
      const int x = LOCAL_X, y = LOCAL_Y, column = X, row = Y;
      float sum = 0;
      for (int first = 0; first < K; first += TILE) {
        a_tile[y * TILE + x] = row < M && first + x < K ? a[row * K + first + x] : 0;
        b_tile[y * TILE + x] = first + y < K && column < N ? b[(first + y) * N + column] : 0;
        BARRIER;
        for (int k = 0; k < TILE; ++k) sum += a_tile[y * TILE + k] * b_tile[k * TILE + x];
        BARRIER;
      }
      if (row < M && column < N) c[row * N + column] = sum;
    })";
  problem.step("matmul_tiled", {n, m}, {a, b, c});
  problem.program.required_block = Extent{tile, tile};
  problem.iterations = amount(m, n, k);
}

void matvec(const FloatArray& a, const FloatArray& x, FloatArray& y, int m, int n) {
  for (int i : parallel(m)) {
    float sum = 0;
    for (int j = 0; j < n; ++j) sum += a[i * n + j] * x[j];
    y[i] = sum;
  }
}

void define_matvec(Problem& problem) {
  const int m = problem.shape.m, n = problem.shape.n;
  const FloatArray a = problem.input(elements(m, n)), x = problem.input(n), y = problem.output(m);
  problem.task("matvec", matvec, a, x, y, m, n);
  problem.program.gpu_text = R"(
    KERNEL(matvec)(IN(float) a, IN(float) x, OUT(float) y) {
      if (X >= M) return;
      float sum = 0;
      for (int j = 0; j < N; ++j) sum += a[X * N + j] * x[j];
      y[X] = sum;
    })";
  problem.step("matvec", {m}, {a, x, y});
  problem.library_call = MatrixProduct{.m = m, .n = 1, .k = n};
  problem.iterations = amount(m, n);
  problem.bytes = 4 * problem.iterations;
}

void matvec_transposed(const FloatArray& a, const FloatArray& x, FloatArray& y, int m, int n) {
  for (int j : parallel(n)) {
    float sum = 0;
    for (int i = 0; i < m; ++i) sum += a[i * n + j] * x[i];
    y[j] = sum;
  }
}

void define_matvec_transposed(Problem& problem) {
  const int m = problem.shape.m, n = problem.shape.n;
  const FloatArray a = problem.input(elements(m, n)), x = problem.input(m), y = problem.output(n);
  problem.task("matvec_transposed", matvec_transposed, a, x, y, m, n);
  problem.program.gpu_text = R"(
    KERNEL(matvec_transposed)(IN(float) a, IN(float) x, OUT(float) y) {
      if (X >= N) return;
      float sum = 0;
      for (int i = 0; i < M; ++i) sum += a[i * N + X] * x[i];
      y[X] = sum;
    })";
  problem.step("matvec_transposed", {n}, {a, x, y});
  problem.library_call = MatrixProduct{.m = n, .n = 1, .k = m, .a_transposed = true};
  problem.iterations = amount(m, n);
  problem.bytes = 4 * problem.iterations;
}

void transpose(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (int j : parallel(n)) out[j * m + i] = in[i * n + j];
}

void define_transpose(Problem& problem) {
  const int m = problem.shape.m, n = problem.shape.n;
  const FloatArray in = problem.input(elements(m, n)), out = problem.output(elements(m, n));
  problem.task("transpose", transpose, in, out, m, n);
  problem.program.gpu_text = R"(
    KERNEL(transpose)(IN(float) in, OUT(float) out) {
      if (X < N && Y < M) out[X * M + Y] = in[Y * N + X];
    })";
  problem.step("transpose", {n, m}, {in, out});
  problem.iterations = amount(m, n);
  problem.bytes = 8 * problem.iterations;
}

}  // namespace

std::vector<Workload> dense_workloads() {
  constexpr Sizes product{
      {128, 128, 128}, {1024, 1024, 1024}, {1021, 1031, 1033}, {4096, 4096, 4096}, {4093, 4099, 4111}};
  constexpr Sizes batched{{1, 64, 8}, {1, 512, 8}, {1, 509, 7}, {1, 2048, 8}, {1, 2053, 7}};
  constexpr Sizes matrix{{256, 256}, {8192, 8192}, {8191, 8209}, {16384, 16384}, {16381, 16411}};
  return {
      {"matmul", define_matmul, product, Kind::product},
      {"gemm", define_gemm, product, Kind::product},
      {"min_plus", define_min_plus, product, Kind::product},
      {"matmul_a_transposed", define_matmul_a_transposed, product, Kind::matmul_variant},
      {"matmul_b_transposed", define_matmul_b_transposed, product, Kind::matmul_variant},
      {"matmul_batched", define_matmul_batched, batched, Kind::matmul_variant},
      {"matmul_unknown_sizes", define_matmul_unknown_sizes, product, Kind::matmul_variant},
      {"pairwise_distance", define_pairwise_distance, product, Kind::matmul_variant},
      {"matmul_tiled", define_matmul_tiled, product, Kind::matmul_variant},
      {"matvec", define_matvec, matrix},
      {"matvec_transposed", define_matvec_transposed, matrix},
      {"transpose", define_transpose, matrix},
  };
}

}  // namespace bench
