// Transfer modes decide when bytes move, and never what is computed.

#include "../support/compare.hpp"
#include "kernels.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>

namespace gale::test {
namespace {

using Declared = std::optional<Transfer>;

std::string name_of(Declared mode) {
  if (!mode) return "Undeclared";
  if (mode == Transfer::first_execution) return "First";
  return mode == Transfer::every_execution ? "Every" : "Demand";
}

class TransferModes : public OnDevice, public testing::WithParamInterface<std::tuple<Declared, Declared>> {};

TEST_P(TransferModes, GiveTheHostsResult) {
  const auto [to_device, to_host] = GetParam();
  FloatArray in = filled(size, 1.0f), total = filled(size, 10.0f);
  TaskGraph graph("modes");
  if (to_device) graph.transfer_to_device(*to_device, in, total);
  graph.task("add", add_arrays, in, total, total);
  if (to_host) graph.transfer_to_host(*to_host, total);
  ExecutionPlan plan = plan_for(graph);

  plan.execute();
  EXPECT_TRUE(holds_only(total, 11));
  plan.execute();
  plan.execute();
  EXPECT_TRUE(holds_only(total, 13));
  in.fill(100);
  plan.execute();
  total[5] = -100;
  plan.execute();
  EXPECT_TRUE(holds(total.slice(4, 3), {213, 0, 213}));
}

auto all_modes() {
  return testing::Values(Declared{}, Transfer::first_execution, Transfer::every_execution, Transfer::under_demand);
}

INSTANTIATE_TEST_SUITE_P(Each, TransferModes, testing::Combine(all_modes(), all_modes()), [](const auto& instance) {
  return name_of(std::get<0>(instance.param)) + "In" + name_of(std::get<1>(instance.param)) + "Out";
});

class Traffic : public OnDevice {
 protected:
  /// What moving the array costs: the CPU works on host memory in place.
  std::int64_t cost_of(const FloatArray& array) const {
    return tested_device().backend() == Backend::cpu ? 0 : array.size_bytes();
  }

  FloatArray in = filled(size, 1.0f), out = filled(size, -1.0f);
  TaskGraph graph = TaskGraph("traffic").task("add", add_constant, in, out, 2);
};

TEST_F(Traffic, OverwrittenOutputIsNotUploaded) {
  EXPECT_EQ(plan_for(graph).execute().profile().bytes_to_device, cost_of(in));
  EXPECT_TRUE(holds_only(out, 3));
}

TEST_F(Traffic, UntouchedInputIsUploadedOnce) {
  ExecutionPlan plan = plan_for(graph.transfer_to_device(Transfer::first_execution, in));
  plan.execute();
  EXPECT_EQ(plan.execute().profile().bytes_to_device, 0);
}

TEST_F(Traffic, HostReadsCauseNoUpload) {
  ExecutionPlan plan = plan_for(graph);
  plan.execute();
  EXPECT_EQ(in.get(0) + std::as_const(in)[1] + out.get(2), 5);
  EXPECT_EQ(plan.execute().profile().bytes_to_device, 0);
}

TEST_F(Traffic, HostWriteCausesOneUpload) {
  ExecutionPlan plan = plan_for(graph);
  plan.execute();
  in.fill(5);
  EXPECT_EQ(plan.execute().profile().bytes_to_device, cost_of(in));
  EXPECT_EQ(plan.execute().profile().bytes_to_device, 0);
}

TEST_F(Traffic, EveryExecutionMovesEachTime) {
  graph.transfer_to_device(Transfer::every_execution, in).transfer_to_host(Transfer::every_execution, out);
  ExecutionPlan plan = plan_for(graph);
  float* const raw = in.data();
  for (float value : {3.0f, 4.0f}) {
    raw[0] = value;
    const Profile profile = plan.execute().profile();
    EXPECT_EQ(profile.bytes_to_device, cost_of(in));
    EXPECT_EQ(profile.bytes_to_host, cost_of(out));
  }
}

TEST_F(Traffic, PersistedArrayPassesBetweenPlansOnTheDevice) {
  EXPECT_EQ(plan_for(graph.persist_on_device(out)).execute().profile().bytes_to_host, 0);
  TaskGraph consumer("consumer");
  consumer.consume_from_device(out).task("increment", increment, out);
  EXPECT_EQ(plan_for(consumer).execute().profile().bytes_to_device, 0);
  EXPECT_TRUE(holds_only(out, 4));
}

TEST_F(Traffic, ResultFetchesArraysAndSlicesOnDemand) {
  ExecutionPlan plan = plan_for(graph.transfer_to_host(Transfer::under_demand, out));
  const FloatArray part = out.slice(10, 20);
  plan.execute().transfer_to_host(part, in);
  EXPECT_TRUE(holds_only(part, 3));
  EXPECT_TRUE(holds_only(out, 3));
}

}  // namespace
}  // namespace gale::test
