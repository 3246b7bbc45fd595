// Flags for the vendors' compilers. The tests of prebuilt tasks show that they arrive.

#include "../support/compare.hpp"
#include "kernels.hpp"
#include "matchers.hpp"

namespace gale::test {
namespace {

class CompilerFlags : public OnDevice {
 protected:
  static constexpr const char* bad_flag = "--no-such-flag";

  FloatArray a = FloatArray(size);
  ExecutionPlan plan = plan_for(TaskGraph("flagged").task("increment", increment, a));
};

TEST_F(CompilerFlags, BadOneGivesTheVendorsLog) {
  const Backend backend = tested_device().backend();
  if (backend == Backend::cpu) GTEST_SKIP() << "the CPU takes no flags";
  plan.execute();
  EXPECT_THAT(
      error_of([&] { plan.with_compiler_flags(backend, bad_flag).execute(); }),
      testing::AllOf(mentions("flagged", "increment", "no-such-flag"), testing::Not(mentions("internal error"))));
  EXPECT_TRUE(holds_only(a, 1));
  plan.with_compiler_flags(backend, "").execute();
  EXPECT_TRUE(holds_only(a, 2));
}

TEST_F(CompilerFlags, ReachOnlyTheirBackEnd) {
  plan.with_compiler_flags(tested_device().backend() == Backend::cuda ? Backend::opencl : Backend::cuda, bad_flag);
  plan.execute();
  EXPECT_TRUE(holds_only(a, 1));
}

TEST_F(CompilerFlags, CpuTakesNone) {
  EXPECT_THAT(error_of([&] { plan.with_compiler_flags(Backend::cpu, "-O2"); }), testing::ContainsRegex("CPU|cpu"));
  plan.execute();
  EXPECT_TRUE(holds_only(a, 1));
}

}  // namespace
}  // namespace gale::test
