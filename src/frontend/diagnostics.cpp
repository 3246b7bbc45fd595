#include "frontend/diagnostics.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <fmt/core.h>

namespace gale::frontend {
namespace {

std::vector<const llvm::DILocation*> users_lines(const std::vector<llvm::DebugLoc>& chain) {
  std::vector<const llvm::DILocation*> lines;
  for (const llvm::DebugLoc& link : chain) {
    for (const llvm::DILocation* line = link.get(); line != nullptr; line = line->getInlinedAt()) {
      const llvm::StringRef file = line->getFilename();
      const bool is_library =
          file.contains("include/gale/") || file.contains("/include/c++/") || file.contains("usr/include/");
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
  // What LLVM's passes create may have no line. The nearest is that of what it is computed from, or of how it is
  // reached.
  llvm::SetVector<const llvm::Instruction*> nearby;
  nearby.insert(&at);
  for (std::size_t i = 0; i < nearby.size(); ++i) {
    const llvm::Instruction* next = nearby[i];
    if (!users_lines({next->getDebugLoc()}).empty()) throw Unsupported{{next->getDebugLoc()}, std::move(message)};
    for (const llvm::Value* operand : next->operands())
      if (const auto* source = llvm::dyn_cast<llvm::Instruction>(operand)) nearby.insert(source);
    if (next->getPrevNode() != nullptr)
      nearby.insert(next->getPrevNode());
    else
      for (const llvm::BasicBlock* before : llvm::predecessors(next->getParent()))
        nearby.insert(before->getTerminator());
  }
  throw Unsupported{{}, std::move(message)};
}

std::string describe(const std::vector<llvm::DebugLoc>& chain) {
  std::string text;
  for (const llvm::DILocation* line : users_lines(chain))
    text += fmt::format("{}{}:{}:{}", text.empty() ? "" : ", called from ", line->getFilename().str(), line->getLine(),
                        line->getColumn());
  return text;
}

}  // namespace gale::frontend
