// rebind() and swap() change which arrays a plan works on.

#include "../support/compare.hpp"
#include "kernels.hpp"

#include <cstdint>
#include <vector>

namespace gale::test {
namespace {

class Rebind : public OnDevice {
 protected:
  FloatArray in = filled(size, 1.0f), out = FloatArray(size);
  TaskGraph graph = TaskGraph("rebound").task("add", add_constant, in, out, 2);
};

TEST_F(Rebind, OldOutputKeepsItsNewestValue) {
  const FloatArray other_in = filled(size, 10.0f), other_out(size);
  ExecutionPlan plan = plan_for(graph);
  plan.execute();
  EXPECT_EQ(plan.rebind(in, other_in).rebind(out, other_out).execute().profile().compilations, 0);
  EXPECT_TRUE(holds_only(out, 3));
  EXPECT_TRUE(holds_only(other_out, 12));
}

TEST_F(Rebind, LeavesOtherPlansOfTheSnapshotAlone) {
  const ImmutableTaskGraph snapshot = graph.snapshot();
  const FloatArray other_out(size);
  ExecutionPlan(snapshot).with_device(tested_device()).rebind(out, other_out).execute();
  EXPECT_TRUE(holds_only(out, 0));
  ExecutionPlan(snapshot).with_device(tested_device()).execute();
  EXPECT_TRUE(holds_only(out, 3));
  EXPECT_TRUE(holds_only(other_out, 3));
}

TEST_F(Rebind, FurtherSizesCompileNothing) {
  ExecutionPlan plan = plan_for(graph);
  plan.execute();
  const auto compilations_for = [&](int elements) {
    const FloatArray next_in = filled(elements, static_cast<float>(elements)), next_out(elements);
    const Profile profile = plan.rebind(in, next_in).rebind(out, next_out).execute().profile();
    in = next_in;
    out = next_out;
    EXPECT_TRUE(holds_only(out, static_cast<float>(elements + 2)));
    return profile.compilations;
  };
  compilations_for(1000);
  for (int elements : {1, 17, 0, size + 1, 100'003, size, 1 << 20})
    EXPECT_EQ(compilations_for(elements), 0) << elements;
}

void store_size(const FloatArray& measured, LongArray& result) { result[0] = measured.size(); }

TEST_F(Rebind, ArrayWhoseSizeAloneIsRead) {
  LongArray result(1);
  ExecutionPlan plan = plan_for(TaskGraph("measure").task("size", store_size, in, result));
  for (int elements : {7, 0, 5000}) {
    const FloatArray next(elements);
    plan.rebind(in, next).execute();
    in = next;
    EXPECT_EQ(result.get(0), elements);
  }
}

TEST_F(Rebind, SlicesBecomeTheSameSlicesOfTheNewArray) {
  const FloatArray old_array(8), new_array = FloatArray::of({0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
  ExecutionPlan plan =
      plan_for(TaskGraph("sliced").task("add", add_constant, old_array.slice(1, 3), old_array.slice(5, 3), 100));
  plan.execute();
  plan.rebind(old_array, new_array).execute();
  EXPECT_TRUE(holds(old_array, {0, 0, 0, 0, 0, 100, 100, 100}));
  EXPECT_TRUE(holds(new_array, {0, 1, 2, 3, 4, 101, 102, 103, 8, 9}));
}

TEST_F(Rebind, NewArrayTooShortForASliceIsAnError) {
  const FloatArray backing(size);
  ExecutionPlan plan = plan_for(TaskGraph("sliced").task("increment", increment, out.slice(100, 100)));
  EXPECT_THROW(plan.rebind(out, backing.slice(0, 150)).execute(), Error);
  EXPECT_TRUE(holds_only(backing, 0));
}

TEST_F(Rebind, OntoASlice) {
  const FloatArray backing(size + 2);
  plan_for(graph).rebind(out, backing.slice(1, size)).execute();
  EXPECT_TRUE(
      holds(backing, tabulated<float>(size + 2, [](auto i) { return i == 0 || i > size ? 0 : 3; }).to_vector()));
}

void read_after_writing(const FloatArray& source, FloatArray& target) {
  for (auto i : parallel(target.size())) {
    target[i] = source[i] + 1;
    target[i] += source[i];
  }
}

TEST_F(Rebind, OntoAnInput) {
  FloatArray twin = FloatArray::copy_of(in);
  read_after_writing(twin, twin);
  ExecutionPlan plan = plan_for(TaskGraph("aliased").task("t", read_after_writing, in, out));
  plan.execute();
  plan.rebind(out, in).execute();
  EXPECT_TRUE(holds(in, twin.to_vector()));
  EXPECT_TRUE(holds_only(out, 3));
}

TEST_F(Rebind, DeclaredTransfersFollow) {
  FloatArray other(size);
  const float* const raw = other.data();
  plan_for(graph.transfer_to_host(Transfer::every_execution, out)).rebind(out, other).execute();
  EXPECT_EQ(std::vector(raw, raw + size), std::vector(size, 3.0f));
}

TEST_F(Rebind, ArrayThatThePlanDoesNotUseIsAnError) {
  const FloatArray other(size);
  ExecutionPlan plan = plan_for(graph);
  EXPECT_THROW(plan.rebind(FloatArray(size), other), Error);
  plan.rebind(out, other);
  EXPECT_THROW(plan.rebind(out, in), Error);
  plan.execute();
  EXPECT_TRUE(holds_only(other, 3));
  EXPECT_TRUE(holds_only(in, 1));
}

using Swap = Rebind;

TEST_F(Swap, PingPongCompilesAndMovesNothing) {
  constexpr int steps = 9;
  ExecutionPlan plan = plan_for(graph);
  plan.execute();
  for (int step = 1; step < steps; ++step) {
    const Profile profile = plan.swap(in, out).execute().profile();
    EXPECT_EQ(profile.compilations + profile.bytes_to_device + profile.bytes_to_host, 0) << profile.table();
  }
  EXPECT_TRUE(holds_only(out, 1 + 2 * steps));
  EXPECT_TRUE(holds_only(in, 1 + 2 * (steps - 1)));
}

TEST_F(Swap, ArraysOfDifferentSizesInEveryGraph) {
  const FloatArray small = filled(5, 1.0f);
  ExecutionPlan plan(TaskGraph("first").task("t", increment, in).snapshot(),
                     TaskGraph("second").task("t", multiply, small, 10).snapshot());
  plan.with_device(tested_device()).execute();
  plan.swap(in, small).execute();
  EXPECT_TRUE(holds_only(in, 20));
  EXPECT_TRUE(holds_only(small, 11));
}

}  // namespace
}  // namespace gale::test
