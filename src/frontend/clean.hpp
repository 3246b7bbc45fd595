#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>

#include <memory>

namespace gale::frontend {

/// A private copy of the functions that kernels reach, so that the user's own code is left as it is.
class Workshop {
 public:
  Workshop(const llvm::Module& module, const llvm::SetVector<const llvm::Function*>& functions);
  ~Workshop();

  /// The kernel as one function in loop-simplified, loop-closed SSA, with no switches, failures that fall through, and
  /// its inputs loaded at the start. The result is the same at every optimisation level. Throws Unsupported.
  llvm::Function& flatten(const llvm::Function& kernel);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gale::frontend
