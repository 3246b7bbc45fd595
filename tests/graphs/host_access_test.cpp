// The host sees the newest value of every array, however it looks.

#include "../support/compare.hpp"
#include "kernels.hpp"

#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace gale::test {
namespace {

class HostAccess : public OnDevice {
 protected:
  ExecutionPlan incrementing(const FloatArray& array) const {
    return plan_for(TaskGraph("host").task("increment", increment, array));
  }

  FloatArray a{size};
};

TEST_F(HostAccess, EveryWayOfReadingFetches) {
  const std::pair<const char*, float (*)(FloatArray&)> readers[] = {
      {"get", [](FloatArray& array) { return array.get(9); }},
      {"[]", [](FloatArray& array) { return array[9]; }},
      {"const []", [](FloatArray& array) { return std::as_const(array)[9]; }},
      {"at", [](FloatArray& array) { return array.at(9); }},
      {"data", [](FloatArray& array) { return array.data()[9]; }},
      {"end", [](FloatArray& array) { return *(array.end() - 1); }},
      {"span", [](FloatArray& array) { return array.span()[9]; }},
      {"to_vector", [](FloatArray& array) { return array.to_vector()[9]; }},
      {"slice", [](FloatArray& array) { return array.slice(8, 2).get(1); }},
      {"copy_of", [](FloatArray& array) { return FloatArray::copy_of(array).get(9); }},
      {"concat", [](FloatArray& array) { return FloatArray::concat(array, array).get(size); }},
  };
  ExecutionPlan plan = incrementing(a);
  float executions = 0;
  for (const auto& [name, read] : readers) {
    plan.execute();
    EXPECT_EQ(read(a), ++executions) << name;
  }
}

TEST_F(HostAccess, EveryWayOfWritingIsSentAndKeepsTheRest) {
  const std::pair<const char*, void (*)(FloatArray&)> writers[] = {
      {"set", [](FloatArray& array) { array.set(9, -5); }},
      {"[]", [](FloatArray& array) { array[9] = -5; }},
      {"at", [](FloatArray& array) { array.at(9) = -5; }},
      {"begin", [](FloatArray& array) { array.begin()[9] = -5; }},
      {"span", [](FloatArray& array) { array.span()[9] = -5; }},
      {"another handle", [](FloatArray& array) { FloatArray(array).set(9, -5); }},
      {"fill of a slice", [](FloatArray& array) { array.slice(9, 1).fill(-5); }},
  };
  ExecutionPlan plan = incrementing(a);
  for (const auto& [name, write] : writers) {
    a.clear();
    plan.execute();
    write(a);
    plan.execute();
    EXPECT_TRUE(holds(a.slice(8, 3), {2, -4, 2})) << name;
  }
}

TEST_F(HostAccess, KeptSpanStaysCoherent) {
  ExecutionPlan plan = incrementing(a);
  const auto view = a.span();
  plan.execute();
  EXPECT_EQ(view[0], 1);
  view[0] = 5;
  plan.execute();
  EXPECT_EQ(view[0], 6);
  EXPECT_EQ(view[1], 2);
}

TEST_F(HostAccess, KeptConstantSpanOfASliceStaysCoherent) {
  const FloatArray part = a.slice(100, 3);
  const Span<const float> view = part.span();
  incrementing(a).execute();
  EXPECT_EQ(view[2], 1);
}

TEST_F(HostAccess, RawPointerLastsWhenDeclaredEveryExecution) {
  TaskGraph graph("raw");
  graph.transfer_to_device(Transfer::every_execution, a)
      .task("increment", increment, a)
      .transfer_to_host(Transfer::every_execution, a);
  ExecutionPlan plan = plan_for(graph);
  float* const raw = a.data();
  for (float value : {10.0f, 20.0f, 30.0f}) {
    raw[3] = value;
    plan.execute();
    EXPECT_EQ(raw[3], value + 1);
  }
}

TEST_F(HostAccess, WrappedMemoryMovesOnEveryExecution) {
  std::vector<float> in(size, 1), middle(size), out(size);
  TaskGraph graph("wrapped");
  graph.task("vector", add_constant, std::as_const(in), middle, 10)
      .task("span", add_constant, std::span(middle), FloatArray::wrap(out), 100);
  ExecutionPlan plan = plan_for(graph);
  plan.execute();
  EXPECT_EQ(out, std::vector<float>(size, 111));
  in[7] = 2;
  plan.execute();
  EXPECT_EQ(middle[7], 12);
  EXPECT_EQ(out[7], 112);
}

TEST_F(HostAccess, ResultOutlivesItsPlan) {
  incrementing(a).execute();
  EXPECT_TRUE(holds_only(a, 1));
}

TEST_F(HostAccess, PlanKeepsItsArraysAlive) {
  ExecutionPlan plan = plan_for(TaskGraph("alive").task("add", add_constant, filled(size, 4.0f), a, 1));
  plan.execute();
  EXPECT_TRUE(holds_only(a, 5));
}

TEST_F(HostAccess, OverlappingUnalignedSlicesSeeOneValue) {
  auto whole = FloatArray::of({0, 0, 0, 0, 0, 0, 0, 9});
  TaskGraph graph("slices");
  graph.task("left", increment, whole.slice(1, 4)).task("right", increment, whole.slice(3, 4));
  ExecutionPlan plan = plan_for(graph);
  plan.execute();
  whole[0] = 7;
  plan.execute();
  EXPECT_TRUE(holds(whole, {7, 2, 2, 4, 4, 2, 2, 9}));
}

TEST_F(HostAccess, ElementsThatAKernelSkipsKeepTheirValue) {
  IntArray marks = filled(4, 7);
  int count = 3;
  ExecutionPlan plan = plan_for(TaskGraph("partial").task("fill", fill_first, marks, std::ref(count), std::ref(count)));
  plan.execute();
  count = 1;
  plan.execute();
  EXPECT_TRUE(holds(marks, {1, 3, 3, 7}));
}

}  // namespace
}  // namespace gale::test
