// Building graphs: arguments, snapshots and names.

#include "../support/compare.hpp"
#include "kernels.hpp"

#include <cstddef>
#include <functional>
#include <string>
#include <utility>

namespace gale::test {
namespace {

using Building = OnDevice;

TEST_F(Building, TasksRunInOrder) {
  FloatArray a(size);
  TaskGraph graph("order");
  graph.task("first", increment, a).task("second", multiply, a, 10).task("third", increment, a);
  EXPECT_GE(plan_for(graph).execute().profile().kernel_launches, 1);
  EXPECT_TRUE(holds_only(a, 11));
}

TEST_F(Building, EmptyGraphDoesNothing) {
  EXPECT_EQ(plan_for(TaskGraph("empty")).execute().profile().kernel_launches, 0);
}

TEST_F(Building, EmptyArrays) { EXPECT_NO_THROW(run(add_constant, FloatArray(), FloatArray(0), 1)); }

TEST_F(Building, SnapshotIgnoresLaterEdits) {
  FloatArray a(size);
  TaskGraph graph("snapshot");
  const ImmutableTaskGraph before = graph.task("increment", increment, a).snapshot();
  graph.task("multiply", multiply, a, 10);
  ExecutionPlan(before).with_device(tested_device()).execute();
  EXPECT_TRUE(holds_only(a, 1));
  plan_for(graph).execute();
  EXPECT_TRUE(holds_only(a, 20));
}

TEST_F(Building, CopyOfAGraphIsIndependent) {
  FloatArray a(size);
  TaskGraph original("copy");
  original.task("increment", increment, a);
  TaskGraph copy = original;
  copy.task("multiply", multiply, a, 10);
  plan_for(copy).execute();
  plan_for(original).execute();
  EXPECT_TRUE(holds_only(a, 11));
}

TEST_F(Building, DuplicateTaskIdIsAnError) {
  FloatArray a(size);
  const std::string error = error_of(
      [&] { plan_for(TaskGraph("pipeline").task("twin", increment, a).task("twin", increment, a)).execute(); });
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "pipeline", error);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "twin", error);
  EXPECT_TRUE(holds_only(a, 0));
}

TEST_F(Building, ValuesAreReadNowAndReferencesAtEachExecution) {
  FloatArray zeros(size), by_value(size), by_reference(size);
  float constant = 1;
  TaskGraph graph("values");
  graph.task("value", add_constant, zeros, by_value, constant)
      .task("reference", add_constant, zeros, by_reference, std::ref(constant));
  ExecutionPlan plan = plan_for(graph);
  for (float later : {2.0f, 3.0f}) {
    constant = later;
    plan.execute();
    EXPECT_TRUE(holds_only(by_value, 1));
    EXPECT_TRUE(holds_only(by_reference, later));
  }
}

TEST_F(Building, NoArguments) {
  FloatArray a(size);
  run([a]() mutable { increment(a); });
  EXPECT_TRUE(holds_only(a, 1));
}

template <std::size_t>
using Input = const FloatArray&;
template <std::size_t>
using Weight = float;

template <std::size_t... k>
void weighted_sum(FloatArray& out, double bias, Input<k>... in, Weight<k>... weight) {
  for (auto i : parallel(out.size())) out[i] = (static_cast<float>(bias) + ... + (weight * in[i]));
}

TEST_F(Building, TwentyFourArguments) {
  FloatArray expected(size), out(size);
  [&]<std::size_t... k>(std::index_sequence<k...>) {
    const auto kernel = &weighted_sum<k...>;
    kernel(expected, 0.5, filled(size, float{k + 1})..., float{1 << k}...);
    run(kernel, out, 0.5, filled(size, float{k + 1})..., float{1 << k}...);
  }(std::make_index_sequence<11>{});
  EXPECT_TRUE(holds(out, expected.to_vector()));
}

// Each of these names means something in OpenCL C or CUDA.

void kernel(FloatArray& global, float half) {
  for (auto local : parallel(global.size())) global[local] += half;
}

void half(FloatArray& constant, float float4) {
  for (auto threadIdx : parallel(constant.size())) constant[threadIdx] *= float4;
}

void local(FloatArray& kernel, float uint) {
  for (auto barrier : parallel(kernel.size())) kernel[barrier] -= uint;
}

void dot(FloatArray& restrict, float dot) {
  for (auto image2d_t : parallel(restrict.size())) restrict[image2d_t] /= dot;
}

TEST_F(Building, AnyNamesWork) {
  FloatArray a(size);
  TaskGraph graph("a \"graph\" */ %s");
  graph.task("\"quoted\"", kernel, a, 8)
      .task("*/ #error", half, a, 3)
      .task("two\nlines\\", local, a, 4)
      .task("größe %n", dot, a, 5);
  plan_for(graph).execute();
  EXPECT_TRUE(holds_only(a, 4));
}

}  // namespace
}  // namespace gale::test
