// Usage: gale_test_repeated_task EXECUTIONS
// Executes each of three plans that often, without asking for the profiler: one that ends, one asynchronously, and one
// that is still alive at exit.

#include "program.hpp"

#include <string>

namespace gale::test {
namespace {

void increment(IntArray& a) {
  for (auto i : parallel(a.size())) ++a[i];
}

void run(int executions) {
  IntArray a(1000), expected(a.size());
  const auto plan_named = [&](const char* name) {
    return ExecutionPlan(TaskGraph(name).task("increment", increment, a).snapshot());
  };
  static ExecutionPlan lasting = plan_named("lasting");
  ExecutionPlan ended = plan_named("ended"), queued = plan_named("queued");
  for (int execution = 0; execution < executions; ++execution) {
    ended.execute();
    queued.execute_async();
    lasting.execute();
  }
  expected.fill(3 * executions);
  require_equal(a, expected, "the array");
}

}  // namespace
}  // namespace gale::test

int main(int argc, char** argv) {
  return gale::test::status_of([&] { gale::test::run(argc > 1 ? std::stoi(argv[1]) : 1); });
}
