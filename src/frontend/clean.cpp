#include "frontend/clean.hpp"

#include "frontend/arguments.hpp"
#include "frontend/candidates.hpp"
#include "frontend/diagnostics.hpp"
#include "frontend/failures.hpp"
#include "frontend/library_calls.hpp"
#include "frontend/loops.hpp"
#include "frontend/markers.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gale::frontend {
namespace {

// instcombine is left out on purpose: it drops the no-wrap flags and the shapes that index analysis lives on.
constexpr const char* simplify_passes = "sroa<modify-cfg>,early-cse,instsimplify,simplifycfg,scalarizer,adce";
constexpr const char* unrolling_passes =
    "loop(loop-deletion),loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=16>";
constexpr const char* canonical_passes = "lower-switch,mergereturn,fix-irreducible,loop-simplify,lcssa";

/// Tells LLVM's passes what they may do with calls that have no body here.
void describe_effects(llvm::Function& function) {
  const Marker marker = marker_of(function);
  const bool is_pure = marker == Marker::none
                           ? is_pure_library_function(function.getName())
                           : llvm::is_contained({Marker::elements, Marker::size, Marker::group_id, Marker::local_id,
                                                 Marker::global_id, Marker::half_to_float, Marker::float_to_half},
                                                marker);
  if (marker == Marker::none && !is_pure) return;
  function.setAttributes({});
  function.setDoesNotThrow();
  if (marker == Marker::fail) return function.setDoesNotReturn();
  function.setWillReturn();
  if (is_pure) {
    function.setDoesNotAccessMemory();
    if (marker != Marker::none) function.setSpeculatable();
  } else {
    function.setConvergent();
  }
}

/// Strips a call of what only the host needs. Returns whether the whole call is such.
bool strip_call(llvm::CallInst& call) {
  const auto forget = [&](unsigned i) {
    call.setArgOperand(i, llvm::Constant::getNullValue(call.getArgOperand(i)->getType()));
  };
  const llvm::StringRef name = call.getCalledOperand()->getName();
  const Marker marker = marker_of(call);
  if (marker != Marker::none || is_library_function(name)) call.setAttributes({});
  switch (marker) {
    case Marker::bookkeeping: return true;
    case Marker::elements:
      forget(1);
      forget(2);
      forget(3);
      return false;
    case Marker::group_id:
    case Marker::local_id:
    case Marker::global_id:
    case Marker::barrier:
    case Marker::local_array:
    case Marker::agree:
    case Marker::multiply_add:
    case Marker::shuffle: forget(0); return false;
    default: return name.starts_with("__asan_") || llvm::isa<llvm::DbgInfoIntrinsic, llvm::InstrProfInstBase>(call);
  }
}

/// The C++ library's own assertions count, since it turns them on wherever the host's code is not optimised.
bool reports_undefined_behaviour(const llvm::BasicBlock& block) {
  return llvm::any_of(block, [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const llvm::StringRef name = call != nullptr ? call->getCalledOperand()->getName() : "";
    return name.starts_with("__ubsan_") || name == "llvm.ubsantrap" || name.contains("__glibcxx_assert_fail");
  });
}

/// Removes exception handling, sanitizer checks, debug records and the user's floating-point licence.
void strip_host_concerns(llvm::Function& function) {
  function.setAttributes(function.getAttributes().removeFnAttributes(function.getContext()));
  function.setDoesNotThrow();
  for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) {
    if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(block.getTerminator())) llvm::changeToCall(invoke);
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (branch == nullptr || !branch->isConditional()) continue;
    for (const unsigned side : {0U, 1U})
      if (reports_undefined_behaviour(*branch->getSuccessor(side)))
        branch->setCondition(llvm::ConstantInt::getBool(function.getContext(), side == 1));
  }
  llvm::removeUnreachableBlocks(function);
  function.setPersonalityFn(nullptr);
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    instruction.dropDbgRecords();
    if (llvm::isa<llvm::FPMathOperator>(instruction)) instruction.copyFastMathFlags(llvm::FastMathFlags());
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction); call != nullptr && strip_call(*call))
      call->eraseFromParent();
  }
}

/// Returns whether there was anything to inline.
bool inline_calls(llvm::Function& function) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function))
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) calls.push_back(call);
  std::size_t size = function.getInstructionCount();
  bool changed = false;
  while (!calls.empty()) {
    llvm::CallBase& call = *calls.back();
    calls.pop_back();
    const llvm::Function* callee = call.getCalledFunction();
    if (callee == nullptr || callee->isDeclaration()) continue;
    size += callee->getInstructionCount();
    if (size > 2 * largest_kernel) reject(call, explain_size_limit());
    if (callee->isVarArg())
      reject(call, "a kernel cannot call a function with C-style variable arguments: use a template");
    llvm::InlineFunctionInfo inlined;
    if (!llvm::InlineFunction(call, inlined).isSuccess()) reject(call, "this call cannot be inlined into a kernel");
    calls.insert(calls.end(), inlined.InlinedCallSites.begin(), inlined.InlinedCallSites.end());
    changed = true;
  }
  return changed;
}

/// Without this, a temporary inside a loop would seem to carry its value to the next iteration.
void forget_values_at_birth(llvm::Function& function) {
  constexpr std::uint64_t largest_in_registers = 512;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* start = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (start == nullptr || start->getIntrinsicID() != llvm::Intrinsic::lifetime_start) continue;
    auto* slot = llvm::dyn_cast<llvm::AllocaInst>(start->getArgOperand(0));
    const std::uint64_t bytes =
        slot != nullptr ? function.getDataLayout().getTypeAllocSize(slot->getAllocatedType()).getFixedValue() : 0;
    if (bytes == 0 || bytes > largest_in_registers) continue;
    llvm::IRBuilder<> after(start->getNextNode());
    if (slot->getAllocatedType()->isAggregateType())  // A store would miss the padding.
      after.CreateMemSet(slot, llvm::UndefValue::get(after.getInt8Ty()), bytes, slot->getAlign());
    else
      after.CreateStore(llvm::UndefValue::get(slot->getAllocatedType()), slot);
  }
}

/// std::min and std::max choose between references, and then load again what they compared.
void choose_values_not_places(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const auto was_accessed_before = [&](const llvm::Value* place, const llvm::LoadInst& load) {
    return llvm::any_of(place->users(), [&](const llvm::User* user) {
      auto* access = const_cast<llvm::Instruction*>(llvm::dyn_cast<llvm::Instruction>(user));
      return llvm::getLoadStorePointerOperand(user) == place && llvm::getLoadStoreType(access) == load.getType() &&
             access->getFunction() == &function && dominators.dominates(access, &load);
    });
  };
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr || !load->isSimple() || !llvm::isa<llvm::SelectInst>(load->getPointerOperand())) continue;
    const std::function<bool(llvm::Value*)> is_safe = [&](llvm::Value* place) {
      auto* choice = llvm::dyn_cast<llvm::SelectInst>(place);
      return choice != nullptr ? is_safe(choice->getTrueValue()) && is_safe(choice->getFalseValue())
                               : was_accessed_before(place, *load);
    };
    llvm::IRBuilder<> here(load);
    const std::function<llvm::Value*(llvm::Value*)> value_at = [&](llvm::Value* place) -> llvm::Value* {
      auto* choice = llvm::dyn_cast<llvm::SelectInst>(place);
      if (choice == nullptr) return here.CreateAlignedLoad(load->getType(), place, load->getAlign());
      llvm::Value* if_true = value_at(choice->getTrueValue());
      return here.CreateSelect(choice->getCondition(), if_true, value_at(choice->getFalseValue()));
    };
    if (!is_safe(load->getPointerOperand())) continue;
    load->replaceAllUsesWith(value_at(load->getPointerOperand()));
    load->eraseFromParent();
  }
}

/// LLVM makes them of branches to __builtin_unreachable(), and they would keep their tests alive.
void drop_assumptions(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
    if (llvm::isa<llvm::AssumeInst>(instruction)) instruction.eraseFromParent();
}

bool keeps_pointers_in_memory(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    return store != nullptr && store->getValueOperand()->getType()->isPointerTy();
  });
}

/// LLVM cannot count a loop whose test is negated, and at -O1 Clang marks every loop not to be unrolled.
void allow_unrolling(llvm::Function& function) {
  for (llvm::BasicBlock& block : function) {
    drop_negation(block);
    llvm::Instruction& end = *block.getTerminator();
    if (llvm::MDNode* loop = end.getMetadata(llvm::LLVMContext::MD_loop))
      end.setMetadata(llvm::LLVMContext::MD_loop,
                      llvm::makePostTransformationMetadata(function.getContext(), loop, {"llvm.loop.unroll."}, {}));
  }
}

/// Messages should call a lambda's arguments what the lambda does, and not what its trampoline does.
void name_as_in_lambda(llvm::Function& trampoline, unsigned first) {
  const llvm::Function* lambda = nullptr;
  for (const llvm::Instruction& instruction : llvm::instructions(trampoline))
    if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction))
      if (const llvm::Function* callee = call->getCalledFunction();
          callee != nullptr && callee->arg_size() == trampoline.arg_size() &&
          llvm::StringRef(llvm::demangle(callee->getName())).contains("::operator()"))
        lambda = callee;
  // LLVM makes a name unique by adding to it, and Memory ignores all from the dot on.
  for (unsigned i = first; i < trampoline.arg_size(); ++i)
    trampoline.getArg(i)->setName(lambda != nullptr ? lambda->getArg(i)->getName().str() + '.' : "");
}

}  // namespace

struct Workshop::State {
  std::unique_ptr<llvm::Module> module;
  llvm::ValueToValueMapTy copies;
  llvm::LoopAnalysisManager loop_analyses;
  llvm::FunctionAnalysisManager function_analyses;
  llvm::CGSCCAnalysisManager graph_analyses;
  llvm::ModuleAnalysisManager module_analyses;
  llvm::PassBuilder builder;

  void run(llvm::Function& function, const char* pipeline) {
    llvm::FunctionPassManager passes;
    llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
    passes.run(function, function_analyses);
    function_analyses.clear();
  }

  void simplify(llvm::Function& function) {
    // Each round can expose more: a slot whose address went through a select, or the target of a function pointer.
    for (std::size_t before = 0, round = 0; round < 16 && before != function.getInstructionCount(); ++round) {
      if (inline_calls(function) || round == 0) forget_values_at_birth(function);
      before = function.getInstructionCount();
      run(function, simplify_passes);
      drop_assumptions(function);
      choose_values_not_places(function);
    }
  }
};

Workshop::Workshop(const llvm::Module& module, const llvm::SetVector<const llvm::Function*>& functions)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.module = llvm::CloneModule(module, state.copies, [&](const llvm::GlobalValue* global) {
    if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(global)) return variable->isConstant();
    return functions.contains(llvm::dyn_cast_or_null<llvm::Function>(global->getAliaseeObject()));
  });
  for (llvm::GlobalAlias& alias : state.module->aliases()) alias.replaceAllUsesWith(alias.getAliasee());
  for (llvm::Function& function : *state.module)
    if (function.isDeclaration()) describe_effects(function);
  for (llvm::Function& function : *state.module)
    if (!function.isDeclaration()) strip_host_concerns(function);
  state.builder.registerModuleAnalyses(state.module_analyses);
  state.builder.registerCGSCCAnalyses(state.graph_analyses);
  state.builder.registerFunctionAnalyses(state.function_analyses);
  state.builder.registerLoopAnalyses(state.loop_analyses);
  state.builder.crossRegisterProxies(state.loop_analyses, state.function_analyses, state.graph_analyses,
                                     state.module_analyses);
}

Workshop::~Workshop() = default;

llvm::Function& Workshop::flatten(const llvm::Function& kernel) {
  llvm::ValueToValueMapTy unused;
  llvm::Function& function = *llvm::CloneFunction(llvm::cast<llvm::Function>(state_->copies[&kernel]), unused);
  if (const int closure = closure_argument(kernel); closure >= 0)
    name_as_in_lambda(function, static_cast<unsigned>(closure) + 1);
  state_->simplify(function);
  if (copy_modified_arguments(function)) state_->simplify(function);
  if (load_inputs_first(function)) state_->simplify(function);
  // A short loop over the extents of a std::mdspan keeps its pointer in memory, where the lifter cannot follow it.
  for (int depth = 0; depth < 2 && keeps_pointers_in_memory(function); ++depth) {
    allow_unrolling(function);
    state_->run(function, unrolling_passes);
    state_->simplify(function);
  }
  state_->run(function, "lower-switch");
  let_failures_fall_through(function);
  state_->run(function, canonical_passes);
  return function;
}

}  // namespace gale::frontend
