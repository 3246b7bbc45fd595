// Arrays that live only inside an execution.

#include "../support/compare.hpp"
#include "kernels.hpp"
#include "matchers.hpp"

#include <functional>
#include <thread>
#include <utility>
#include <vector>

namespace gale::test {
namespace {

class Temporaries : public OnDevice {
 protected:
  /// Adds 1 to `out` if the temporary starts as zeros, and leaves the temporary dirty.
  void add_through(const FloatArray& temporary) {
    graph.task("dirty", increment, temporary).task("add", add_arrays, temporary, out, out);
  }

  TaskGraph graph{"scratch"};
  FloatArray out = FloatArray(size);
};

TEST_F(Temporaries, StartEachExecutionAsZerosAndNeverMove) {
  add_through(graph.temporary<float>(size));
  ExecutionPlan plan = plan_for(graph);
  plan.execute();
  for (int execution = 0; execution < 5; ++execution) {
    const Profile profile = plan.execute().profile();
    EXPECT_EQ(profile.bytes_to_device + profile.bytes_to_host, 0);
  }
  plan.free_device_memory().execute();
  EXPECT_TRUE(holds_only(out, 7));
}

TEST_F(Temporaries, ElementsThatNoTaskWritesAreZeros) {
  const FloatArray temporary = graph.temporary<float>(size);
  graph.task("part", increment, temporary.slice(3, 2))
      .task("copy", add_constant, temporary, out, 0)
      .task("dirty", increment, temporary);
  ExecutionPlan plan = plan_for(graph);
  for (int execution = 0; execution < 5; ++execution) {
    plan.execute();
    EXPECT_TRUE(holds(out, tabulated<float>(size, [](auto i) { return i == 3 || i == 4; }).to_vector()));
  }
}

TEST_F(Temporaries, PassBetweenDevices) {
  add_through(graph.temporary<float>(size));
  for (const char* task : {"scratch.dirty", "scratch.add"}) {
    ExecutionPlan plan = plan_for(graph);
    plan.with_device(task, device("cpu"));
    for (int execution = 0; execution < 4; ++execution) plan.execute();
  }
  EXPECT_TRUE(holds_only(out, 8));
}

TEST_F(Temporaries, HostAccessIsAnError) {
  FloatArray temporary = graph.temporary<float>(size);
  add_through(temporary);
  ExecutionPlan plan = plan_for(graph);
  const std::vector<std::function<void()>> accesses{[&] { temporary.get(0); },
                                                    [&] { temporary.set(0, 1); },
                                                    [&] { temporary[0] = 1; },
                                                    [&] { std::as_const(temporary).data(); },
                                                    [&] { temporary.fill(1); },
                                                    [&] { temporary.span(); },
                                                    [&] { temporary.slice(1, 2).to_vector(); }};
  for (float executions : {1.0f, 2.0f}) {
    for (const auto& access : accesses) EXPECT_THAT(error_of(access), mentions("temporary"));
    ExecutionResult result = plan.execute();
    EXPECT_THAT(error_of([&] { result.transfer_to_host(temporary); }), mentions("temporary"));
    EXPECT_TRUE(holds_only(out, executions));
  }
}

void sum_into_first(const FloatArray& in, FloatArray& total) {
  for (auto i : parallel(in.size())) total[0] += in[i];
}

TEST_F(Temporaries, SizeFollowsAReference) {
  int elements = 100;
  const FloatArray temporary = graph.temporary<float>(std::ref(elements));
  ExecutionPlan plan = plan_for(graph.task("ones", increment, temporary).task("count", sum_into_first, temporary, out));
  plan.execute();
  for (int next : {100, 1, 0, 100'003, 17, 17, 17, size}) {
    elements = next;
    out.clear();
    EXPECT_EQ(plan.execute().profile().compilations, 0) << elements;
    EXPECT_EQ(out.get(0), elements);
  }
  elements = -5;
  EXPECT_THAT(error_of([&] { plan.execute(); }), mentions("-5"));
}

TEST_F(Temporaries, PlansOfOneSnapshotRunOnDistinctThreads) {
  constexpr int executions = 50;
  add_through(graph.temporary<float>(size));
  const ImmutableTaskGraph snapshot = graph.snapshot();
  const std::vector<FloatArray> results{FloatArray(size), FloatArray(size), FloatArray(size)};
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (const FloatArray& result : results)
      threads.emplace_back([&] {
        ExecutionPlan plan(snapshot);
        plan.with_device(tested_device()).rebind(out, result);
        for (int execution = 0; execution < executions; ++execution) plan.execute();
      });
  }
  for (const FloatArray& result : results) EXPECT_TRUE(holds_only(result, executions));
}

}  // namespace
}  // namespace gale::test
