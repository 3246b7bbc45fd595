// Checks that fail while a kernel runs.

#undef NDEBUG

#include "../support/compare.hpp"

#include <cassert>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>

namespace gale::test {
namespace {

constexpr int size = 1001;

class Failures : public AgainstHost {
 protected:
  template <class... Task>
  ExecutionPlan plan_of(const Task&... task) const {
    return plan_for(TaskGraph("doomed_graph").task("doomed_task", task...));
  }

  static void expect_failure(ExecutionPlan& plan, const char* cause) {
    const std::string error = error_of([&] { plan.execute(); });
    for (const char* part : {"doomed_graph", "doomed_task", cause})
      EXPECT_PRED_FORMAT2(testing::IsSubstring, part, error);
  }
};

void copy_positive(const IntArray& in, IntArray& out) {
  for (auto i : parallel(in.size())) {
    assert(in[i] != 99);
    assert(in[i] > 0);
    out[i] = in[i];
  }
}

TEST_F(Failures, AssertShowsItsCondition) {
  IntArray in = filled(size, 1);
  in[700] = -1;
  auto plan = plan_of(copy_positive, in, IntArray(size));
  expect_failure(plan, "in[i] > 0");
}

TEST_F(Failures, HalfWrittenArrayThrowsUntilOverwritten) {
  IntArray out(size);
  auto plan = plan_of(copy_positive, filled(size, 99), out);
  expect_failure(plan, "in[i] != 99");
  EXPECT_THROW(out.get(0), Error);
  out.fill(4);
  EXPECT_TRUE(holds_only(out, 4));
}

TEST_F(Failures, PlanRunsAgainOnceTheInputIsMended) {
  IntArray in(size), out(size);
  auto plan = plan_of(copy_positive, in, out);
  expect_failure(plan, "in[i] > 0");
  in.fill(3);
  out.clear();
  plan.execute();
  EXPECT_TRUE(holds_only(out, 3));
}

void assert_before_barrier(KernelContext& ctx, IntArray& a) {
  const int value = a[ctx.global_id() ^ 1];
  assert(value == 0);
  ctx.barrier();
  a[ctx.global_id()] = value + 1;
}

TEST_F(Failures, AssertInOneWorkItemDoesNotHangItsGroup) {
  IntArray a(128);
  a[70] = 1;
  auto plan = plan_of(Grid({128}, {64}), assert_before_barrier, a);
  expect_failure(plan, "value == 0");
}

void gather_checked(const IntArray& in, const LongArray& indices, IntArray& out) {
  for (auto i : parallel(indices.size())) out[i] = in.at(indices[i]);
}

TEST_F(Failures, AtOutOfRange) {
  // The last index would fault if the load ran regardless.
  for (std::int64_t outside : {std::int64_t{-1}, std::int64_t{size}, std::int64_t{1} << 44}) {
    LongArray indices(size);
    indices[500] = outside;
    auto plan = plan_of(gather_checked, IntArray(size), indices, IntArray(size));
    expect_failure(plan, "at()");
  }
}

void mark_every(IntArray& a, int step) {
  for (auto i : parallel(0, a.size(), step)) a[i] = 1;
}

void mark_every_loaded(IntArray& a, const IntArray& step) { mark_every(a, step[0]); }

TEST_F(Failures, ZeroStep) {
  const int zero = 0;
  ExecutionPlan plans[] = {plan_of(mark_every, IntArray(size), zero),
                           plan_of(mark_every, IntArray(size), std::ref(zero)),
                           plan_of(mark_every_loaded, IntArray(size), IntArray(1))};
  for (ExecutionPlan& plan : plans) expect_failure(plan, "step");
}

}  // namespace
}  // namespace gale::test
