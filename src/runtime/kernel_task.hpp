#pragma once

#include "runtime/registry.hpp"
#include "runtime/task.hpp"

#include <optional>

namespace gale::runtime {

/// A C++ kernel with what it read from its arguments when task() was called. Its arrays and its inputs' contents go by
/// the kernel's memory inputs, each of which has one or the other.
class KernelTask : public Task {
 public:
  KernelTask(std::string name, detail::Call call, const Grid* grid);

  VariantCache& kernel() const { return *kernel_.variants; }
  bool value_follows_reference(std::size_t value) const { return value_changes_[value]; }
  bool contents_follow_reference(std::size_t memory) const { return contents_change_[memory]; }

  bool has_references() const override { return call_.has_references || (grid_ && grid_->changes()); }
  void refresh(Inputs& inputs) const override { read(detail::Reading::current, inputs, nullptr); }
  bool runs_on(const Device&) const override { return true; }
  const std::string& code() const override { return kernel().text(); }
  std::shared_ptr<const Task> with_grid(const Grid& grid) const override;
  std::unique_ptr<Run> start() const override;

 private:
  /// Reads the inputs that are marked as changing, and leaves marked only those that do.
  void read_marked(std::vector<Region>* arrays);
  void read(detail::Reading reading, Inputs& inputs, std::vector<Region>* arrays) const;

  detail::Call call_;
  std::optional<Grid> grid_;
  RegisteredKernel kernel_;
  std::vector<bool> value_changes_, contents_change_;
};

}  // namespace gale::runtime
