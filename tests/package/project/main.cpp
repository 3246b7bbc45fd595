// GCC compiles this file. One kernel is in the same program, and the other in a shared library.

#include "kernels.hpp"

#include <vector>

#ifdef __clang__
#error "this file tests the project's own compiler"
#endif

int main() {
  gale::IntArray values(3);
  gale::TaskGraph graph("user");
  graph.task("count_up", count_up, values, 4).task("square", square, values);
  gale::ExecutionPlan(graph.snapshot()).execute();
  return values.to_vector() == std::vector{16, 25, 36} ? 0 : 1;
}
