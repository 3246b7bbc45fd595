// Stencils on m rows and n columns. `k` counts Jacobi's sweeps and the 3-D stencil's planes.

#include "workloads/workload.hpp"

#include <gale/gale.hpp>

#include <algorithm>

namespace bench {
namespace {

using gale::FloatArray;
using gale::parallel;

void convolution(const FloatArray& in, const FloatArray& weights, FloatArray& out, int m, int n) {
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      float sum = 0;
      for (int di = -3; di <= 3; ++di)
        for (int dj = -3; dj <= 3; ++dj)
          sum += in[std::clamp(i + di, 0, m - 1) * n + std::clamp(j + dj, 0, n - 1)] * weights[(di + 3) * 7 + dj + 3];
      out[i * n + j] = sum;
    }
}

void define_convolution(Problem& problem) {
  const int m = problem.shape.m, n = problem.shape.n;
  const FloatArray in = problem.input(elements(m, n)), weights = problem.input(elements(7, 7));
  const FloatArray out = problem.output(elements(m, n));
  problem.task("convolution", convolution, in, weights, out, m, n);
  problem.program.gpu_text = R"(
    KERNEL(convolution)(IN(float) in, IN(float) weights, OUT(float) out) {
      if (X >= N || Y >= M) return;
      float sum = 0;
      for (int di = -3; di <= 3; ++di)
        for (int dj = -3; dj <= 3; ++dj)
          sum += in[min(max(Y + di, 0), M - 1) * N + min(max(X + dj, 0), N - 1)] * weights[(di + 3) * 7 + dj + 3];
      out[Y * N + X] = sum;
    })";
  problem.step("convolution", {n, m}, {in, weights, out});
  problem.iterations = amount(m, n, 49);
  problem.bytes = amount(m, n, 8);
}

void jacobi_sweep(const FloatArray& in, FloatArray& out, int m, int n) {
  for (int i : parallel(1, m - 1))
    for (int j : parallel(1, n - 1)) {
      const int at = i * n + j;
      out[at] = 0.25f * (in[at - n] + in[at - 1] + in[at + 1] + in[at + n]);
    }
}

void jacobi(FloatArray& a, FloatArray& b, int m, int n, int sweeps) {
  for (int sweep = 0; sweep < sweeps; sweep += 2) {
    jacobi_sweep(a, b, m, n);
    jacobi_sweep(b, a, m, n);
  }
}

void define_jacobi(Problem& problem) {
  const auto [m, n, sweeps] = problem.shape;
  const FloatArray a = problem.state(elements(m, n)), b = problem.state(elements(m, n));
  problem.task("jacobi", jacobi, a, b, m, n, sweeps);
  problem.program.gpu_text = R"(
    KERNEL(jacobi_sweep)(IN(float) in, OUT(float) out) {
      if (X < 1 || X >= N - 1 || Y < 1 || Y >= M - 1) return;
      const int at = Y * N + X;
      out[at] = 0.25f * (in[at - N] + in[at - 1] + in[at + 1] + in[at + N]);
    })";
  for (int sweep = 0; sweep < sweeps; sweep += 2) {
    problem.step("jacobi_sweep", {n, m}, {a, b});
    problem.step("jacobi_sweep", {n, m}, {b, a});
  }
  problem.iterations = amount(m - 2, n - 2, sweeps);
  problem.bytes = 8 * problem.iterations;
}

void stencil_3d(const FloatArray& in, FloatArray& out, int m, int n, int planes) {
  const int plane = m * n;
  for (int z : parallel(1, planes - 1))
    for (int y : parallel(1, m - 1))
      for (int x : parallel(1, n - 1)) {
        const int at = (z * m + y) * n + x;
        out[at] = 0.4f * in[at] +
                  0.1f * (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - plane] + in[at + plane]);
      }
}

void define_stencil_3d(Problem& problem) {
  const auto [m, n, planes] = problem.shape;
  const FloatArray in = problem.input(elements(m, n, planes)), out = problem.state(elements(m, n, planes));
  problem.task("stencil_3d", stencil_3d, in, out, m, n, planes);
  problem.program.gpu_text = R"(
    KERNEL(stencil_3d)(IN(float) in, OUT(float) out) {
      if (X < 1 || X >= N - 1 || Y < 1 || Y >= M - 1 || Z < 1 || Z >= K - 1) return;
      const int at = (Z * M + Y) * N + X;
      out[at] = 0.4f * in[at] +
                0.1f * (in[at - 1] + in[at + 1] + in[at - N] + in[at + N] + in[at - M * N] + in[at + M * N]);
    })";
  problem.step("stencil_3d", {n, m, planes}, {in, out});
  problem.iterations = amount(m - 2, n - 2, planes - 2);
  problem.bytes = 8 * problem.iterations;
}

}  // namespace

std::vector<Workload> neighbourhood_workloads() {
  return {
      {"convolution", define_convolution, {{128, 128}, {2048, 2048}, {2039, 2053}, {8192, 8192}, {8191, 8209}}},
      {"jacobi",
       define_jacobi,
       {{128, 128, 10}, {4096, 4096, 10}, {4093, 4099, 10}, {8192, 8192, 10}, {8191, 8209, 10}}},
      {"stencil_3d",
       define_stencil_3d,
       {{32, 32, 32}, {256, 256, 256}, {251, 257, 263}, {512, 512, 512}, {503, 509, 521}}},
  };
}

}  // namespace bench
