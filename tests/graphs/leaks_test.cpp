// Memory stays flat. Only the process's own memory is seen, which covers the CPU and OpenCL on the CPU.

#include "../support/compare.hpp"
#include "kernels.hpp"

#include <malloc.h>
#include <unistd.h>
#include <cstdint>
#include <fstream>

namespace gale::test {
namespace {

using Leaks = OnDevice;

std::int64_t resident_bytes() {
  std::int64_t mapped_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

std::int64_t heap_bytes() {
  const auto heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

/// How far `measure` grows per call of `action`, once caches and pools have filled.
template <class Action>
std::int64_t growth_per_call(std::int64_t (*measure)(), int calls, Action action) {
  for (int call = 0; call < calls / 10; ++call) action();
  const std::int64_t before = measure();
  for (int call = 0; call < calls; ++call) action();
  return (measure() - before) / calls;
}

TEST_F(Leaks, NoneFromPlansAndTheirArrays) {
  constexpr std::int64_t elements = 4 << 20, bytes = elements * sizeof(float);
  ASSERT_GT(resident_bytes(), 0);
  const std::int64_t growth = growth_per_call(resident_bytes, 50, [&] {
    FloatArray a(elements);
    run(increment, a);
    EXPECT_EQ(a.get(elements - 1), 1);
  });
  EXPECT_LT(growth, bytes / 2);  // AddressSanitizer's quarantine holds a third of all that was freed.
}

TEST_F(Leaks, NoneFromExecutions) {
  constexpr std::int64_t smallest_allocation = 32;
  FloatArray a(size);
  ExecutionPlan plan = plan_for(TaskGraph("repeat").task("increment", increment, a));
  float executions = 0;
  const std::int64_t growth = growth_per_call(heap_bytes, 10'000, [&] {
    plan.execute();
    ++executions;
  });
  EXPECT_LT(growth, smallest_allocation / 2);
  EXPECT_TRUE(holds_only(a, executions));
}

}  // namespace
}  // namespace gale::test
