#include "workloads/vectors.hpp"

#include <gale/gale.hpp>

namespace bench {
namespace {

using gale::FloatArray;
using gale::parallel;

void axpy(float a, const FloatArray& x, FloatArray& y, int n) {
  for (int i : parallel(n)) y[i] += a * x[i];
}

void dot(const FloatArray& x, const FloatArray& y, FloatArray& result, int n) {
  float total = 0;
  for (int i : parallel(n)) total += x[i] * y[i];
  result[0] = total;
}

}  // namespace

const std::string_view vector_gpu_text = R"(
    KERNEL(axpy)(IN(float) x, OUT(float) y) { if (X < N) y[X] += 0.5f * x[X]; }
    KERNEL(dot)(IN(float) x, IN(float) y, OUT(float) sums) { STORE_GROUP_SUM(X < N ? x[X] * y[X] : 0, sums); })";

void add_axpy(Problem& problem, const FloatArray& x, const FloatArray& y) {
  problem.task("axpy", axpy, 0.5f, x, y, problem.shape.n);
  problem.step("axpy", {problem.shape.n}, {x, y});
}

void add_dot(Problem& problem, const FloatArray& x, const FloatArray& y, const FloatArray& result) {
  problem.task("dot", dot, x, y, result, problem.shape.n);
  problem.summing_step("dot", {x, y, result});
}

}  // namespace bench
