#pragma once

#include <llvm/IR/DebugLoc.h>
#include <llvm/IR/Instruction.h>

#include <string>
#include <vector>

namespace gale::frontend {

/// Why a function cannot be a kernel. Thrown within the front end, never through LLVM's own frames.
struct Unsupported {
  /// From the construct outwards through the calls that led to it.
  std::vector<llvm::DebugLoc> chain;
  std::string message;

  /// The innermost line that is the user's own.
  llvm::DebugLoc users_line() const;
};

[[noreturn]] void reject(const llvm::Instruction& at, std::string message);

/// "a.cpp:3:5, called from b.cpp:9:3", leaving out the lines of Gale's and the system's headers.
std::string describe(const std::vector<llvm::DebugLoc>& chain);

}  // namespace gale::frontend
