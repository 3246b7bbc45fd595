#include "frontend/loops.hpp"

#include "frontend/diagnostics.hpp"
#include "frontend/markers.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include <array>

namespace gale::frontend {
namespace {

constexpr const char* leaves_parallel_loop =
    "'break' or 'return' cannot leave a parallel loop, whose iterations run at once: use 'continue', or a plain loop";

const llvm::Value* header_condition(const llvm::Loop& loop) {
  const auto* branch = llvm::dyn_cast<llvm::BranchInst>(loop.getHeader()->getTerminator());
  return branch != nullptr && branch->isConditional() ? branch->getCondition() : nullptr;
}

bool is_parallel(const llvm::Loop& loop) {
  return header_condition(loop) != nullptr && marker_of(*header_condition(loop)) == Marker::parallel;
}

bool may_write(const llvm::Loop& loop, const llvm::LoadInst& load) {
  const bool reads_local = marker_of(*llvm::getUnderlyingObject(load.getPointerOperand())) != Marker::elements;
  return llvm::any_of(loop.blocks(), [&](const llvm::BasicBlock* block) {
    return llvm::any_of(*block, [&](const llvm::Instruction& instruction) {
      if (!instruction.mayWriteToMemory() || instruction.isLifetimeStartOrEnd() ||
          marker_of(instruction) == Marker::parallel)
        return false;
      const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
      return reads_local || store == nullptr ||
             !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(store->getPointerOperand()));
    });
  });
}

/// The header always runs, so even a load or a division may move out of it.
void hoist_from_header(llvm::Loop& loop) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(*loop.getHeader())) {
    if (instruction.mayHaveSideEffects()) return;
    if (llvm::isa<llvm::PHINode>(instruction) || instruction.isTerminator() ||
        !loop.hasLoopInvariantOperands(&instruction))
      continue;
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load != nullptr ? !may_write(loop, *load) : !instruction.mayReadFromMemory())
      instruction.moveBefore(loop.getLoopPreheader()->getTerminator()->getIterator());
  }
}

/// The bytes by which an address computation moves, if that is a constant.
std::optional<std::int64_t> constant_step(const llvm::GetElementPtrInst& step) {
  llvm::APInt bytes(64, 0);
  return step.accumulateConstantOffset(step.getDataLayout(), bytes) ? std::optional(bytes.getSExtValue())
                                                                    : std::nullopt;
}

/// The bytes by which each iteration moves a pointer, if that is a constant.
std::optional<std::int64_t> pointer_step(const llvm::PHINode& phi, const llvm::Loop& loop) {
  const auto* next = llvm::dyn_cast<llvm::GetElementPtrInst>(phi.getIncomingValueForBlock(loop.getLoopLatch()));
  return next != nullptr && next->getPointerOperand() == &phi ? constant_step(*next) : std::nullopt;
}

/// Turns the test `++p != end` into `p != end - 1`, for a pointer or an integer.
void test_before_step(llvm::Loop& loop) {
  using namespace llvm::PatternMatch;  // NOLINT(google-build-using-namespace): its matchers nest
  const auto* test = llvm::dyn_cast_or_null<llvm::ICmpInst>(header_condition(loop));
  if (test == nullptr || !test->isEquality()) return;
  for (llvm::PHINode& phi : loop.getHeader()->phis()) {
    llvm::Value *next = phi.getIncomingValueForBlock(loop.getLoopLatch()), *bound = nullptr;
    llvm::CmpPredicate predicate;
    if (!match(test, m_c_ICmp(predicate, m_Specific(next), m_Value(bound))) || !loop.isLoopInvariant(bound)) continue;
    llvm::IRBuilder<> out(loop.getLoopPreheader()->getTerminator());
    if (llvm::ConstantInt* amount = nullptr; match(next, m_Add(m_Specific(&phi), m_ConstantInt(amount))))
      bound = out.CreateSub(bound, amount);
    else if (const std::optional<std::int64_t> bytes = pointer_step(phi, loop))
      bound = out.CreatePtrAdd(bound, llvm::ConstantInt::getSigned(out.getInt64Ty(), -*bytes));
    else
      continue;
    auto* branch = llvm::cast<llvm::BranchInst>(loop.getHeader()->getTerminator());
    out.SetInsertPoint(branch);
    return branch->setCondition(out.CreateICmp(predicate, &phi, bound));
  }
}

/// Turns the test `n - j >= 0` into `n >= j`.
void compare_directly(llvm::Loop& loop) {
  using namespace llvm::PatternMatch;  // NOLINT(google-build-using-namespace): its matchers nest
  for (llvm::Instruction& test : *loop.getHeader()) {
    llvm::CmpPredicate predicate;
    llvm::Value *left = nullptr, *right = nullptr;
    if (!match(&test, m_ICmp(predicate, m_NSWSub(m_Value(left), m_Value(right)), m_Zero())) ||
        !llvm::CmpInst::isSigned(predicate))
      continue;
    test.setOperand(0, left);
    test.setOperand(1, right);
  }
}

/// Turns the test `j < m && j <= n` into one against the nearer bound.
void merge_bounds(llvm::Loop& loop) {
  using namespace llvm::PatternMatch;  // NOLINT(google-build-using-namespace): its matchers nest
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(loop.getHeader()->getTerminator());
  std::array<llvm::CmpPredicate, 2> predicates;
  std::array<llvm::Value*, 2> bounds{};
  llvm::Value* counter = nullptr;
  const auto tests = [&](const llvm::PHINode& phi) {
    const auto test = [&](std::size_t i) { return m_c_ICmp(predicates[i], m_Specific(&phi), m_Value(bounds[i])); };
    return match(branch->getCondition(), m_LogicalAnd(test(0), test(1)));
  };
  if (header_condition(loop) == nullptr) return;
  for (llvm::PHINode& phi : loop.getHeader()->phis())
    if (counter == nullptr && phi.getType()->isIntegerTy() && tests(phi)) counter = &phi;
  const llvm::CmpInst::Predicate less = llvm::CmpInst::getStrictPredicate(predicates[0]);
  if (counter == nullptr || !llvm::ICmpInst::isLT(less) || less != llvm::CmpInst::getStrictPredicate(predicates[1]) ||
      !llvm::all_of(bounds, [&](const llvm::Value* bound) { return loop.isLoopInvariant(bound); }))
    return;

  llvm::IRBuilder<> out(loop.getLoopPreheader()->getTerminator());
  const auto least = [&](llvm::Value* a, llvm::Value* b) { return out.CreateSelect(out.CreateICmp(less, b, a), b, a); };
  const unsigned bits = counter->getType()->getIntegerBitWidth();
  const llvm::APInt most =
      llvm::CmpInst::isSigned(less) ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits);
  const bool is_mixed = (predicates[0] == less) != (predicates[1] == less);
  for (std::size_t i = 0; i < bounds.size(); ++i)
    if (is_mixed && predicates[i] != less)
      bounds[i] = out.CreateAdd(least(bounds[i], out.getInt(most - 1)), out.getIntN(bits, 1));
  llvm::Value* bound = least(bounds[0], bounds[1]);
  out.SetInsertPoint(branch);
  branch->setCondition(out.CreateICmp(
      predicates[0] == less || is_mixed ? less : llvm::CmpInst::getNonStrictPredicate(less), counter, bound));
}

/// Turns the test `j + c < n` into `j < n - c`, where the sum cannot wrap.
void isolate_counter(llvm::Loop& loop) {
  using namespace llvm::PatternMatch;  // NOLINT(google-build-using-namespace): its matchers nest
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(loop.getHeader()->getTerminator());
  llvm::CmpPredicate predicate;
  llvm::Value *tested = nullptr, *bound = nullptr, *counter = nullptr;
  llvm::Instruction* sum = nullptr;
  const llvm::APInt* ahead = nullptr;
  if (header_condition(loop) == nullptr || !loop.contains(branch->getSuccessor(0)) ||
      !match(branch->getCondition(), m_ICmp(predicate, m_Value(tested), m_Value(bound))) ||
      !match(tested, m_SExtOrSelf(m_CombineAnd(m_Instruction(sum), m_Add(m_Value(counter), m_APInt(ahead))))) ||
      !loop.isLoopInvariant(bound) || !ahead->isStrictlyPositive())
    return;
  const auto* phi = llvm::dyn_cast<llvm::PHINode>(counter);
  if (phi == nullptr || phi->getParent() != loop.getHeader()) return;
  const bool is_signed =
      sum->hasNoSignedWrap() && (predicate == llvm::CmpInst::ICMP_SLT || predicate == llvm::CmpInst::ICMP_SLE);
  const bool counts_from_zero =
      predicate == llvm::CmpInst::ICMP_ULT && tested == sum &&
      match(phi->getIncomingValueForBlock(loop.getLoopPreheader()), m_Zero()) &&
      match(phi->getIncomingValueForBlock(loop.getLoopLatch()), m_Add(m_Specific(phi), m_One()));
  if (!is_signed && !counts_from_zero) return;

  llvm::IRBuilder<> out(loop.getLoopPreheader()->getTerminator());
  const unsigned bits = bound->getType()->getIntegerBitWidth();
  const llvm::APInt shift = ahead->sext(bits) - (predicate == llvm::CmpInst::ICMP_SLE ? 1 : 0);
  const llvm::CmpInst::Predicate less = llvm::CmpInst::getStrictPredicate(predicate);
  llvm::Value* least = out.getInt(is_signed ? llvm::APInt::getSignedMinValue(bits) + shift : shift);
  bound = out.CreateSub(out.CreateSelect(out.CreateICmp(less, bound, least), least, bound), out.getInt(shift));
  out.SetInsertPoint(branch);
  branch->setCondition(out.CreateICmp(less, out.CreateSExt(counter, bound->getType()), bound));
}

std::optional<Induction> as_induction(const llvm::PHINode& phi, llvm::Loop& loop) {
  // The step may be shared with an inner loop that computes the same, and then comes out of it through a phi.
  const llvm::Value* stepped = phi.getIncomingValueForBlock(loop.getLoopLatch());
  while (stepped != &phi && llvm::isa<llvm::PHINode>(stepped) &&
         llvm::cast<llvm::PHINode>(stepped)->getNumIncomingValues() == 1)
    stepped = llvm::cast<llvm::PHINode>(stepped)->getIncomingValue(0);
  const auto* next = llvm::dyn_cast<llvm::Instruction>(stepped);
  if (next == nullptr) return std::nullopt;
  const bool is_integer = llvm::isa<llvm::AddOperator, llvm::SubOperator>(next) &&
                          (phi.getType()->isIntegerTy(32) || phi.getType()->isIntegerTy(64));
  if (!is_integer && !llvm::isa<llvm::GetElementPtrInst>(next)) return std::nullopt;
  const unsigned own = next->isCommutative() && next->getOperand(1) == &phi ? 1 : 0;
  bool moved = false;
  const auto fits = [&](const llvm::Use& operand) {
    return operand.getOperandNo() == own ? operand.get() == &phi : loop.makeLoopInvariant(operand.get(), moved);
  };
  return llvm::all_of(next->operands(), fits)
             ? std::optional(Induction{&phi, next, is_integer ? next->getOperand(1 - own) : nullptr})
             : std::nullopt;
}

/// Whether an unsigned counter cannot step over its bound and wrap, or would then never end.
bool cannot_miss(const CountedLoop& loop, const llvm::Value* start, std::int64_t step) {
  const llvm::APInt stride(loop.counter.phi->getType()->getIntegerBitWidth(), static_cast<std::uint64_t>(step), true);
  if (stride.abs().isPowerOf2()) return true;  // Each lap has the same values.
  if (loop.tested != loop.counter.phi) return false;
  const llvm::ConstantRange bounds = llvm::computeConstantRange(loop.bound, false);
  if (step < 0) return bounds.getUnsignedMin().uge(-stride);
  const bool would_take_years =
      stride.getBitWidth() == 64 && step < 256 && llvm::computeConstantRange(start, false).getActiveBits() <= 32;
  return would_take_years || bounds.getUnsignedMax().ult(-stride);
}

/// Whether the counter is certain to reach the bound without wrapping, or the program is undefined, as an endless loop
/// is. Only a test for inequality may wrap.
bool reaches_bound(const CountedLoop& loop, const llvm::Value* start) {
  const llvm::Instruction* next = loop.counter.next;
  if (const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(next)) {
    const std::optional<std::int64_t> bytes = constant_step(*address);
    if (llvm::ICmpInst::isLT(loop.predicate) || llvm::ICmpInst::isLE(loop.predicate)) return !bytes || *bytes > 0;
    return bytes &&
           (loop.predicate == llvm::CmpInst::ICMP_NE || (loop.predicate != llvm::CmpInst::ICMP_EQ && *bytes < 0));
  }
  const auto* amount = llvm::dyn_cast<llvm::ConstantInt>(loop.counter.amount);
  const bool subtracts = llvm::isa<llvm::SubOperator>(next);
  const std::int64_t step = amount == nullptr || amount->isMinValue(true) ? 0
                            : subtracts                                   ? -amount->getSExtValue()
                                                                          : amount->getSExtValue();
  const bool is_plain = loop.tested == loop.counter.phi;
  const bool is_signed = next->hasNoSignedWrap() && !llvm::isa<llvm::ZExtInst>(loop.tested);
  switch (loop.predicate) {
    case llvm::CmpInst::ICMP_SLT:
    case llvm::CmpInst::ICMP_SLE:
      return is_signed ? step > 0 || (amount == nullptr && !subtracts)
                       : step == 1 && llvm::isa<llvm::ZExtInst>(loop.tested);
    case llvm::CmpInst::ICMP_SGT:
    case llvm::CmpInst::ICMP_SGE: return is_signed && step < 0;
    case llvm::CmpInst::ICMP_ULT:
    case llvm::CmpInst::ICMP_ULE:
      return step > 0 && (llvm::isa<llvm::SExtInst>(loop.tested) ? is_signed : cannot_miss(loop, start, step));
    case llvm::CmpInst::ICMP_UGT:
    case llvm::CmpInst::ICMP_UGE: return step < 0 && is_plain && cannot_miss(loop, start, step);
    case llvm::CmpInst::ICMP_NE: return is_plain && (step == 1 || step == -1);
    default: return false;
  }
}

/// The phis within `loop` that the value of `root` flows through, forwards or backwards.
llvm::SmallPtrSet<const llvm::Instruction*, 16> flow_of(const llvm::PHINode& root, const llvm::Loop& loop,
                                                        bool forwards) {
  llvm::SmallPtrSet<const llvm::Instruction*, 16> reached{&root};
  std::vector<const llvm::Instruction*> pending{&root};
  const auto follow = [&](const llvm::Use& use) {
    const auto* next = llvm::dyn_cast<llvm::Instruction>(forwards ? use.getUser() : use.get());
    const llvm::User* user = use.getUser();
    const bool carries =
        llvm::isa<llvm::BranchInst>(user) ||
        llvm::isa<llvm::PHINode, llvm::BinaryOperator, llvm::CastInst, llvm::IntrinsicInst, llvm::ICmpInst>(user) ||
        (llvm::isa<llvm::SelectInst>(user) && (use.getOperandNo() > 0 || user->getType()->isIntegerTy(1)));
    if (next != nullptr && carries && loop.contains(next) && reached.insert(next).second) pending.push_back(next);
  };
  while (!pending.empty()) {
    const llvm::Instruction* instruction = pending.back();
    pending.pop_back();
    if (forwards)
      llvm::for_each(instruction->uses(), follow);
    else
      llvm::for_each(instruction->operands(), follow);
    // In `any || c` a branch on the value decides a constant for a phi.
    const auto decides = [&](const llvm::Instruction& branch, const llvm::PHINode& phi) {
      const llvm::Instruction* next = forwards ? &phi : &branch;
      if (phi.getType()->isIntegerTy(1) &&
          llvm::isa<llvm::ConstantInt>(phi.getIncomingValueForBlock(branch.getParent())) && loop.contains(next) &&
          reached.insert(next).second)
        pending.push_back(next);
    };
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction); phi != nullptr && !forwards)
      for (const llvm::BasicBlock* block : phi->blocks()) decides(*block->getTerminator(), *phi);
    if (llvm::isa<llvm::BranchInst>(instruction) && forwards)
      for (const llvm::BasicBlock* block : llvm::successors(instruction))
        for (const llvm::PHINode& phi : block->phis()) decides(*instruction, phi);
  }
  return reached;
}

}  // namespace

void count_pointer_steps(llvm::Loop& loop) {
  llvm::BasicBlock *header = loop.getHeader(), *entry = loop.getLoopPreheader();
  std::vector<std::pair<llvm::PHINode*, std::int64_t>> pointers;
  for (llvm::PHINode& phi : header->phis())
    if (const std::optional<std::int64_t> bytes = pointer_step(phi, loop)) pointers.emplace_back(&phi, *bytes);
  if (pointers.empty() || as_counted(loop)) return;

  llvm::IRBuilder<> out(header, header->begin());
  llvm::PHINode* count = out.CreatePHI(out.getInt64Ty(), 2);
  out.SetInsertPoint(header, header->getFirstInsertionPt());
  count->addIncoming(out.getInt64(0), entry);
  count->addIncoming(out.CreateNSWAdd(count, out.getInt64(1)), loop.getLoopLatch());
  for (const auto& [phi, bytes] : pointers) {
    llvm::Value* offset = out.CreateNSWMul(count, llvm::ConstantInt::getSigned(out.getInt64Ty(), bytes));
    phi->replaceAllUsesWith(out.CreatePtrAdd(phi->getIncomingValueForBlock(entry), offset));
    phi->eraseFromParent();
  }
}

void drop_negation(llvm::BasicBlock& block) {
  using namespace llvm::PatternMatch;  // NOLINT(google-build-using-namespace): its matchers nest
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
  llvm::Value* opposite = nullptr;
  if (branch == nullptr || !branch->isConditional() || !match(branch->getCondition(), m_Not(m_Value(opposite)))) return;
  branch->setCondition(opposite);
  branch->swapSuccessors();
}

void check_parallel_markers(const llvm::Function& function, const llvm::LoopInfo& loops) {
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    if (marker_of(instruction) != Marker::parallel || instruction.use_empty()) continue;
    const llvm::Loop* loop = loops.getLoopFor(instruction.getParent());
    if (loop == nullptr || header_condition(*loop) != &instruction)
      reject(*llvm::cast<llvm::Instruction>(instruction.user_back()), leaves_parallel_loop);
  }
}

std::optional<CountedLoop> as_counted(llvm::Loop& loop) {
  llvm::SmallVector<llvm::BasicBlock*> exits;
  loop.getExitingBlocks(exits);
  CountedLoop counted;
  counted.is_parallel = is_parallel(loop);
  for (const llvm::BasicBlock* exit : exits) {
    if (exit == loop.getHeader()) continue;
    if (counted.is_parallel) reject(*exit->getTerminator(), leaves_parallel_loop);
    return std::nullopt;
  }
  if (exits.empty()) return std::nullopt;
  hoist_from_header(loop);
  drop_negation(*loop.getHeader());
  test_before_step(loop);
  compare_directly(loop);
  merge_bounds(loop);
  isolate_counter(loop);
  for (const llvm::PHINode& phi : loop.getHeader()->phis())
    if (const std::optional<Induction> induction = as_induction(phi, loop)) counted.inductions.push_back(*induction);
  if (counted.is_parallel) {
    const auto* marker = llvm::cast<llvm::CallInst>(header_condition(loop));
    counted.bound = marker->getArgOperand(1);
    // The range's own counter goes up by one, however LLVM has come to compute that.
    const auto* iteration = llvm::dyn_cast<llvm::PHINode>(marker->getArgOperand(0));
    if (iteration == nullptr || iteration->getParent() != loop.getHeader())
      reject(*marker, "parallel() must be the range of a range-based for loop");
    std::erase_if(counted.inductions, [&](const Induction& induction) { return induction.phi == iteration; });
    counted.inductions.push_back({iteration, nullptr, nullptr});
    return counted;
  }

  const auto* test = llvm::dyn_cast<llvm::ICmpInst>(header_condition(loop));
  if (test == nullptr) return std::nullopt;
  const bool is_swapped = loop.isLoopInvariant(test->getOperand(0));
  counted.tested = test->getOperand(is_swapped ? 1 : 0);
  counted.bound = test->getOperand(is_swapped ? 0 : 1);
  counted.predicate = is_swapped ? test->getSwappedPredicate() : test->getPredicate();
  if (!loop.contains(loop.getHeader()->getTerminator()->getSuccessor(0)))
    counted.predicate = llvm::CmpInst::getInversePredicate(counted.predicate);
  // A pointer becomes an offset, which may lie before its array.
  if (counted.tested->getType()->isPointerTy())
    counted.predicate = llvm::ICmpInst::getSignedPredicate(counted.predicate);
  const llvm::Value* phi = llvm::isa<llvm::SExtInst, llvm::ZExtInst>(counted.tested)
                               ? llvm::cast<llvm::User>(counted.tested)->getOperand(0)
                               : counted.tested;
  const auto counter =
      llvm::find_if(counted.inductions, [&](const Induction& induction) { return induction.phi == phi; });
  if (counter == counted.inductions.end() || !loop.isLoopInvariant(counted.bound)) return std::nullopt;
  counted.counter = *counter;
  return reaches_bound(counted, counter->phi->getIncomingValueForBlock(loop.getLoopPreheader()))
             ? std::optional(counted)
             : std::nullopt;
}

llvm::DenseMap<const llvm::PHINode*, const llvm::PHINode*> coalesce_phis(
    const llvm::LoopInfo& loops, const llvm::SmallPtrSetImpl<const llvm::PHINode*>& inductions) {
  llvm::DenseMap<const llvm::PHINode*, const llvm::PHINode*> leaders;
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    // Through a time loop, an iteration's own values can flow into an accumulator and back.
    if (!is_parallel(*loop) &&
        llvm::any_of(loop->getLoopsInPreorder(), [](const llvm::Loop* inner) { return is_parallel(*inner); }))
      continue;
    for (const llvm::PHINode& root : loop->getHeader()->phis()) {
      if (leaders.contains(&root) || inductions.contains(&root)) continue;
      const auto sources = flow_of(root, *loop, false);
      std::vector<const llvm::PHINode*> members;
      llvm::SmallPtrSet<const llvm::BasicBlock*, 8> blocks;
      bool can_share = true;
      for (const llvm::Instruction* instruction : flow_of(root, *loop, true)) {
        const auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction);
        if (phi == nullptr || phi->getType() != root.getType() || !sources.contains(phi)) continue;
        // A phi's variable lives only from the edge into its block, so only phis of one block can clash.
        can_share = can_share && !leaders.contains(phi) && blocks.insert(phi->getParent()).second;
        members.push_back(phi);
      }
      if (can_share && members.size() > 1)
        for (const llvm::PHINode* member : members) leaders[member] = &root;
    }
  }
  return leaders;
}

}  // namespace gale::frontend
