#include "frontend/candidates.hpp"

#include "frontend/diagnostics.hpp"
#include "frontend/library_calls.hpp"
#include "frontend/markers.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Instructions.h>

#include <fmt/core.h>

namespace gale::frontend {
namespace {

llvm::DenseSet<const llvm::Function*> functions_that_touch_markers(const llvm::Module& module) {
  llvm::DenseSet<const llvm::Function*> found;
  std::vector<const llvm::Value*> pending;
  for (const llvm::Function& function : module)
    if (const Marker marker = marker_of(function); marker != Marker::none && marker != Marker::bookkeeping)
      pending.push_back(&function);
  while (!pending.empty()) {
    const llvm::Value* used = pending.back();
    pending.pop_back();
    for (const llvm::User* user : used->users()) {
      if (llvm::isa<llvm::GlobalAlias>(user)) pending.push_back(user);
      const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
      if (instruction != nullptr && found.insert(instruction->getFunction()).second)
        pending.push_back(instruction->getFunction());
    }
  }
  return found;
}

/// Whether the function is an argument of a call to something whose mangled name starts so.
bool is_passed_to(const llvm::Function& function, llvm::StringRef prefix) {
  return llvm::any_of(function.uses(), [&](const llvm::Use& use) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
    return call != nullptr && call->isArgOperand(&use) && call->getCalledOperand()->getName().starts_with(prefix);
  });
}

/// The blocks that run when nothing throws.
llvm::SetVector<const llvm::BasicBlock*> normal_blocks(const llvm::Function& function) {
  llvm::SetVector<const llvm::BasicBlock*> blocks;
  blocks.insert(&function.getEntryBlock());
  for (std::size_t i = 0; i < blocks.size(); ++i)
    for (const llvm::BasicBlock* next : llvm::successors(blocks[i]))
      if (!next->isEHPad()) blocks.insert(next);
  return blocks;
}

class CallGraphCheck {
 public:
  llvm::SetVector<const llvm::Function*> reached;

  /// Returns the function's size with its calls inlined.
  std::size_t visit(const llvm::Function& function) {
    if (const auto known = sizes_.find(&function); known != sizes_.end()) return known->second;
    reached.insert(&function);
    active_.insert(&function);
    std::size_t size = 0;
    for (const llvm::BasicBlock* block : normal_blocks(function)) {
      for (const llvm::Instruction& instruction : *block) {
        chain_.insert(chain_.begin(), instruction.getDebugLoc());
        size += 1 + visit(instruction);
        if (size > largest_kernel) throw Unsupported{chain_, explain_size_limit()};
        chain_.erase(chain_.begin());
      }
    }
    active_.erase(&function);
    return sizes_[&function] = size;
  }

 private:
  std::size_t visit(const llvm::Instruction& instruction) {
    std::size_t size = 0;
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    for (const llvm::Use& operand : instruction.operands()) {
      if (!llvm::isa<llvm::GlobalValue>(operand)) continue;
      const auto* function = llvm::dyn_cast<llvm::Function>(operand->stripPointerCastsAndAliases());
      if (function == nullptr || function->isIntrinsic() || marker_of(*function) != Marker::none) continue;
      if (active_.contains(function))
        throw Unsupported{chain_, fmt::format("'{}' is recursive, and a kernel has no call stack: write it as a loop",
                                              llvm::demangle(function->getName()))};
      if (!function->isDeclaration() && !is_library_function(function->getName()))
        size += visit(*function);
      else if (call != nullptr && call->isCallee(&operand) && !may_vanish(*function))
        throw Unsupported{chain_, explain_call(*function)};
    }
    return size;
  }

  /// Failure paths often fold away once their callers are inlined.
  static bool may_vanish(const llvm::Function& function) {
    return function.doesNotReturn() || is_assertion_failure(function.getName()) ||
           function.getName().starts_with("__ubsan_") || function.getName().starts_with("__asan_") ||
           is_library_function(function.getName());
  }

  llvm::DenseMap<const llvm::Function*, std::size_t> sizes_;
  llvm::DenseSet<const llvm::Function*> active_;
  std::vector<llvm::DebugLoc> chain_;
};

}  // namespace

std::vector<Candidate> find_candidates(llvm::Module& module) {
  const auto touches_markers = functions_that_touch_markers(module);
  std::vector<Candidate> candidates;
  for (llvm::Function& function : module) {
    if (function.isDeclarationForLinker() || !function.getReturnType()->isVoidTy() || function.isVarArg() ||
        function.hasStructRetAttr() || marker_of(function) != Marker::none)
      continue;
    const bool is_task = is_passed_to(function, "_ZN4gale9TaskGraph4task");
    const bool is_reachable = function.hasAddressTaken() || !function.isDiscardableIfUnused();
    if (is_task || (touches_markers.contains(&function) && is_reachable) || is_passed_to(function, "_Z"))
      candidates.push_back({&function, is_task});
  }
  return candidates;
}

llvm::SetVector<const llvm::Function*> functions_reached(const llvm::Function& kernel) {
  CallGraphCheck check;
  check.visit(kernel);
  return std::move(check.reached);
}

std::string explain_call(const llvm::Function& callee) {
  const std::string name = llvm::demangle(callee.getName());
  const auto starts = [&](auto... prefixes) { return (name.starts_with(prefixes) || ...); };
  if (starts("operator new", "operator delete", "malloc", "calloc", "realloc", "aligned_alloc") || name == "free")
    return "a kernel cannot allocate on the heap: use a std::array, or pass a gale::Array as an argument";
  if (starts("__cxa_allocate_exception", "__cxa_throw", "__cxa_rethrow", "std::__throw_"))
    return "a kernel cannot throw: use assert, or store an error code in an array";
  if (starts("__cxa_guard_"))
    return "a kernel cannot use a static variable: make it constexpr, or pass it as an argument";
  if (name == "rand" || name == "random" || name == "drand48")
    return fmt::format("a kernel cannot call '{}', whose state all iterations would share: use gale::Philox", name);
  if (starts("gale::detail::allocate_array", "gale::detail::wrap_array"))
    return "a kernel cannot create an array: use a std::array, or pass the array as an argument";
  if (name.ends_with('l') && is_library_function(llvm::StringRef(name).drop_back()))
    return fmt::format(
        "a kernel cannot call '{}', since devices have no long double: use double, and gale::Philox rather than the "
        "distributions of <random>",
        name);
  if (name.contains("ostream")) return "a kernel cannot write to a stream: use printf";
  return fmt::format(
      "a kernel cannot call '{}', because its body is not visible here: define it in this file or in a "
      "header, or call it on the host and pass the result",
      name);
}

int closure_argument(const llvm::Function& kernel) {
  const llvm::StringRef name = kernel.getName();
  return name.starts_with("_ZN4gale6detail15gale_trampoline")        ? 0
         : name.starts_with("_ZN4gale6detail20gale_grid_trampoline") ? 1
                                                                     : -1;
}

std::string explain_size_limit() {
  return fmt::format(
      "with its calls inlined, this kernel has more than {} instructions: split it into several tasks, or "
      "turn repeated calls into loops",
      largest_kernel);
}

}  // namespace gale::frontend
