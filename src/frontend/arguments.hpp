#pragma once

#include "ir/function.hpp"

#include <llvm/IR/Function.h>

#include <optional>

// What a kernel reads from its arguments. Gale does not model the calling convention: whatever is loaded at a constant
// offset from an argument, or from a pointer loaded so, is an input with a path.

namespace gale::frontend {

/// Where a pointer leads, if that is a fixed place among the arguments.
std::optional<ir::Path> path_of(const llvm::Value* pointer, const llvm::DataLayout& layout);

/// The size of what a pointer argument refers to, or 0 if it is not known.
std::int64_t referent_bytes(const llvm::Argument& argument);

/// Gives the kernel its own copy of each by-value argument that it modifies, such as handles that it swaps.
bool copy_modified_arguments(llvm::Function& function);

/// Moves the loads of inputs to the start, where they are invariant in every loop. A load through a choice of places
/// becomes a choice of inputs.
bool load_inputs_first(llvm::Function& function);

}  // namespace gale::frontend
