// A steady execute() allocates nothing. This file replaces operator new for the whole test program.

#include "../support/compare.hpp"
#include "kernels.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <new>

// The sanitizers bring an operator new of their own.
#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

namespace {

thread_local std::int64_t allocations = 0;

void* allocate(std::size_t bytes, std::size_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, alignof(std::max_align_t)), std::max<std::size_t>(bytes, 1)) != 0)
    throw std::bad_alloc();
  return memory;
}

}  // namespace

// The standard library's other forms call these.
void* operator new(std::size_t bytes) { return allocate(bytes, 1); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }

namespace gale::test {
namespace {

class SteadyExecution : public OnDevice {
 protected:
  static constexpr int executions = 20;

  void SetUp() override {
    if (tested_device().backend() == Backend::opencl) GTEST_SKIP() << "OpenCL drivers allocate for each launch";
  }

  /// Executes twice `executions` times, and counts in the second half.
  void expect_no_allocations(const std::function<void()>& before_each = [] {}) const {
    const std::int64_t before_planning = allocations;
    ExecutionPlan plan = plan_for(graph);
    EXPECT_GT(allocations, before_planning) << "the counter misses Gale's allocations";
    const auto allocations_of_a_round = [&] {
      const std::int64_t before = allocations;
      for (int execution = 0; execution < executions; ++execution) {
        before_each();
        plan.execute();
      }
      return allocations - before;
    };
    allocations_of_a_round();
    EXPECT_EQ(allocations_of_a_round(), 0);
  }

  TaskGraph graph{"a graph whose name is too long for a small string"};
  FloatArray a = FloatArray(size), b = FloatArray(size);
};

TEST_F(SteadyExecution, OfSeveralTasksAllocatesNothing) {
  const FloatArray temporary = graph.temporary<float>(size);
  graph.task("own", increment, a).task("ones", increment, temporary).task("add", add_arrays, temporary, a, b);
  expect_no_allocations();
  EXPECT_TRUE(holds_only(b, 2 * executions + 1));
}

TEST_F(SteadyExecution, WithAChangingReferenceAllocatesNothing) {
  float constant = 0;
  graph.task("add", add_constant, a, b, std::ref(constant));
  expect_no_allocations([&] { ++constant; });
  EXPECT_TRUE(holds_only(b, constant));
}

TEST_F(SteadyExecution, WithTransfersAllocatesNothing) {
  graph.transfer_to_device(Transfer::every_execution, a)
      .task("add", add_constant, a, b, 1)
      .transfer_to_host(Transfer::every_execution, b);
  expect_no_allocations([&] { a[0] = b.get(0); });
  EXPECT_EQ(b.get(0), 2 * executions);
}

}  // namespace
}  // namespace gale::test

#endif
