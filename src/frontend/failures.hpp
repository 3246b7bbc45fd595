#pragma once

#include <llvm/IR/Function.h>

namespace gale::frontend {

/// A failed check ends its block with `unreachable`, which would look like a way out of every loop around it. This
/// makes such a block continue where the check would have; the IR's Report stops the iteration instead. Needs a
/// function without switches.
void let_failures_fall_through(llvm::Function& function);

}  // namespace gale::frontend
