#pragma once

#include <llvm/IR/Module.h>

#include <string>
#include <vector>

namespace gale::frontend {

/// A candidate with its IR, or with the reason why it has none.
struct Outcome {
  llvm::Function* kernel;
  std::string name;
  std::string text;
  bool is_lifted;
};

/// Adds the texts, a capture stub for each kernel, and a constructor that registers them (src/runtime/registry.hpp).
void embed(llvm::Module& module, const std::vector<Outcome>& outcomes);

}  // namespace gale::frontend
