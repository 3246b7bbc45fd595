#pragma once

#include "ir/function.hpp"

#include <llvm/IR/Function.h>

#include <string>

namespace gale::frontend {

/// Lifts a function that Workshop::flatten returned, and checks its parallel loops. Throws Unsupported.
ir::Function lift(llvm::Function& source, std::string name, int closure_argument);

}  // namespace gale::frontend
