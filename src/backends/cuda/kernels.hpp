#pragma once

#include "backends/cuda/context.hpp"

namespace gale::cuda {

class CudaExecutable : public runtime::Executable {
 public:
  CudaExecutable(Context& context, std::string binary, std::vector<passes::KernelInterface> interfaces);

  void launch(const runtime::LaunchArguments& arguments) const override;
  std::string binary() const override { return binary_; }

  /// Its parameters stay valid until this thread asks again.
  KernelNode node(const runtime::LaunchArguments& arguments) const;

 private:
  Context& context_;
  std::string binary_;
  runtime::Resource module_;
  std::vector<Handle> functions_;
};

std::unique_ptr<runtime::PrebuiltKernel> load_prebuilt(Context& context, const runtime::KernelFile& file,
                                                       int architecture, const passes::Options& options);

}  // namespace gale::cuda
