#pragma once

#include "backends/cpu/jit.hpp"
#include "backends/cpu/machine.hpp"

#include <llvm/IR/Module.h>

#include <cstdint>

namespace gale::cpu {

/// Adds a KernelFunction with the kernel's name. Returns how much scratch memory each call needs.
std::int64_t translate(const passes::LoweredKernel& kernel, const Machine& machine, Math math, llvm::Module& module);

}  // namespace gale::cpu
