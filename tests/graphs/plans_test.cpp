// Plans: several graphs, several devices, and when they compile.

#include "../support/compare.hpp"
#include "kernels.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

namespace gale::test {
namespace {

using Plans = OnDevice;

TEST_F(Plans, UnrelatedGraphInBetween) {
  FloatArray state(size), unrelated(size), seen(size);
  ExecutionPlan advance = plan_for(TaskGraph("advance").task("t", increment, state).persist_on_device(state));
  ExecutionPlan between = plan_for(TaskGraph("between").task("t", increment, unrelated));
  ExecutionPlan read = plan_for(TaskGraph("read").consume_from_device(state).task("t", add_constant, state, seen, 0));
  for (float expected : {1.0f, 2.0f, 3.0f}) {
    for (ExecutionPlan* plan : {&advance, &between, &read}) plan->execute();
    EXPECT_TRUE(holds_only(seen, expected));
  }
}

TEST_F(Plans, TwoProducers) {
  FloatArray a = filled(size, 1.0f), b(size), c(size), d(size);
  ExecutionPlan plan(TaskGraph("g1").task("t", add_constant, a, b, 1).persist_on_device(a, b).snapshot(),
                     TaskGraph("g2").consume_from_device(b).task("t", add_constant, b, c, 1).snapshot(),
                     TaskGraph("g3").consume_from_device(a, c).task("t", add_arrays, a, c, d).snapshot());
  plan.with_device(tested_device()).execute();
  EXPECT_TRUE(holds_only(d, 4));
}

TEST_F(Plans, ArrayPassesBetweenDevices) {
  for (const Device& other : devices()) {
    FloatArray zeros(size), b(size);
    plan_for(TaskGraph("set").task("t", add_constant, zeros, b, 10)).execute();
    plan_for(TaskGraph("scale").task("t", multiply, b, 12)).with_device(other).execute();
    run(increment, b);
    EXPECT_TRUE(holds_only(b, 121)) << "through " << other.id();
  }
}

TEST_F(Plans, ChangeDeviceBetweenExecutions) {
  FloatArray a(size);
  ExecutionPlan plan = plan_for(TaskGraph("moving").task("t", increment, a));
  for (const Device& next : {tested_device(), device("cpu"), tested_device()}) plan.with_device(next).execute();
  EXPECT_TRUE(holds_only(a, 3));
}

TEST_F(Plans, MovedPlanGoesOn) {
  FloatArray a(size);
  ExecutionPlan first = plan_for(TaskGraph("moved").task("t", increment, a));
  first.execute();
  ExecutionPlan second = std::move(first);
  second.execute();
  EXPECT_TRUE(holds_only(a, 2));
}

// The disk cache may serve even a first execution, so only the absence of compilations can be asserted.
using Compilations = OnDevice;

TEST_F(Compilations, NoneForASecondExecutionOrPlan) {
  TaskGraph graph("twice");
  ExecutionPlan plan = plan_for(graph.task("t", increment, FloatArray(size)));
  plan.execute();
  for (const Profile& profile : {Profile(plan.execute().profile()), Profile(plan_for(graph).execute().profile())}) {
    EXPECT_EQ(profile.compilations, 0);
    EXPECT_EQ(profile.kernel_launches, 1);
  }
}

TEST_F(Compilations, NoneAfterPrecompileWhichRunsNothing) {
  const FloatArray a = filled(size + 1, 2.0f);
  ExecutionPlan plan = plan_for(TaskGraph("early").task("t", multiply, a, 3));
  plan.precompile();
  EXPECT_TRUE(holds_only(a, 2));
  EXPECT_EQ(plan.execute().profile().compilations, 0);
  EXPECT_TRUE(holds_only(a, 6));
}

TEST_F(Compilations, NoneWhenAReferenceChanges) {
  IntArray a(size);
  int count = 16;
  ExecutionPlan plan = plan_for(TaskGraph("reference").task("t", fill_first, a, std::ref(count), std::ref(count)));
  plan.execute();
  for (int next : {0, 1, 17, 1024, size - 1, size}) {
    count = next;
    EXPECT_EQ(plan.execute().profile().compilations, 0) << count;
    EXPECT_TRUE(holds_only(a.slice(0, count), count));
  }
}

TEST_F(Compilations, NoneForAnotherFloat) {
  FloatArray a = filled(size, 1.0f);
  run(multiply, a, 2.5f);
  EXPECT_EQ(run(multiply, a, 4.0f).profile().compilations, 0);
  EXPECT_TRUE(holds_only(a, 10));
}

TEST_F(Compilations, FewForManySizes) {
  constexpr int sizes = 40;
  IntArray a(size);
  std::int64_t compilations = 0;
  for (int count = 1; count <= sizes; ++count) {
    compilations += run(fill_first, a, count, -count).profile().compilations;
    EXPECT_TRUE(holds_only(a.slice(0, count), -count));
  }
  EXPECT_LE(compilations, sizes / 4);
}

using Devices = OnDevice;

TEST_F(Devices, AreFoundByTheirIds) {
  const auto found = devices();
  EXPECT_EQ(found.at(0), device(Backend::cpu));
  EXPECT_EQ(std::count(found.begin(), found.end(), tested_device()), 1);
  for (const Device& each : found) {
    EXPECT_EQ(device(each.id()), each);
    EXPECT_NE(each.name(), "");
    EXPECT_GT(each.memory_bytes(), 0);
    EXPECT_EQ(why_unavailable(each.backend()), "");
  }
}

TEST_F(Devices, UnknownOneIsAnErrorThatListsThoseFound) {
  for (const char* id : {"abacus", "cuda:99", "opencl:99", "cuda:-1", "opencl:no such name"}) {
    const std::string error = error_of([&] { device(id); });
    EXPECT_PRED_FORMAT2(testing::IsSubstring, id, error);
    for (const Device& each : devices()) EXPECT_PRED_FORMAT2(testing::IsSubstring, each.id(), error);
  }
  EXPECT_THROW(device(Backend::opencl, 99), Error);
}

}  // namespace
}  // namespace gale::test
