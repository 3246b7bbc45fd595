#include "check.hpp"
#include "overhead/measurements.hpp"
#include "problem.hpp"
#include "timing.hpp"

#include <fmt/core.h>
#include <gale/gale.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>

namespace bench {
namespace {

using gale::FloatArray;
using gale::parallel;

// Every kernel takes three arrays of n by n, of which the last starts as zeros.

void copy(const FloatArray& a, const FloatArray& /*b*/, FloatArray& out, int n) {
  for (int i : parallel(n * n)) out[i] = a[i];
}

void add(const FloatArray& a, const FloatArray& b, FloatArray& out, int n) {
  for (int i : parallel(n * n)) out[i] = a[i] + b[i];
}

void damped_wave(const FloatArray& a, const FloatArray& b, FloatArray& out, int n) {
  for (int i : parallel(n * n)) out[i] = std::exp(-a[i]) * std::sin(b[i]);
}

void dot(const FloatArray& a, const FloatArray& b, FloatArray& out, int n) {
  for (int i : parallel(n * n)) out[0] += a[i] * b[i];
}

void histogram(const FloatArray& a, const FloatArray& /*b*/, FloatArray& out, int n) {
  for (int i : parallel(n * n)) out[static_cast<int>(a[i] * 64)] += 1;
}

void transpose(const FloatArray& a, const FloatArray& /*b*/, FloatArray& out, int n) {
  for (int i : parallel(n))
    for (int j : parallel(n)) out[j * n + i] = a[i * n + j];
}

void stencil(const FloatArray& a, const FloatArray& /*b*/, FloatArray& out, int n) {
  for (int i : parallel(1, n - 1))
    for (int j : parallel(1, n - 1))
      out[i * n + j] = a[(i - 1) * n + j] + a[(i + 1) * n + j] + a[i * n + j - 1] + a[i * n + j + 1];
}

void softmax(const FloatArray& a, const FloatArray& /*b*/, FloatArray& out, int n) {
  for (int i : parallel(n)) {
    float largest = a[i * n], total = 0;
    for (int j = 1; j < n; ++j) largest = std::max(largest, a[i * n + j]);
    for (int j = 0; j < n; ++j) total += std::exp(a[i * n + j] - largest);
    for (int j = 0; j < n; ++j) out[i * n + j] = std::exp(a[i * n + j] - largest) / total;
  }
}

void doublings(const FloatArray& a, const FloatArray& /*b*/, FloatArray& out, int n) {
  for (int i : parallel(n * n)) {
    float value = a[i] + 1e-6f;
    while (value < 1) value *= 2;
    out[i] = value;
  }
}

void matvec(const FloatArray& a, const FloatArray& b, FloatArray& out, int n) {
  for (int i : parallel(n))
    for (int k = 0; k < n; ++k) out[i] += a[i * n + k] * b[k];
}

void matmul(const FloatArray& a, const FloatArray& b, FloatArray& out, int n) {
  for (int i : parallel(n))
    for (int j : parallel(n)) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
      out[i * n + j] = sum;
    }
}

struct Kernel {
  const char* name;
  void (*function)(const FloatArray&, const FloatArray&, FloatArray&, int);
};

struct Cost {
  double ms = 0;
  std::int64_t compilations = 0;
};

Cost first_execution(const gale::Device& device, const Kernel& kernel) {
  constexpr int n = 128, size = n * n;
  Problem problem({.n = n});
  const FloatArray a = problem.input(size, {0, 1}), b = problem.input(size);
  FloatArray out(size), expected(size);
  kernel.function(a, b, expected, n);

  Cost cost;
  std::optional<gale::ExecutionPlan> plan;  // Its destruction is not timed.
  cost.ms = milliseconds([&] {
    problem.task(kernel.name, kernel.function, a, b, out, n);
    cost.compilations = plan.emplace(problem.graph.snapshot()).with_device(device).execute().profile().compilations;
  });
  check_results(kernel.name, {out}, "the host", {expected}, {.relative = 1e-3});
  return cost;
}

void print(const char* name, Cost cost) {
  fmt::print("  {:12} {:8.3f} ms (compilations: {})\n", name, cost.ms, cost.compilations);
}

}  // namespace

void measure_first_executions(const gale::Device& device, bool row_for_each_kernel) {
  const auto kernels = std::to_array<Kernel>({{"add", add},
                                              {"damped_wave", damped_wave},
                                              {"dot", dot},
                                              {"histogram", histogram},
                                              {"transpose", transpose},
                                              {"stencil", stencil},
                                              {"softmax", softmax},
                                              {"doublings", doublings},
                                              {"matvec", matvec},
                                              {"matmul", matmul}});
  first_execution(device, {"copy", copy});  // Starts the driver.

  Cost all;
  for (const Kernel& kernel : kernels) {
    const Cost cost = first_execution(device, kernel);
    if (row_for_each_kernel) print(kernel.name, cost);
    all.ms += cost.ms / static_cast<double>(kernels.size());
    all.compilations += cost.compilations;
  }
  print("mean", all);
}

}  // namespace bench
