#include "frontend/arguments.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <map>
#include <set>

namespace gale::frontend {
namespace {

struct Offset {
  llvm::Value* base;
  std::int64_t bytes;

  auto operator<=>(const Offset&) const = default;
};

Offset strip_offsets(const llvm::Value* pointer, const llvm::DataLayout& layout) {
  llvm::APInt bytes(64, 0);
  const llvm::Value* base = pointer->stripAndAccumulateConstantOffsets(layout, bytes, true);
  return {const_cast<llvm::Value*>(base), bytes.getSExtValue()};
}

struct Reach {
  bool is_written = false;
  std::int64_t bytes = 0;  ///< Negative if some offset is not constant.
};

Reach reach_of(const llvm::Argument& argument) {
  const llvm::DataLayout& layout = argument.getParent()->getDataLayout();
  Reach reach;
  std::set<std::pair<const llvm::Value*, std::int64_t>> seen;
  const auto touch = [&](std::int64_t offset, std::int64_t bytes) {
    reach.bytes = reach.bytes < 0 || offset < 0 || bytes < 0 ? -1 : std::max(reach.bytes, offset + bytes);
  };
  const std::function<void(const llvm::Value*, std::int64_t)> visit = [&](const llvm::Value* pointer,
                                                                          std::int64_t offset) {
    if (!seen.emplace(pointer, offset).second) return;
    for (const llvm::Use& use : pointer->uses()) {
      const llvm::User* user = use.getUser();
      if (const auto* step = llvm::dyn_cast<llvm::GEPOperator>(user)) {
        llvm::APInt bytes(64, 0);
        const bool is_known = offset >= 0 && offset < 4096 && step->accumulateConstantOffset(layout, bytes);
        visit(user, is_known ? offset + bytes.getSExtValue() : -1);
      } else if (llvm::isa<llvm::PHINode, llvm::SelectInst>(user)) {
        visit(user, offset);
      } else if (llvm::isa<llvm::LoadInst>(user)) {
        touch(offset, static_cast<std::int64_t>(layout.getTypeStoreSize(user->getType())));
      } else if (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 1) {
        reach.is_written = true;
        touch(offset, static_cast<std::int64_t>(layout.getTypeStoreSize(user->getOperand(0)->getType())));
      } else if (const auto* copy = llvm::dyn_cast<llvm::MemIntrinsic>(user)) {
        reach.is_written = reach.is_written || use.getOperandNo() == 0;
        const auto* length = llvm::dyn_cast<llvm::ConstantInt>(copy->getLength());
        touch(offset, length != nullptr ? length->getSExtValue() : -1);
      }
    }
  };
  visit(&argument, 0);
  return reach;
}

class InputLoader {
 public:
  explicit InputLoader(llvm::Function& function)
      : function_(function),
        layout_(function.getDataLayout()),
        entry_(&*function.getEntryBlock().getFirstInsertionPt()) {}

  bool run() {
    bool changed = false;
    for (bool again = true; again; changed = changed || again) {
      again = false;
      for (llvm::Instruction& instruction : llvm::instructions(function_)) {
        auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
        if (load == nullptr || load->use_empty() || own_.contains(load)) continue;
        std::map<llvm::Value*, std::int64_t> seen;
        const Offset place = strip_offsets(load->getPointerOperand(), layout_);
        if (!is_input(place, load->getType(), seen)) continue;
        line_ = load->getDebugLoc();
        load->replaceAllUsesWith(value_at(place, load->getType()));
        again = true;
      }
    }
    return changed;
  }

 private:
  /// `handles[i]`, in a small array of arrays: the step's array type, if it has that shape.
  static llvm::ArrayType* indexed_handles(llvm::Value* pointer, llvm::Type* loaded) {
    auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(pointer);
    if (step == nullptr || !loaded->isPointerTy() || step->getNumIndices() != 2) return nullptr;
    const auto* first = llvm::dyn_cast<llvm::ConstantInt>(step->getOperand(1));
    auto* array = llvm::dyn_cast<llvm::ArrayType>(step->getSourceElementType());
    return first != nullptr && first->isZero() && array != nullptr && array->getNumElements() <= 32 ? array : nullptr;
  }

  Offset plus(llvm::Value* pointer, std::int64_t bytes) const {
    const Offset place = strip_offsets(pointer, layout_);
    return {place.base, place.bytes + bytes};
  }

  bool is_input(Offset place, llvm::Type* type, std::map<llvm::Value*, std::int64_t>& seen) const {
    if (path_of(place.base, layout_)) return true;
    if (const auto [known, is_new] = seen.emplace(place.base, place.bytes); !is_new)
      return known->second == place.bytes;
    const auto leads_to_input = [&](llvm::Value* next) { return is_input(plus(next, place.bytes), type, seen); };
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(place.base))
      return llvm::all_of(phi->incoming_values(), leads_to_input);
    if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(place.base))
      return leads_to_input(choice->getTrueValue()) && leads_to_input(choice->getFalseValue());
    return indexed_handles(place.base, type) != nullptr &&
           leads_to_input(llvm::cast<llvm::User>(place.base)->getOperand(0));
  }

  llvm::Value* load(const ir::Path& path, llvm::Type* type) {
    llvm::Value*& known = inputs_[{path, type}];
    if (known != nullptr) return known;
    ir::Path parent = path;
    parent.offsets.pop_back();
    llvm::Value* base = parent.offsets.size() == 1 ? function_.getArg(static_cast<unsigned>(path.argument))
                                                   : load(parent, entry_.getPtrTy());
    entry_.SetCurrentDebugLocation(line_);
    known =
        entry_.CreateAlignedLoad(type, entry_.CreatePtrAdd(base, entry_.getInt64(path.offsets.back())), llvm::Align(1));
    own_.insert(known);
    return known;
  }

  llvm::Value* value_at(Offset place, llvm::Type* type) {
    if (std::optional<ir::Path> path = path_of(place.base, layout_)) {
      path->offsets.back() += place.bytes;
      return load(*path, type);
    }
    llvm::Value*& known = choices_[{place, type}];
    if (known != nullptr) return known;
    const auto through = [&](llvm::Value* next, std::uint64_t more = 0) {
      return value_at(plus(next, place.bytes + static_cast<std::int64_t>(more)), type);
    };
    auto* at = llvm::cast<llvm::Instruction>(place.base);
    llvm::IRBuilder<> here(at);
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(at)) {
      llvm::PHINode* merged = here.CreatePHI(type, phi->getNumIncomingValues());
      known = merged;
      for (const llvm::Use& incoming : phi->incoming_values())
        merged->addIncoming(through(incoming), phi->getIncomingBlock(incoming));
      return merged;
    }
    if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(at))
      return known = here.CreateSelect(choice->getCondition(), through(choice->getTrueValue()),
                                       through(choice->getFalseValue()));
    const llvm::ArrayType* array = indexed_handles(at, type);
    llvm::Value* index = at->getOperand(2);
    llvm::Value* chosen = through(at->getOperand(0));
    for (std::uint64_t i = 1; i < array->getNumElements(); ++i)
      chosen =
          here.CreateSelect(here.CreateICmpEQ(index, llvm::ConstantInt::get(index->getType(), i)),
                            through(at->getOperand(0), i * layout_.getTypeAllocSize(array->getElementType())), chosen);
    return known = chosen;
  }

  llvm::Function& function_;
  const llvm::DataLayout& layout_;
  llvm::IRBuilder<> entry_;
  llvm::DebugLoc line_;
  std::map<std::pair<ir::Path, llvm::Type*>, llvm::Value*> inputs_;
  std::map<std::pair<Offset, llvm::Type*>, llvm::Value*> choices_;
  std::set<const llvm::Value*> own_;
};

}  // namespace

std::optional<ir::Path> path_of(const llvm::Value* pointer, const llvm::DataLayout& layout) {
  const auto [base, bytes] = strip_offsets(pointer, layout);
  if (const auto* argument = llvm::dyn_cast<llvm::Argument>(base))
    return ir::Path{static_cast<int>(argument->getArgNo()), {0, bytes}};
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(base);
  std::optional<ir::Path> path = load != nullptr ? path_of(load->getPointerOperand(), layout) : std::nullopt;
  if (path) path->offsets.push_back(bytes);
  return path;
}

std::int64_t referent_bytes(const llvm::Argument& argument) {
  return static_cast<std::int64_t>(
      std::max({argument.getPassPointeeByValueCopySize(argument.getParent()->getDataLayout()),
                argument.getDereferenceableBytes(), argument.getDereferenceableOrNullBytes()}));
}

bool copy_modified_arguments(llvm::Function& function) {
  bool changed = false;
  for (llvm::Argument& argument : function.args()) {
    if (!argument.getType()->isPointerTy()) continue;
    const std::int64_t declared = referent_bytes(argument);
    const bool is_reference = declared > 0 && !argument.hasByValAttr();
    const Reach reach = reach_of(argument);
    const std::int64_t bytes = declared > 0 ? declared : reach.bytes;
    if (is_reference || !reach.is_written || bytes <= 0) continue;
    llvm::IRBuilder<> entry(&*function.getEntryBlock().getFirstInsertionPt());
    llvm::AllocaInst* copy =
        entry.CreateAlloca(llvm::ArrayType::get(entry.getInt8Ty(), static_cast<std::uint64_t>(bytes)));
    copy->setAlignment(llvm::Align(16));
    argument.replaceAllUsesWith(copy);
    entry.CreateMemCpy(copy, copy->getAlign(), &argument, argument.getParamAlign(), static_cast<std::uint64_t>(bytes));
    changed = true;
  }
  return changed;
}

bool load_inputs_first(llvm::Function& function) { return InputLoader(function).run(); }

}  // namespace gale::frontend
