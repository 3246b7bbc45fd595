// explain() says what the compiler did to each task, and what stopped it.

#include "../support/compare.hpp"
#include "kernels.hpp"
#include "matchers.hpp"

#include <string>

namespace gale::test {
namespace {

using Explain = OnDevice;

constexpr int elements = 1 << 20;

std::string place_of(int line) { return "explain_test.cpp:" + std::to_string(line); }

constexpr int first_loop_line = __LINE__ + 2;
void square_and_reverse(FloatArray& a, FloatArray& reversed) {
  for (auto i : parallel(a.size())) a[i] *= a[i];
  for (auto i : parallel(a.size())) reversed[i] = a[a.size() - 1 - i];
}

TEST_F(Explain, NamesEachTaskAndLoopAndRunsNothing) {
  const FloatArray a = filled(elements, 3.0f), reversed(elements);
  TaskGraph graph("explained");
  ExecutionPlan plan = plan_for(graph.task("mirror", square_and_reverse, a, reversed).task("add", increment, reversed));
  const auto is_complete = mentions("explained.mirror", place_of(first_loop_line), place_of(first_loop_line + 1),
                                    "explained.add", "kernels.hpp:");
  EXPECT_THAT(plan.explain(), is_complete);
  EXPECT_TRUE(holds_only(a, 3));
  plan.execute();
  EXPECT_THAT(plan.explain(), is_complete) << "once the kernels are cached";
  EXPECT_TRUE(holds_only(reversed, 10));
}

void count_keys(const IntArray& keys, IntArray& counts) {
  for (auto i : parallel(keys.size())) ++counts[keys[i]];
}

TEST_F(Explain, LargeScatterIsAtomic) {
  TaskGraph graph("scatter");
  EXPECT_THAT(plan_for(graph.task("count", count_keys, IntArray(elements), IntArray(1 << 22))).explain(),
              mentions("atomic"));
}

void add_up(const FloatArray& in, FloatArray& total) {
  for (auto i : parallel(in.size())) total[0] += in[i];
}

TEST_F(Explain, StrictMathStopsAFloatSum) {
  ExecutionPlan plan = plan_for(TaskGraph("sum").task("add", add_up, FloatArray(elements), FloatArray(1)));
  EXPECT_THAT(plan.explain(), testing::Not(mentions("Math::strict")));
  EXPECT_THAT(plan.with_math(Math::strict).explain(), mentions("Math::strict"));
}

}  // namespace
}  // namespace gale::test
