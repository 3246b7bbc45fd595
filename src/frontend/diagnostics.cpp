#include "frontend/diagnostics.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

#include <fmt/core.h>

namespace gale::frontend {
namespace {

std::vector<const llvm::DILocation*> users_lines(const std::vector<llvm::DebugLoc>& chain) {
  std::vector<const llvm::DILocation*> lines;
  for (const llvm::DebugLoc& link : chain) {
    for (const llvm::DILocation* line = link.get(); line != nullptr; line = line->getInlinedAt()) {
      const llvm::StringRef file = line->getFilename();
      const bool is_library = file.contains("include/gale/") || file.contains("/include/c++/") || file.contains("usr/include/");
      if (!is_library && line->getLine() != 0) lines.push_back(line);
    }
  }
  return lines;
}

}  // namespace

llvm::DebugLoc Unsupported::users_line() const {
  const std::vector<const llvm::DILocation*> lines = users_lines(chain);
  return lines.empty() ? llvm::DebugLoc() : llvm::DebugLoc(lines.front());
}

void reject(const llvm::Instruction& at, std::string message) {
  // What LLVM's passes create may have no line: a neighbour's is the best there is.
  const llvm::Instruction* located = &at;
  while (users_lines({located->getDebugLoc()}).empty() && located->getNextNode() != nullptr) located = located->getNextNode();
  throw Unsupported{{located->getDebugLoc()}, std::move(message)};
}

std::string describe(const std::vector<llvm::DebugLoc>& chain) {
  std::string text;
  for (const llvm::DILocation* line : users_lines(chain))
    text += fmt::format("{}{}:{}:{}", text.empty() ? "" : ", called from ", line->getFilename().str(), line->getLine(),
                        line->getColumn());
  return text;
}

}  // namespace gale::frontend
