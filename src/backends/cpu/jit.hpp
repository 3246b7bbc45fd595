#pragma once

#include "passes/pipeline.hpp"

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace gale::cpu {

/// Runs the groups from `first` up to `last`. `arguments` are the kernel's buffers, then its values.
using KernelFunction = void(const std::int64_t* arguments, std::int64_t first, std::int64_t last, void* scratch);

inline constexpr std::int64_t scratch_alignment = 64;

struct CompiledKernel {
  KernelFunction* function;
  std::int64_t scratch_bytes;
};

/// LLVM's optimiser, code generator and ORC linker. Any thread may use it. Code lives as long as it does.
class Jit {
 public:
  /// For the host; or, if `model` names one as LLVM does, for a processor whose features the host has.
  explicit Jit(const std::string& model);
  ~Jit();

  std::string processor() const;
  int vector_bits() const;
  int vector_registers() const;

  /// Its features and LLVM's version.
  std::string identity() const;

  /// An object file.
  std::string compile(std::span<const passes::LoweredKernel> kernels, Math math) const;
  std::vector<CompiledKernel> link(const std::string& object, std::span<const passes::KernelInterface> kernels);
  std::string assembly(std::span<const passes::LoweredKernel> kernels, Math math) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gale::cpu
