#include "runtime/plan_memory.hpp"
#include "runtime/settings.hpp"
#include "runtime/task_run.hpp"

#include <gale/execution_plan.hpp>

#include <cstdio>
#include <deque>

namespace gale {

class runtime::Plan {
 public:
  explicit Plan(std::span<const std::shared_ptr<const Graph>> graphs) : memory_(graphs) {
    for (const auto& graph : graphs) {
      for (const auto& task : graph->tasks) {
        std::vector<Region> arrays;
        for (const Region& array : task->arrays()) arrays.push_back(memory_.resolve(array));
        tasks_.emplace_back(task, std::move(arrays));
      }
    }
  }

  Device* device = nullptr;
  passes::Options options;
  bool prints_kernels = read_settings().print_kernel;

  void prepare(Profile& profile) {
    if (device == nullptr) device = &default_device().implementation();
    for_each_task([&](TaskRun& task) {
      if (task.prepare(*device, options, profile) && prints_kernels)
        std::fputs(task.listing().c_str(), stdout);
    });
  }

  Profile execute() {
    Profile profile;
    prepare(profile);
    const std::scoped_lock held(memory_);
    for_each_task([](TaskRun& task) { task.reserve(); });
    try {
      memory_.before_execution(*device, is_first_, profile);
      for_each_task([&](TaskRun& task) { task.run(profile); });
    } catch (...) {
      // What the earlier tasks wrote stands, as it would on the host.
      conclude(profile);
      throw;
    }
    conclude(profile);
    is_first_ = false;
    return profile;
  }

 private:
  template <class Action>
  void for_each_task(Action action) {
    for (TaskRun& task : tasks_) naming_task(task.name(), [&] { action(task); });
  }

  void conclude(Profile& profile) {
    memory_.after_execution(is_first_, profile);
    device->finish();
  }

  PlanMemory memory_;
  std::deque<TaskRun> tasks_;
  bool is_first_ = true;
};

ExecutionPlan::ExecutionPlan(Graphs, std::initializer_list<ImmutableTaskGraph> graphs) {
  std::vector<std::shared_ptr<const runtime::Graph>> snapshots;
  for (const ImmutableTaskGraph& graph : graphs) snapshots.push_back(graph.implementation());
  plan_ = std::make_unique<runtime::Plan>(snapshots);
}

ExecutionPlan::ExecutionPlan(ExecutionPlan&&) noexcept = default;
ExecutionPlan& ExecutionPlan::operator=(ExecutionPlan&&) noexcept = default;
ExecutionPlan::~ExecutionPlan() = default;

ExecutionPlan& ExecutionPlan::with_device(Device device) {
  plan_->device = &device.implementation();
  return *this;
}

ExecutionPlan& ExecutionPlan::with_math(Math math) {
  plan_->options.math = math;
  return *this;
}

ExecutionPlan& ExecutionPlan::with_print_kernel(bool print) {
  plan_->prints_kernels = print;
  return *this;
}

ExecutionPlan& ExecutionPlan::with_schedule(int rank) {
  if (rank < 0) fail("a schedule's rank cannot be negative");
  plan_->options.schedule_rank = rank;
  return *this;
}

ExecutionPlan& ExecutionPlan::precompile() {
  Profile uncounted;
  plan_->prepare(uncounted);
  return *this;
}

ExecutionResult ExecutionPlan::execute() { return ExecutionResult(plan_->execute()); }

ExecutionResult& ExecutionResult::fetch(std::initializer_list<detail::AnyArray> arrays) {
  for (const detail::AnyArray& array : arrays) {
    const runtime::Region region = runtime::Region::of(array);
    if (region.range.empty()) continue;
    const std::scoped_lock held(region.storage().mutex());
    region.storage().require_intact(region.range);
    region.storage().make_current_on_host(region.range, profile_);
  }
  return *this;
}

}  // namespace gale
