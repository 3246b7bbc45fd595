#pragma once

#include "backends/cpu/jit.hpp"
#include "backends/cpu/machine.hpp"

#include <llvm/IR/Module.h>

#include <cstdint>

namespace gale::cpu {

/// A 64-bit constant: how much scratch memory each call needs.
inline std::string scratch_symbol(const std::string& kernel) { return kernel + "_scratch_bytes"; }

/// Adds a KernelFunction with the kernel's name, and its scratch_symbol().
void translate(const passes::LoweredKernel& kernel, const Machine& machine, Math math, llvm::Module& module);

}  // namespace gale::cpu
