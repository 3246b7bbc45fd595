#pragma once

#include "runtime/interpreter.hpp"
#include "runtime/task.hpp"

#include <memory>
#include <optional>
#include <vector>

namespace gale::runtime {

/// A task within one plan: where its arrays are, and the code that fits it.
class TaskRun {
 public:
  /// `arrays` stand for the task's own.
  TaskRun(std::shared_ptr<const Task> task, std::vector<Region> arrays);

  const std::string& name() const { return task_->name(); }

  /// Reads what follows a std::ref, and finds or compiles the code. Returns whether that is other code than before.
  bool prepare(Device& device, const passes::Options& options, Profile& profile);
  std::string listing() const;

  // These need the locks of the arrays' storages.
  /// Allocates on the device, and changes no value.
  void reserve();
  void run(Profile& profile);

 private:
  void store_contents(std::size_t memory);
  void lay_out_buffers();
  bool is_used(std::size_t memory) const;

  std::shared_ptr<const Task> task_;
  Task::Inputs inputs_;
  std::vector<Region> regions_;
  /// Where each input's buffer starts in its storage: aligned, so perhaps a little before it.
  std::vector<std::int64_t> origins_;
  Situation situation_;
  const Variant* variant_ = nullptr;
  std::optional<Interpreter> interpreter_;
};

}  // namespace gale::runtime
