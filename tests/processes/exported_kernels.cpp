// Usage: gale_test_exported_kernels [scale_elements|sum_elements FILE GLOBAL LOCAL]
// Holds two kernels for `gale export`. Runs them as compiled tasks, or checks a file made from one against the host.

#include "program.hpp"

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace gale::test {

void scale_elements(float factor, const FloatArray& in, FloatArray& out) {
  for (auto i : parallel(out.size())) out[i] = factor * in[i];
}

void sum_elements(const FloatArray& in, FloatArray& total) {
  for (auto i : parallel(in.size())) total[0] += in[i];
}

namespace {

constexpr float factor = 2.5f;

struct Arrays {
  FloatArray in, out = FloatArray(in.size()), total = FloatArray::of({5});
};

/// `build` adds a task to the graph and calls the same kernel on the host.
template <class Build>
void check(Build build) {
  for (std::int64_t size : {1, 1000, 100'003}) {
    Arrays tested{whole_numbers<float>(size)}, host{tested.in};
    TaskGraph graph("exported");
    build(graph, tested, host);
    ExecutionPlan(graph.snapshot()).execute();
    require_equal(tested.out, host.out, "the map of " + std::to_string(size));
    require_equal(tested.total, host.total, "the sum of " + std::to_string(size));
  }
}

void check_compiled() {
  check([](TaskGraph& graph, Arrays& tested, Arrays& host) {
    graph.task("scale", scale_elements, factor, tested.in, tested.out)
        .task("sum", sum_elements, tested.in, tested.total);
    scale_elements(factor, host.in, host.out);
    sum_elements(host.in, host.total);
  });
}

void check_file(const std::string& kernel, const std::string& file, const Grid& grid) {
  constexpr const char* entry = "gale_kernel_0";
  check([&](TaskGraph& graph, Arrays& tested, Arrays& host) {
    if (kernel == "scale_elements") {
      graph.prebuilt_task("scale", entry, file, grid, reads(tested.in), writes(tested.out), factor, tested.out.size());
      scale_elements(factor, host.in, host.out);
    } else if (kernel == "sum_elements") {
      graph.prebuilt_task("sum", entry, file, grid, reads(tested.in), updates(tested.total), tested.in.size());
      sum_elements(host.in, host.total);
    } else {
      throw std::invalid_argument("there is no kernel " + kernel);
    }
  });
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return check_compiled();
  check_file(arguments.at(0), arguments.at(1), Grid({std::stoll(arguments.at(2))}, {std::stoll(arguments.at(3))}));
}

}  // namespace
}  // namespace gale::test

int main(int argc, char** argv) {
  return gale::test::status_of([&] { gale::test::run({argv + 1, argv + argc}); });
}
