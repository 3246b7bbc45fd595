#include "frontend/failures.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gale::frontend {
namespace {

/// Gives one predecessor its own copy of a block that has no successors.
llvm::BasicBlock* copy_for(llvm::BasicBlock& block, llvm::BasicBlock& predecessor) {
  llvm::ValueToValueMapTy copies;
  llvm::BasicBlock* copy = llvm::CloneBasicBlock(&block, copies, "", block.getParent());
  for (llvm::PHINode& phi : block.phis()) {
    auto* stale = llvm::cast<llvm::Instruction>(copies[&phi]);
    copies[&phi] = phi.getIncomingValueForBlock(&predecessor);
    stale->eraseFromParent();
  }
  llvm::remapInstructionsInBlocks({copy}, copies);
  predecessor.getTerminator()->replaceSuccessorWith(&block, copy);
  return copy;
}

}  // namespace

void let_failures_fall_through(llvm::Function& function) {
  std::vector<llvm::BasicBlock*> dead_ends;
  for (llvm::BasicBlock& block : function)
    if (llvm::isa<llvm::UnreachableInst>(block.getTerminator())) dead_ends.push_back(&block);
  while (!dead_ends.empty()) {
    llvm::BasicBlock& block = *dead_ends.back();
    dead_ends.pop_back();
    if (block.isEntryBlock()) {
      llvm::ReplaceInstWithInst(block.getTerminator(), llvm::ReturnInst::Create(function.getContext()));
      continue;
    }
    const llvm::SmallSetVector<llvm::BasicBlock*, 4> predecessors(llvm::pred_begin(&block), llvm::pred_end(&block));
    for (llvm::BasicBlock* predecessor : predecessors) {
      llvm::BasicBlock* copy = copy_for(block, *predecessor);
      const auto others = llvm::successors(predecessor);
      const auto other = llvm::find_if(others, [&](llvm::BasicBlock* next) { return next != copy; });
      if (other == others.end()) {
        llvm::ReplaceInstWithInst(predecessor->getTerminator(), llvm::BranchInst::Create(copy));
        llvm::MergeBlockIntoPredecessor(copy);
        dead_ends.push_back(predecessor);
        continue;
      }
      llvm::ReplaceInstWithInst(copy->getTerminator(), llvm::BranchInst::Create(*other));
      for (llvm::PHINode& phi : other->phis()) phi.addIncoming(phi.getIncomingValueForBlock(predecessor), copy);
    }
    llvm::DeleteDeadBlock(&block);
  }
}

}  // namespace gale::frontend
