#pragma once

#include "runtime/plan_memory.hpp"

#include <array>
#include <memory>
#include <optional>
#include <vector>

namespace gale::runtime {

/// An execution plan, run by one thread at a time.
class Plan {
 public:
  struct Step {
    std::shared_ptr<const Task> task;
    std::size_t graph;
    std::vector<Region> arrays;
    Device* device = nullptr;
  };

  /// All that the user has said, and nothing that follows from it.
  struct Description {
    std::vector<Step> steps;
    std::vector<TransferRule> rules;
    std::vector<Resizable> resizable;
    std::size_t graphs = 0;
    std::optional<std::size_t> only_graph;
    Device* device = nullptr;
    std::array<passes::Options, 3> options;  ///< By back end.
    std::optional<std::int64_t> memory_limit;
    bool replays = true, is_profiling = false, prints_kernels = false, is_quiet = false;

    bool is_active(std::size_t graph) const { return !only_graph || only_graph == graph; }
    /// Visits every place where the plan names an array.
    void for_each_array(const std::function<void(Region&)>& visit);
  };

  explicit Plan(Description description);

  const Description& description() const { return description_; }
  /// For settings; tasks and arrays change through the calls below.
  Description& change();
  std::vector<Step*> steps_named(std::string_view name);
  void set_grid(std::string_view task, const Grid& grid);
  void rebind(const Region& from, const Region& to, bool both_ways);

  bool must_resize() const;
  void resize_temporaries();
  /// The inputs of the tasks that have std::ref values, as they are now.
  std::vector<Inputs> read_references() const;
  void use_references(std::vector<Inputs> inputs);
  void refresh_references();

  /// Leaves in the queue's profile what it compiled.
  void prepare();
  std::string explain();
  void free_device_memory();
  PlanMemory& memory() { return *memory_; }

  /// After prepare(), and with the memory's locks.
  Profile run();

 private:
  void bind();
  void choose_devices();
  void check_memory_limit() const;
  void conclude();
  template <class Action>
  void for_each_task(Action action);

  Description description_;
  std::vector<std::unique_ptr<Run>> runs_;
  std::vector<Device*> devices_;  ///< For each step; empty when they must be chosen again.
  std::vector<bool> has_run_;     ///< For each graph.
  std::vector<Occasion> occasions_;
  bool writes_trace_;
  bool is_prepared_ = false;  ///< Nothing has changed since prepare(), and no task has a std::ref.
  /// The last execution left all as it found it, so the same launches are right while nothing else happens.
  bool is_steady_ = false;
  std::optional<PlanMemory> memory_;
  Queue queue_;
};

}  // namespace gale::runtime
