#pragma once

#include "runtime/registry.hpp"
#include "runtime/storage.hpp"

#include <gale/task_graph.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gale::runtime {

/// A kernel with the inputs that it had when task() was called. Immutable.
class Task {
 public:
  struct Inputs {
    std::vector<ir::Bits> values;
    std::vector<std::string> contents;  ///< For each memory input that is not an array.
  };

  Task(std::string name, detail::Call call, const Grid* grid);

  /// "graph.task"
  const std::string& name() const { return name_; }
  VariantCache& kernel() const { return *kernel_.variants; }
  const Inputs& inputs() const { return inputs_; }
  /// For each memory input; empty where it is not an array.
  const std::vector<Region>& arrays() const { return arrays_; }
  const std::vector<bool>& value_follows_reference() const { return value_changes_; }
  bool contents_follow_reference(std::size_t memory) const { return contents_change_[memory]; }
  bool has_references() const { return call_.has_references || (grid_ && grid_->changes()); }

  /// Reads again the inputs that follow a std::ref.
  void refresh(Inputs& inputs) const;

 private:
  void read(detail::Reading reading, Inputs& inputs, std::vector<Region>* arrays) const;

  std::string name_;
  detail::Call call_;
  std::optional<Grid> grid_;
  RegisteredKernel kernel_;
  Inputs inputs_;
  std::vector<Region> arrays_;
  std::vector<bool> value_changes_, contents_change_;
};

struct TransferRule {
  bool to_device;
  Transfer mode;
  Region region;
};

struct Graph {
  std::string name;
  std::vector<std::shared_ptr<const Task>> tasks;
  std::vector<TransferRule> transfers;
};

/// Runs `action`, and adds to an Error that it throws the graph and the task.
template <class Action>
decltype(auto) naming_task(const std::string& name, Action&& action) {
  try {
    return action();
  } catch (const InternalError& error) {
    throw InternalError("task '" + name + "': " + error.what());
  } catch (const Error& error) {
    throw Error("task '" + name + "': " + error.what());
  }
}

}  // namespace gale::runtime
