#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Instructions.h>

#include <optional>
#include <vector>

// What the lifter needs to know about the loops of a cleaned function.

namespace gale::frontend {

/// A phi that every iteration changes by the same amount.
struct Induction {
  const llvm::PHINode* phi;
  const llvm::Instruction* next;  ///< An add, a sub or an address computation; none for a parallel loop's count.
  const llvm::Value* amount;      ///< Of an add or a sub.
};

/// A loop that is left only at its header, after a number of iterations that is known when it starts.
struct CountedLoop {
  bool is_parallel = false;
  std::vector<Induction> inductions;
  const llvm::Value* bound = nullptr;
  // Of a sequential loop, which goes on while `tested predicate bound`:
  Induction counter{};
  const llvm::Value* tested = nullptr;  ///< The counter, possibly extended.
  llvm::CmpInst::Predicate predicate{};

  /// An unsigned counter that is tested with `!=` may pass through zero on its way.
  bool may_wrap() const {
    return predicate == llvm::CmpInst::ICMP_NE && tested->getType()->isIntegerTy() && !counter.next->hasNoSignedWrap();
  }
};

/// Moves what is invariant out of the header first. Throws Unsupported for a parallel loop with another way out.
std::optional<CountedLoop> as_counted(llvm::Loop& loop);

/// In a loop that is not counted, writes each pointer that goes in constant steps as its start plus a count, so that
/// its stride along other loops shows.
void count_pointer_steps(llvm::Loop& loop);

/// Makes the block branch on `a == b` instead of `!(a == b)`, which is how C++ writes the `!=` of iterators.
void drop_negation(llvm::BasicBlock& block);

/// Throws Unsupported for a parallel range that does not control a loop.
void check_parallel_markers(const llvm::Function& function, const llvm::LoopInfo& loops);

/// Maps the phis through which one accumulated value flows to the outermost of them, so that they can share a
/// variable, and the IR reads like the source: `if (c) sum += x`.
llvm::DenseMap<const llvm::PHINode*, const llvm::PHINode*> coalesce_phis(
    const llvm::LoopInfo& loops, const llvm::SmallPtrSetImpl<const llvm::PHINode*>& inductions);

}  // namespace gale::frontend
