#pragma once

#include "runtime/task.hpp"

namespace gale::runtime {

/// Reads a kernel's source or binary, and tells which it is. Throws gale::Error.
KernelFile read_kernel_file(const std::string& path, std::string entry);

/// A kernel from a file. Its arrays and its inputs' contents go by its arguments, each of which has one or the other.
class PrebuiltTask : public Task {
 public:
  PrebuiltTask(std::string name, const std::string& path, std::string entry, const Grid& grid,
               std::vector<detail::PrebuiltArgument> arguments);

  const KernelFile& file() const { return file_; }
  detail::PrebuiltArgument::Kind kind_of(std::size_t argument) const { return arguments_[argument].kind; }

  bool has_references() const override;
  void refresh(Inputs& inputs) const override;
  bool runs_on(const Device& device) const override { return device.description().backend == file_.backend(); }
  const std::string& code() const override { return file_.contents; }
  std::shared_ptr<const Task> with_grid(const Grid& grid) const override;
  std::unique_ptr<Run> start() const override;

 private:
  KernelFile file_;
  Grid grid_;
  std::vector<detail::PrebuiltArgument> arguments_;
};

}  // namespace gale::runtime
