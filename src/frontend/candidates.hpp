#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>

#include <string>
#include <vector>

namespace gale::frontend {

/// A function that might be given to task(). Kernels need no annotation, so many host functions are candidates too.
struct Candidate {
  llvm::Function* function;
  bool is_task;  ///< This file gives it to task(), so what is wrong with it is a build error.
};

std::vector<Candidate> find_candidates(llvm::Module& module);

/// The kernel and all that it can call. Throws Unsupported for what the call graph alone rules out, which spares host
/// functions the cost of being inlined.
llvm::SetVector<const llvm::Function*> functions_reached(const llvm::Function& kernel);

/// What to tell the user about a call to a function that has no body here.
std::string explain_call(const llvm::Function& callee);

/// The machine argument that is a lambda's closure, or -1.
int closure_argument(const llvm::Function& kernel);

/// Kernels are limited to this many LLVM instructions, before optimisation, with all their calls inlined.
inline constexpr std::size_t largest_kernel = 500'000;
std::string explain_size_limit();

}  // namespace gale::frontend
