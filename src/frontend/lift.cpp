#include "frontend/lift.hpp"

#include "frontend/diagnostics.hpp"
#include "frontend/loops.hpp"
#include "frontend/markers.hpp"
#include "frontend/values.hpp"
#include "ir/access.hpp"
#include "ir/clone.hpp"
#include "ir/text.hpp"
#include "passes/canonicalise.hpp"
#include "passes/check_parallel.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include <map>

namespace gale::frontend {
namespace {

using Block = llvm::BasicBlock;
using ir::Emitter;
using ir::Expr;

/// Rebuilds structured control flow. Within one loop, with its inner loops taken as single nodes, the graph has no
/// cycles: each node is emitted inside its dominator, under a flag where it is not certain to be reached.
class Lifter {
 public:
  Lifter(llvm::Function& source, int closure_argument, ir::Function& function)
      : source_(source),
        function_(function),
        pool_(*function.pool),
        dominators_(source),
        loops_(dominators_),
        memory_(source, closure_argument, function),
        values_(memory_, pool_, source.getDataLayout()) {}

  void run() {
    check_parallel_markers(source_, loops_);
    const auto outermost_first = loops_.getLoopsInPreorder();
    for (llvm::Loop* loop : llvm::reverse(outermost_first)) count_pointer_steps(*loop);
    // Only now, since a CountedLoop may refer to a pointer of the loop around it.
    for (llvm::Loop* loop : llvm::reverse(outermost_first))
      if (std::optional<CountedLoop> counted = as_counted(*loop)) add_counted(loop, std::move(*counted));
    leaders_ = coalesce_phis(loops_, inductions_);
    for (const Block* block : llvm::ReversePostOrderTraversal<const llvm::Function*>(&source_))
      if (!block->isEntryBlock()) children_[parent_of(block)].push_back(block);
    place_locals();
    Emitter out(pool_, function_.body);
    declare_locals(nullptr, out);
    emit_block(&source_.getEntryBlock(), out);
    memory_.check_indirect_inputs();
  }

  llvm::DebugLoc line_of(std::string_view where) const {
    const auto found = lines_.find(where);
    return found == lines_.end() ? llvm::DebugLoc() : found->second;
  }

 private:
  /// A block, or with `true` the whole loop that it heads.
  using Node = std::pair<const Block*, bool>;

  void add_counted(const llvm::Loop* loop, CountedLoop counted) {
    for (const Induction& induction : counted.inductions) inductions_.insert(induction.phi);
    counted_.emplace(loop, std::move(counted));
  }

  const llvm::Loop* scope_of(const Block* block) const {
    const llvm::Loop* loop = loops_.getLoopFor(block);
    return loops_.isLoopHeader(block) ? loop->getParentLoop() : loop;
  }

  Node parent_of(const Block* block) const {
    const Block* dominator = dominators_.getNode(block)->getIDom()->getBlock();
    const llvm::Loop* loop = loops_.getLoopFor(dominator);
    if (loop == scope_of(block)) return {dominator, false};
    while (loop->getParentLoop() != scope_of(block)) loop = loop->getParentLoop();
    return {loop->getHeader(), true};
  }

  /// Whether every way on from `node`, within this iteration, passes through `target`.
  bool always_reaches(Node node, const Block* target) const {
    const llvm::Loop* scope = scope_of(target);
    const bool is_counted_header =
        !node.second && scope != nullptr && scope->getHeader() == node.first && counted_.contains(scope);
    llvm::SmallPtrSet<const Block*, 16> seen{node.first, target};
    for (std::vector<const Block*> pending{node.first}; !pending.empty();) {
      const Block* block = pending.back();
      pending.pop_back();
      if (llvm::succ_empty(block)) return false;
      for (const Block* next : llvm::successors(block)) {
        const bool leaves = scope != nullptr && (next == scope->getHeader() || !scope->contains(next));
        if (leaves && !(is_counted_header && block == node.first)) return false;
        if (!leaves && seen.insert(next).second) pending.push_back(next);
      }
    }
    return true;
  }

  /// A block that can be emitted right where its only predecessor branches to it.
  bool is_arm(const Block* block) const {
    return block->getSinglePredecessor() != nullptr && parent_of(block) == Node{block->getSinglePredecessor(), false};
  }

  /// A local belongs to the innermost loop that holds all the starts of its lifetime.
  void place_locals() {
    for (const llvm::Instruction& instruction : llvm::instructions(source_)) {
      const bool is_group_array = marker_of(instruction) == Marker::local_array;
      if (is_group_array && loops_.getLoopFor(instruction.getParent()) != nullptr)
        reject(instruction, "local_array() cannot stand inside a loop: move it before the loop");
      if (!is_group_array && !llvm::isa<llvm::AllocaInst>(instruction)) continue;
      std::vector<const Block*> starts;
      for (const llvm::User* user : instruction.users())
        if (const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
            call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::lifetime_start)
          starts.push_back(call->getParent());
      const llvm::Loop* loop = starts.empty() ? nullptr : loops_.getLoopFor(starts[0]);
      const auto holds_use = [&](const llvm::User* user) {
        const auto* use = llvm::cast<llvm::Instruction>(user);
        return loop->contains(use) || (use->isLifetimeStartOrEnd() && !llvm::is_contained(starts, use->getParent()));
      };
      while (loop != nullptr && !llvm::all_of(instruction.users(), holds_use)) loop = loop->getParentLoop();
      locals_[loop].push_back(&instruction);
    }
  }

  void declare_locals(const llvm::Loop* loop, Emitter& out) {
    for (const llvm::Instruction* slot : locals_[loop]) memory_.declare(*slot, out);
  }

  Emitter at(const llvm::DebugLoc& line, const Emitter& out) {
    const std::string_view where = pool_.text(describe({line}));
    lines_.emplace(where, line);
    return {pool_, out.block(), where};
  }

  const llvm::PHINode* leader_of(const llvm::PHINode& phi) const {
    return leaders_.lookup(&phi) != nullptr ? leaders_.lookup(&phi) : &phi;
  }

  void declare_phis(const Block* block, Emitter& out) {
    for (const llvm::PHINode& phi : block->phis()) {
      if (variables_.contains(leader_of(phi)) || inductions_.contains(&phi)) continue;
      values_.blame(phi);
      for (const ir::Type type : values_.part_types(phi.getType()))
        variables_[leader_of(phi)].push_back(out.declare(pool_.cell(type)));
    }
  }

  /// The stores that carry a value into a phi. They bear the line that computed it, for errors about carried values.
  void assign(const llvm::PHINode& phi, const Block* from, Emitter& out) {
    const llvm::Value* value = phi.getIncomingValueForBlock(from);
    if (inductions_.contains(&phi) || llvm::isa<llvm::UndefValue>(value)) return;
    const llvm::Value* origin = value;
    for (int depth = 0; depth < 8 && llvm::isa<llvm::PHINode>(origin); ++depth) {
      const auto sources = llvm::cast<llvm::PHINode>(origin)->incoming_values();
      const auto* computed = llvm::find_if(sources, [](const llvm::Value* source) {
        return llvm::isa<llvm::Instruction>(source) && !llvm::isa<llvm::PHINode>(source);
      });
      origin = computed != sources.end() ? *computed : *sources.begin();
    }
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(origin);
    const bool has_line = instruction != nullptr && !describe({instruction->getDebugLoc()}).empty();
    Emitter here = at((has_line ? instruction : from->getTerminator())->getDebugLoc(), out);
    values_.blame(*from->getTerminator());
    for (const auto [variable, part] : llvm::zip(variables_.at(leader_of(phi)), values_.parts(value)))
      here.store(variable, leaders_.contains(&phi) ? in_terms_of_now(part, variable, from, here) : part);
  }

  /// Where a shared variable still holds the phi that `value` is computed from, loads it again. That it does is plain
  /// here, and hidden by flags once control flow is structured; an accumulation must be seen to update what is there.
  Expr in_terms_of_now(Expr value, const ir::Buffer* variable, const Block* from, Emitter& out) {
    const std::map<const Block*, Expr>& loaded = loaded_at_[variable];
    llvm::SmallPtrSet<const Block*, 16> seen{from}, sources;
    for (std::vector<const Block*> pending{from}; !pending.empty();) {
      const Block* block = pending.back();
      pending.pop_back();
      if (llvm::any_of(block->phis(), [&](const llvm::PHINode& phi) {
            return leaders_.contains(&phi) && variables_.contains(leader_of(phi)) &&
                   llvm::is_contained(variables_.at(leader_of(phi)), variable);
          }))
        sources.insert(block);
      else
        llvm::copy_if(llvm::predecessors(block), std::back_inserter(pending),
                      [&](const Block* before) { return seen.insert(before).second; });
    }
    const auto source =
        sources.size() == 1 && !seen.contains(&source_.getEntryBlock()) ? loaded.find(*sources.begin()) : loaded.end();
    return source != loaded.end() && uses(value, source->second) ? substitute(value, source->second, out.load(variable))
                                                                 : value;
  }

  void emit_edge(const Block* from, const Block* to, Emitter& out) {
    const bool goes_round = loops_.isLoopHeader(to) && loops_.getLoopFor(to)->contains(from);
    for (const llvm::PHINode& phi : to->phis()) assign(phi, from, out);
    if (const auto flag = flags_.find({to, goes_round}); flag != flags_.end())
      out.store(flag->second, pool_.truth(true));
    if (!goes_round && is_arm(to)) emit_block(to, out);
  }

  void declare_children(Node node, Emitter& out) {
    for (const Block* child : children_[node]) {
      declare_phis(child, out);
      if (!is_arm(child) && !always_reaches(node, child)) flags_[{child, false}] = out.variable(pool_.truth(false));
    }
  }

  void emit_children(Node node, Emitter& out) {
    for (const Block* child : children_[node]) {
      if (is_arm(child)) continue;
      const auto flag = flags_.find({child, false});
      out.when(flag == flags_.end() ? pool_.truth(true) : out.load(flag->second), [&](Emitter& inside) {
        if (loops_.isLoopHeader(child))
          emit_loop(*loops_.getLoopFor(child), inside);
        else
          emit_block(child, inside);
      });
    }
  }

  void emit_instructions(const Block* block, Emitter& out) {
    for (const llvm::Instruction& instruction : *block) {
      if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
        if (inductions_.contains(phi)) continue;
        Parts parts;
        for (const ir::Buffer* variable : variables_.at(leader_of(*phi)))
          parts.push_back(loaded_at_[variable][block] = out.load(variable));
        values_.bind(phi, std::move(parts));
      } else if (!instruction.isTerminator()) {
        Emitter here = instruction.mayReadOrWriteMemory() ? at(instruction.getDebugLoc(), out) : out;
        values_.lift(instruction, here);
      }
    }
  }

  void emit_block(const Block* block, Emitter& out) {
    emit_instructions(block, out);
    declare_children({block, false}, out);
    const llvm::Instruction* end = block->getTerminator();
    const auto edge = [&](unsigned i) {
      return [&, i](Emitter& inside) { emit_edge(block, end->getSuccessor(i), inside); };
    };
    const llvm::Loop* loop = loops_.getLoopFor(block);
    if (!llvm::isa<llvm::BranchInst, llvm::ReturnInst>(end)) reject(*end, "a kernel cannot use a computed goto");
    if (loops_.isLoopHeader(block) && counted_.contains(loop))
      edge(loop->contains(end->getSuccessor(0)) ? 0 : 1)(out);
    else if (end->getNumSuccessors() == 1)
      edge(0)(out);
    else if (end->getNumSuccessors() == 2)
      at(end->getDebugLoc(), out).when(values_.scalar(end->getOperand(0)), edge(0), edge(1));
    emit_children({block, false}, out);
  }

  void emit_loop(const llvm::Loop& loop, Emitter& out) {
    declare_children({loop.getHeader(), true}, out);
    Emitter here = at(loop.getStartLoc(), out);
    if (const auto counted = counted_.find(&loop); counted != counted_.end())
      emit_counted(loop, counted->second, here);
    else
      here.repeat([&](Emitter& body) { return emit_repeated(loop, body); });
    emit_children({loop.getHeader(), true}, out);
  }

  Expr emit_repeated(const llvm::Loop& loop, Emitter& body) {
    const Block* header = loop.getHeader();
    const ir::Buffer* again = flags_[{header, true}] = body.variable(pool_.truth(false));
    declare_locals(&loop, body);
    emit_block(header, body);
    // Once the loop is left its own variables are dead, so their next values may be stored whether or not it goes on.
    // SIMD lanes then need no blend, and a counter stays uniform.
    ir::ExprSet hidden;
    for (const ir::Stmt& stmt : body.block())
      for (const ir::Block* inner : blocks_of(stmt)) hidden.merge(defined_values(*inner));
    for (const ir::Axis& inner : ir::counted_loops(body.block())) hidden.insert(inner.index);
    for (const llvm::PHINode& phi : header->phis()) {
      const llvm::Value* next = phi.getIncomingValueForBlock(loop.getLoopLatch());
      if (leaders_.contains(&phi) || !values_.is_lifted(next)) continue;
      // The loop's test may be all that keeps a divisor from being zero.
      const auto must_wait = [&](Expr node) { return hidden.contains(node) || node.is(ir::Op::divisor); };
      if (llvm::any_of(values_.parts(next), [&](Expr part) { return contains(part, must_wait); })) continue;
      rewrite(body.block(), pool_, [&](const ir::Stmt& stmt, Emitter&) {
        return stmt.is<ir::Store>() && llvm::is_contained(variables_.at(&phi), stmt.as<ir::Store>()->to.buffer);
      });
      assign(phi, loop.getLoopLatch(), body);
    }
    return body.load(again);
  }

  Expr step_of(const Induction& induction) {
    if (induction.next == nullptr) return pool_.index(1);
    if (const auto* address = llvm::dyn_cast<llvm::GEPOperator>(induction.next)) return values_.offset_of(*address);
    const Expr amount = values_.wide(induction.amount, true);
    return llvm::isa<llvm::SubOperator>(induction.next) ? negate(amount) : amount;
  }

  Expr extent_of(const CountedLoop& counted, const Block* entry) {
    if (counted.is_parallel) return values_.wide(counted.bound, true);
    const bool is_unsigned = llvm::CmpInst::isUnsigned(counted.predicate);
    const bool starts_signed =
        llvm::isa<llvm::SExtInst>(counted.tested) || (!is_unsigned && !llvm::isa<llvm::ZExtInst>(counted.tested));
    Expr from = values_.wide(counted.counter.phi->getIncomingValueForBlock(entry), starts_signed);
    Expr to = values_.wide(counted.bound, !is_unsigned);
    const Expr step = step_of(counted.counter);
    const bool descends = step.is(ir::Op::constant) && step->immediate < 0;
    if (descends) std::swap(from, to);
    if (counted.may_wrap()) return resize_unsigned(resize(to - from, values_.scalar(counted.bound).type()), ir::i64);
    const Expr stride = descends ? negate(step) : maximum(step, like(step, 1));
    const bool includes_end = llvm::CmpInst::isNonStrictPredicate(counted.predicate);
    if (!is_unsigned) return (to - from + (includes_end ? 1 : 0) + (stride - 1)) / stride;
    const Expr runs = includes_end ? ~binary(ir::Op::ult, to, from) : binary(ir::Op::ult, from, to);
    return select(runs, binary(ir::Op::udiv, to - from - (includes_end ? 0 : 1), stride) + 1, pool_.index(0));
  }

  void bind_inductions(const CountedLoop& counted, const Block* entry, Expr iteration) {
    for (const Induction& induction : counted.inductions) {
      const llvm::Value* first = induction.phi->getIncomingValueForBlock(entry);
      Parts parts = values_.parts(first);
      const bool is_signed =
          induction.next == nullptr || induction.phi->getType()->isPointerTy() || induction.next->hasNoSignedWrap();
      const Expr value = values_.wide(first, is_signed) + iteration * step_of(induction);
      parts.back() = resize(value, parts.back().type());
      values_.bind(induction.phi, std::move(parts));
      if (is_signed || (induction.phi == counted.counter.phi && !counted.may_wrap()))
        values_.bind_wide(induction.phi, value, is_signed);
    }
  }

  void emit_counted(const llvm::Loop& loop, const CountedLoop& counted, Emitter& out) {
    const Block* header = loop.getHeader();
    const Block* entry = loop.getLoopPreheader();
    values_.blame(*header->getTerminator());
    const Expr extent = extent_of(counted, entry);
    out.loop(counted.is_parallel ? ir::Loop::parallel : ir::Loop::serial, extent, [&](Emitter& body, Expr iteration) {
      bind_inductions(counted, entry, iteration);
      declare_locals(&loop, body);
      emit_block(header, body);
    });
    // The header runs once more, to find that the loop is over.
    bind_inductions(counted, entry, maximum(extent, pool_.index(0)));
    declare_locals(&loop, out);
    emit_instructions(header, out);
    emit_edge(header, loop.getExitBlock(), out);
  }

  llvm::Function& source_;
  ir::Function& function_;
  ir::Pool& pool_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  Memory memory_;
  Values values_;
  std::map<const llvm::Loop*, CountedLoop> counted_;
  llvm::SmallPtrSet<const llvm::PHINode*, 16> inductions_;
  llvm::DenseMap<const llvm::PHINode*, const llvm::PHINode*> leaders_;
  std::map<const llvm::PHINode*, std::vector<const ir::Buffer*>> variables_;
  std::map<const ir::Buffer*, std::map<const Block*, Expr>> loaded_at_;
  std::map<Node, std::vector<const Block*>> children_;
  /// Whether a block is reached, or with `true` whether its loop goes round.
  std::map<Node, const ir::Buffer*> flags_;
  std::map<const llvm::Loop*, std::vector<const llvm::Instruction*>> locals_;
  std::map<std::string_view, llvm::DebugLoc> lines_;
};

/// A statement with more than `room` loops and branches around it.
const ir::Stmt* find_too_deep(const ir::Block& block, int room) {
  for (const ir::Stmt& stmt : block)
    for (const ir::Block* inner : blocks_of(stmt))
      if (const ir::Stmt* found = room == 0 ? &stmt : find_too_deep(*inner, room - 1)) return found;
  return nullptr;
}

}  // namespace

ir::Function lift(llvm::Function& source, std::string name, int closure_argument) {
  ir::Function function;
  function.name = std::move(name);
  Lifter lifter(source, closure_argument, function);
  lifter.run();
  if (const ir::Stmt* stmt = find_too_deep(function.body, ir::deepest_nesting))
    throw Unsupported{{lifter.line_of(stmt->where)},
                      fmt::format("a kernel cannot have more than {} loops and branches inside each other, and each "
                                  "`else if` counts: use a switch or a table",
                                  ir::deepest_nesting)};
  // The check takes all arrays to be distinct, so it works on a copy; it runs again when the arguments are known.
  ir::Block trial = ir::Cloner(*function.pool)(function.body);
  drop_divisor_marks(trial);
  passes::canonicalise(trial, *function.pool);
  if (const std::optional<passes::Violation> violation = passes::check_parallel_loops(trial))
    throw Unsupported{{lifter.line_of(violation->where)}, violation->message};
  return function;
}

}  // namespace gale::frontend
