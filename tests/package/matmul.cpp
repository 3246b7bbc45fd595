// The program that the README opens with.

#include <gale/gale.hpp>
using namespace gale;

void matmul(const FloatArray& a, const FloatArray& b, FloatArray& c, int n) {
  for (int i : parallel(n))
    for (int j : parallel(n)) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

int main() {
  const int n = 64;
  FloatArray a(n * n), b(n * n), c(n * n);
  a.fill(1);
  b.fill(2);
  TaskGraph graph("mm");
  graph.transfer_to_device(Transfer::first_execution, a, b)
      .task("t0", matmul, a, b, c, n)
      .transfer_to_host(Transfer::every_execution, c);
  ExecutionPlan plan(graph.snapshot());
  plan.execute();
  return c[0] == 2 * n ? 0 : 1;
}
