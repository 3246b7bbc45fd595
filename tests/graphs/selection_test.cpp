// Which graphs a plan runs, over which grids, and where.

#include "../support/compare.hpp"
#include "kernels.hpp"
#include "matchers.hpp"

#include <cstdio>
#include <functional>
#include <string>
#include <vector>

namespace gale::test {
namespace {

class Selection : public OnDevice {
 protected:
  void SetUp() override { plan.with_device(tested_device()); }

  std::vector<std::string> devices_of_an_execution() {
    const Profile profile = plan.with_profiler().execute().profile();
    std::vector<std::string> ids;
    for (const Profile::Event& event : profile.events)
      if (event.kind == Profile::Event::Kind::task) ids.push_back(event.device);
    return ids;
  }

  FloatArray a = FloatArray(size);
  ExecutionPlan plan{TaskGraph("first").task("add", increment, a).task("double", multiply, a, 2).snapshot(),
                     TaskGraph("second").task("add", increment, a).snapshot()};
};

TEST_F(Selection, OneGraphUntilAllAreAskedFor) {
  plan.with_graph(1).execute();
  plan.execute();
  EXPECT_TRUE(holds_only(a, 2));
  plan.with_graph(0).execute();
  EXPECT_TRUE(holds_only(a, 6));
  plan.with_all_graphs().execute();
  EXPECT_TRUE(holds_only(a, 15));
}

TEST_F(Selection, GraphOutOfRangeIsAnError) {
  for (int index : {-1, 2})
    EXPECT_THAT(error_of([&] { plan.with_graph(index); }), mentions("graph", std::to_string(index)));
  plan.execute();
  EXPECT_TRUE(holds_only(a, 3));
}

TEST_F(Selection, DevicePerTaskMixesWithTheCpu) {
  plan.with_device("first.double", device("cpu"));
  float expected = 0;
  for (int execution = 0; execution < 6; ++execution) {
    plan.execute();
    expected = (expected + 1) * 2 + 1;
  }
  EXPECT_TRUE(holds_only(a, expected));
  const std::string tested = tested_device().id();
  EXPECT_THAT(devices_of_an_execution(), testing::ElementsAre(tested, "cpu", tested));
}

TEST_F(Selection, TasksOwnDeviceOutlastsThePlans) {
  plan.with_device("second.add", tested_device()).with_device(device("cpu"));
  EXPECT_THAT(devices_of_an_execution(), testing::ElementsAre("cpu", "cpu", tested_device().id()));
  EXPECT_TRUE(holds_only(a, 3));
}

TEST_F(Selection, UnknownTaskIsAnErrorThatListsTheNames) {
  for (const char* name : {"first.triple", "second.double", "third.add", "add", ""}) {
    const auto lists_the_names = mentions(name, "first.add", "first.double", "second.add");
    EXPECT_THAT(error_of([&] { plan.with_device(name, device("cpu")); }), lists_the_names);
    EXPECT_THAT(error_of([&] { plan.with_grid(name, Grid({size})); }), lists_the_names);
  }
  plan.execute();
  EXPECT_TRUE(holds_only(a, 3));
}

TEST_F(Selection, GridForATaskWithoutOneIsAnError) {
  EXPECT_THAT(error_of([&] { plan.with_grid("first.double", Grid({size})); }), mentions("double"));
}

void store_group_size(KernelContext& ctx, IntArray& out) { out[ctx.global_id()] = static_cast<int>(ctx.local_size()); }

class Regrid : public OnDevice {
 protected:
  IntArray out = IntArray(8);
  ExecutionPlan plan = plan_for(TaskGraph("groups").task("store", Grid({8}, {2}), store_group_size, out));
};

TEST_F(Regrid, ReplacesTheGlobalAndLocalSizes) {
  plan.execute();
  plan.with_grid("groups.store", Grid({4}, {4})).execute();
  EXPECT_TRUE(holds(out, {4, 4, 4, 4, 2, 2, 2, 2}));
}

TEST_F(Regrid, FollowsAReference) {
  int items = 0;
  plan.with_grid("groups.store", Grid({std::ref(items)}, {1}));
  for (int next : {0, 3, 8}) {
    items = next;
    plan.execute();
    EXPECT_TRUE(holds_only(out.slice(0, items), 1));
    EXPECT_TRUE(holds_only(out.slice(items, out.size() - items), 0));
  }
}

TEST_F(Regrid, BadGridChangesNothing) {
  EXPECT_THAT(error_of([&] { plan.with_grid("groups.store", Grid({8}, {3})).execute(); }),
              mentions("groups", "store", "divide"));
  EXPECT_TRUE(holds_only(out, 0));
  plan.with_grid("groups.store", Grid({8}, {8})).execute();
  EXPECT_TRUE(holds_only(out, 8));
}

using FastestDevice = OnDevice;

TEST_F(FastestDevice, MeasuringLeavesTheDataAlone) {
  FloatArray a(size);
  std::vector<float> wrapped(size);
  run(increment, a);  // The newest value is on the device when measuring starts.
  TaskGraph graph("fastest");
  graph.task("whole", increment, a).task("part", increment, a.slice(0, 1)).task("wrapped", increment, wrapped);
  ExecutionPlan plan(graph.snapshot());
  plan.with_fastest_device();
  for (float executions : {1.0f, 2.0f}) {
    plan.execute();
    EXPECT_EQ(a.get(0), 1 + 2 * executions);
    EXPECT_TRUE(holds_only(a.slice(1, size - 1), 1 + executions));
    EXPECT_EQ(wrapped, std::vector(size, executions));
  }
}

void print_first(const IntArray& a) { std::printf("first %d\n", a[0]); }

TEST_F(FastestDevice, MeasuringPrintsNothing) {
  ExecutionPlan plan(TaskGraph("fastest").task("print", print_first, IntArray::of({42})).snapshot());
  testing::internal::CaptureStdout();
  const std::string error = error_of([&] { plan.with_fastest_device().execute(); });
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "first 42\n");
  EXPECT_EQ(error, "");
}

}  // namespace
}  // namespace gale::test
