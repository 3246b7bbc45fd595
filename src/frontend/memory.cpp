#include "frontend/memory.hpp"

#include "frontend/arguments.hpp"
#include "frontend/diagnostics.hpp"
#include "frontend/markers.hpp"
#include "ir/polynomial.hpp"

#include <gale/detail/markers.hpp>

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>

#include <fmt/core.h>

#include <bit>
#include <set>

namespace gale::frontend {

using ir::Expr;
using ir::Op;

namespace {

constexpr const char* raw_pointer =
    "a kernel cannot use a raw host pointer, or a std::vector or std::span of its own: make it a gale::Array parameter";
constexpr const char* pointer_in_memory =
    "a kernel cannot keep a pointer or an array handle in an array: keep an index, or choose with `condition ? a : b`";

/// The offset is a multiple of the type's size, whether or not that shows.
ir::Access element_at(const ir::Buffer* buffer, Expr offset, ir::Type type) {
  return element(buffer, offset_as_index(offset, std::countr_zero(static_cast<unsigned>(type.bytes()))));
}

/// The widest integer in which so many bytes, so aligned, can be moved.
ir::Type unit_for(Extent extent) {
  return ir::integer_type(8 << std::countr_zero(static_cast<std::uint64_t>(extent.bytes | extent.alignment | 8)));
}

Pointer advanced(Pointer pointer, Expr bytes) {
  pointer.offset = pointer.offset + bytes;
  return pointer;
}

ir::Path inside(ir::Path pointer, std::int64_t offset) {
  pointer.offsets.push_back(offset);
  return pointer;
}

/// The sizes of the numbers in a type, or-ed together.
std::int64_t leaf_sizes(const llvm::Type* type) {
  std::int64_t sizes = type->getScalarSizeInBits() / 8;
  for (const llvm::Type* member : type->subtypes()) sizes |= leaf_sizes(member);
  return sizes;
}

/// Moving a local in units of its own elements lets it be split into variables later.
ir::Type copy_unit(Expr bytes, llvm::Align alignment, const llvm::MemIntrinsic& copy) {
  std::int64_t sizes = ir::Polynomial::of(bytes).divisor();
  for (const llvm::Value* operand : copy.args())
    if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(llvm::getUnderlyingObject(operand)))
      sizes |= leaf_sizes(local->getAllocatedType());
  return unit_for({sizes, static_cast<std::int64_t>(alignment.value())});
}

constexpr std::int64_t longest_unrolled_copy = 32;

}  // namespace

Memory::Memory(const llvm::Function& source, int closure_argument, ir::Function& function)
    : source_(source),
      layout_(source.getDataLayout()),
      closure_argument_(closure_argument),
      function_(function),
      pool_(*function.pool) {
  roots_.push_back({nullptr});  // Null, and undefined pointers.
  for (const llvm::Instruction& instruction : llvm::instructions(source))
    if (const auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction)) note_indexed_object(*step);
}

void Memory::note_indexed_object(const llvm::GetElementPtrInst& step) {
  const std::optional<ir::Path> path = path_of(step.getPointerOperand(), layout_);
  if (!path || step.hasAllConstantIndices()) return;
  llvm::APInt unused(64, 0);
  Root& root =
      roots_[root_of(step.getPointerOperand()->stripAndAccumulateConstantOffsets(layout_, unused, true), step)];
  const auto* first = llvm::dyn_cast<llvm::ConstantInt>(step.getOperand(1));
  const auto* argument = llvm::dyn_cast<llvm::Argument>(root.value);
  if (root.known_bytes < 0 || (argument != nullptr && referent_bytes(*argument) > 0)) return;
  const auto bytes = static_cast<std::int64_t>(layout_.getTypeAllocSize(step.getSourceElementType()));
  root.known_bytes =
      first != nullptr && first->isZero() ? std::max(root.known_bytes, path->offsets.back() + bytes) : -1;
}

Expr Memory::input(const ir::Path& path, ir::Type type) {
  for (const ir::ValueInput& known : function_.values)
    if (known.path == path && known.symbol.type() == type) return known.symbol;
  return function_.values.emplace_back(ir::ValueInput{pool_.variable(type), path}).symbol;
}

std::size_t Memory::root_of(const llvm::Value* value, const llvm::Instruction& at) {
  if (llvm::isa<llvm::ConstantPointerNull, llvm::UndefValue>(value)) return 0;
  std::optional<ir::Path> path = path_of(value, layout_);
  if (path) path->offsets.pop_back();
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(value); load != nullptr && !path) {
    // Says what is wrong with the place that the pointer is loaded from, if anything is.
    for (const Target& target : targets(load->getPointerOperand(), at)) buffer_of(target, false, at);
    reject(at, pointer_in_memory);
  }
  const std::size_t next = roots_.size();
  const std::size_t number =
      path ? root_by_path_.emplace(*path, next).first->second : root_by_value_.emplace(value, next).first->second;
  const auto* argument = llvm::dyn_cast<llvm::Argument>(value);
  if (number == next) roots_.push_back({value, path, argument != nullptr ? referent_bytes(*argument) : 0});
  return number;
}

Expr Memory::root_number(const llvm::Value* value, const llvm::Instruction& at) {
  return pool_.constant(ir::i32, static_cast<ir::Bits>(root_of(value, at)));
}

const std::vector<Memory::Target>& Memory::targets(const llvm::Value* pointer, const llvm::Instruction& at) {
  if (const auto [known, is_new] = targets_.try_emplace(pointer); !is_new) return known->second;
  std::set<Target> found;
  std::set<std::pair<const llvm::Value*, bool>> seen;
  const std::function<void(const llvm::Value*, bool)> visit = [&](const llvm::Value* value, bool is_array) {
    if (!seen.emplace(value, is_array).second) return;
    const auto* user = llvm::dyn_cast<llvm::User>(value);
    const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(value);
    if (llvm::isa<llvm::GEPOperator, llvm::FreezeInst>(value) || intrinsic != nullptr) {
      visit(user->getOperand(0), is_array);
    } else if (marker_of(*value) == Marker::elements) {
      visit(user->getOperand(0), true);
    } else if (llvm::isa<llvm::PHINode, llvm::SelectInst>(value)) {
      for (const llvm::Value* operand : user->operands())
        if (operand->getType()->isPointerTy()) visit(operand, is_array);
    } else if (const std::size_t root = root_of(value, at); root != 0) {
      found.emplace(root, is_array);
    }
  };
  visit(pointer, false);
  return targets_[pointer] = {found.begin(), found.end()};
}

void Memory::note_array(const llvm::Value* elements, const llvm::Instruction& at) {
  for (const Target& target : targets(elements, at))
    if (roots_[target.first].path) buffer_of({target.first, true}, false, at);
}

bool Memory::are_comparable(const llvm::Value* a, const llvm::Value* b, const llvm::Instruction& at) {
  // Two arguments may turn out to be one array; anything else is its own memory.
  for (const auto& [left, left_is_array] : targets(a, at))
    for (const auto& [right, right_is_array] : targets(b, at))
      if (left != right && roots_[left].path && roots_[right].path &&
          (left_is_array || right_is_array || roots_[left].path->offsets.size() > 1))
        return false;
  const auto is_loaded = [&](const Target& target) {
    return roots_[target.first].path && roots_[target.first].path->offsets.size() > 1;
  };
  const auto tests_for_null = [&](const llvm::Value* x, const llvm::Value* y) {
    return targets(x, at).empty() && llvm::any_of(targets(y, at), is_loaded);
  };
  return !tests_for_null(a, b) && !tests_for_null(b, a);
}

void Memory::declare(const llvm::Instruction& slot, ir::Emitter& out) {
  const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&slot);
  const std::uint64_t bytes =
      local != nullptr ? local->getAllocationSize(layout_).value_or(llvm::TypeSize::getFixed(1)).getFixedValue()
                       : llvm::cast<llvm::ConstantInt>(slot.getOperand(1))->getZExtValue();
  const ir::Space space = local != nullptr ? ir::Space::local : ir::Space::group;
  roots_[root_of(&slot, slot)].buffer =
      out.declare(pool_.array(space, std::max<std::int64_t>(static_cast<std::int64_t>(bytes), 1)));
}

const ir::Buffer* Memory::add_input(ir::MemoryInput input, Expr bytes) {
  input.buffer = pool_.array(ir::Space::global, bytes);
  return function_.memories.emplace_back(std::move(input)).buffer;
}

std::string Memory::name_at(const ir::Path& path) const {
  if (path.argument == closure_argument_) return "a captured array";
  const llvm::Argument& argument = *source_.getArg(static_cast<unsigned>(path.argument));
  // Clang adds a suffix for each part of an argument that it splits.
  const std::string name = argument.getName().split('.').first.str();
  if (name.empty()) return {};
  const bool is_first = llvm::all_of(path.offsets, [](std::int64_t offset) { return offset == 0; });
  return is_first ? fmt::format("'{}'", name) : fmt::format("an array in '{}'", name);
}

const ir::Buffer* Memory::table_of(const llvm::GlobalVariable& global, const llvm::Instruction& at) {
  if (!global.isConstant() || !global.hasInitializer())
    reject(at, fmt::format("a kernel cannot use the mutable global '{}', or one that is initialised at run time: make "
                           "it constexpr, or pass it as an argument",
                           llvm::demangle(global.getName())));
  auto* data = const_cast<llvm::Constant*>(global.getInitializer());
  constexpr std::uint64_t largest_table = 16 << 20;
  const std::uint64_t size = layout_.getTypeAllocSize(data->getType());
  if (size > largest_table)
    reject(at, "a constant table in a kernel can have at most 16 MiB: pass a gale::Array instead");
  std::string contents(std::max<std::uint64_t>(size, 1), '\0');
  for (std::size_t i = 0; i < contents.size(); ++i) {
    const llvm::Constant* byte =
        llvm::ConstantFoldLoadFromConst(data, llvm::Type::getInt8Ty(global.getContext()), llvm::APInt(64, i), layout_);
    if (const auto* number = llvm::dyn_cast_or_null<llvm::ConstantInt>(byte))
      contents[i] = static_cast<char>(number->getZExtValue());
  }
  const Expr bytes = pool_.index(std::ssize(contents));
  return add_input({ir::MemoryInput::Kind::table, nullptr, {}, std::move(contents), "a constant table"}, bytes);
}

const ir::Buffer* Memory::buffer_of(Target target, bool writes, const llvm::Instruction& at) {
  Root& root = roots_[target.first];
  if (root.path && target.second) {
    if (root.as_array == nullptr)
      root.as_array = add_input({ir::MemoryInput::Kind::array, nullptr, *root.path, {}, name_at(*root.path)},
                                pool_.variable(ir::i64));
    return root.as_array;
  }
  if (root.path) {
    const bool is_reachable = root.path->offsets.size() == 1 || root.path->argument == closure_argument_;
    if (writes && is_reachable && root.known_bytes >= 0)
      reject(at,
             "a kernel cannot write to a reference parameter or a captured variable, which stay on the host: store "
             "results in an array, and take the handles that it swaps by value");
    if (!is_reachable || root.known_bytes <= 0) reject(at, raw_pointer);
    if (root.buffer == nullptr)
      root.buffer = add_input({ir::MemoryInput::Kind::bytes, nullptr, inside(*root.path, 0), {}, name_at(*root.path)},
                              pool_.index(root.known_bytes));
  } else if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(root.value);
             global != nullptr && root.buffer == nullptr) {
    root.buffer = table_of(*global, at);
  }
  if (root.buffer == nullptr) reject(at, raw_pointer);
  return root.buffer;
}

Expr Memory::dispatch(const Pointer& pointer, std::optional<ir::Type> type, const llvm::Instruction& at,
                      ir::Emitter& out, const Visit& visit) {
  const std::vector<Target> all = targets(pointer.value, at);
  if (all.empty()) reject(at, "this accesses a null pointer or an empty array");
  if (all.size() == 1) return visit(all[0], out);
  const ir::Buffer* result = type ? out.declare(pool_.cell(*type)) : nullptr;
  const std::function<void(std::size_t, ir::Emitter&)> choose = [&](std::size_t i, ir::Emitter& outer) {
    const Expr is_this =
        i + 1 == all.size() ? pool_.truth(true) : equal(pointer.root, static_cast<std::int64_t>(all[i].first));
    outer.when(
        is_this,
        [&](ir::Emitter& inner) {
          const Expr value = visit(all[i], inner);
          if (result != nullptr) inner.store(result, value);
        },
        [&](ir::Emitter& inner) { choose(i + 1, inner); });
  };
  choose(0, out);
  return result != nullptr ? out.load(result) : Expr();
}

Expr Memory::load_from(Target target, Expr offset, ir::Type type, Extent extent, const llvm::Instruction& at,
                       ir::Emitter& out) {
  const Root& root = roots_[target.first];
  const bool is_input = root.path && !target.second && offset.is(Op::constant);
  const auto read = [&](Expr where, ir::Type unit) {
    if (!is_input) return out.load(element_at(buffer_of(target, false, at), where, unit), unit);
    const ir::Path path = inside(*root.path, where->immediate);
    if (path.offsets.size() > 2 && path.argument != closure_argument_) indirect_inputs_.emplace_back(path, &at);
    return input(path, unit);
  };
  const ir::Type unit = unit_for({extent.bytes, is_input ? 8 : extent.alignment});
  if (unit.bytes() == type.bytes()) return read(offset, type);
  Expr bits = pool_.constant(ir::integer_type(type.bits()), 0);
  for (std::int64_t done = 0; done < extent.bytes; done += unit.bytes())
    bits = bits | binary(Op::shl, resize_unsigned(read(offset + done, unit), bits.type()), like(bits, done * 8));
  return convert(Op::bitcast, bits, type);
}

Expr Memory::load(const Pointer& from, ir::Type type, Extent extent, const llvm::Instruction& at, ir::Emitter& out) {
  return dispatch(from, type, at, out, [&](Target target, ir::Emitter& here) {
    return load_from(target, from.offset, type, extent, at, here);
  });
}

void Memory::store(const Pointer& to, Expr value, Extent extent, const llvm::Instruction& at, ir::Emitter& out) {
  const ir::Type unit = unit_for(extent);
  dispatch(to, std::nullopt, at, out, [&](Target target, ir::Emitter& here) {
    const ir::Buffer* buffer = buffer_of(target, true, at);
    const Expr bits = ir::bits_of(value);
    for (std::int64_t done = 0; done < extent.bytes; done += unit.bytes())
      here.store(
          element_at(buffer, to.offset + done, unit),
          unit.bytes() == value.type().bytes() ? value : resize(binary(Op::lshr, bits, like(bits, done * 8)), unit));
    return Expr();
  });
}

Expr Memory::atomic(const Pointer& to, ir::Atomic update, const llvm::Instruction& at, ir::Emitter& out) {
  return dispatch(to, update.value.type(), at, out, [&](Target target, ir::Emitter& here) {
    const ir::Access place = element_at(buffer_of(target, true, at), to.offset, update.value.type());
    return here.atomic(update.kind, update.op, place, update.value, update.expected);
  });
}

void Memory::copy(const Pointer& to, const Pointer& from, Expr bytes, const llvm::MemTransferInst& at,
                  ir::Emitter& out) {
  const ir::Type unit =
      copy_unit(bytes, std::min(at.getDestAlign().valueOrOne(), at.getSourceAlign().valueOrOne()), at);
  const Extent extent{unit.bytes(), unit.bytes()};
  const Expr count = bytes / unit.bytes();
  if (count.is(Op::constant) && count->immediate <= longest_unrolled_copy) {
    std::vector<Expr> values;
    for (std::int64_t i = 0; i < count->immediate; ++i)
      values.push_back(load(advanced(from, pool_.index(i * unit.bytes())), unit, extent, at, out));
    for (const auto [i, value] : llvm::enumerate(values))
      store(advanced(to, pool_.index(static_cast<std::int64_t>(i) * unit.bytes())), value, extent, at, out);
    return;
  }
  const bool may_overlap = llvm::isa<llvm::MemMoveInst>(at);
  if (may_overlap && !are_comparable(to.value, from.value, at))
    reject(at, "a kernel cannot use std::copy or memmove between two arrays, which might overlap: write the loop");
  const Expr backwards = pool_.truth(may_overlap) & equal(to.root, from.root) & less(from.offset, to.offset);
  out.loop(ir::Loop::serial, count, [&](ir::Emitter& body, Expr i) {
    const Expr offset = select(backwards, count - 1 - i, i) * unit.bytes();
    store(advanced(to, offset), load(advanced(from, offset), unit, extent, at, body), extent, at, body);
  });
}

void Memory::fill(const Pointer& to, Expr byte, Expr bytes, const llvm::MemIntrinsic& at, ir::Emitter& out) {
  const ir::Type unit = copy_unit(bytes, at.getDestAlign().valueOrOne(), at);
  const Expr pattern = resize_unsigned(byte, unit) * 0x0101010101010101;
  out.loop(ir::Loop::serial, bytes / unit.bytes(), [&](ir::Emitter& body, Expr i) {
    store(advanced(to, i * unit.bytes()), pattern, {unit.bytes(), unit.bytes()}, at, body);
  });
}

void Memory::reject_stored_pointer(const Pointer& to, const llvm::Instruction& at) {
  for (const Target& target : targets(to.value, at)) buffer_of(target, true, at);
  reject(at, pointer_in_memory);
}

void Memory::check_indirect_inputs() const {
  for (const auto& [path, at] : indirect_inputs_) {
    // A struct may hold a reference to an Array, whose size is then read through it.
    if (llvm::none_of(function_.memories, [&](const ir::MemoryInput& input) { return input.has_size_at(path); }))
      reject(*at, raw_pointer);
  }
}

}  // namespace gale::frontend
