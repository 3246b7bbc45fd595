#include "frontend/candidates.hpp"
#include "frontend/diagnostics.hpp"
#include "frontend/library_calls.hpp"
#include "frontend/markers.hpp"
#include "frontend/values.hpp"
#include "ir/format.hpp"
#include "ir/work_item.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include <fmt/core.h>

namespace gale::frontend {

using ir::Expr;
using ir::Op;

namespace {

Expr shifted(Op op, Expr value, std::int64_t count) { return binary(op, value, like(value, count)); }

/// Reverses the order of groups of `width` bits.
Expr reversed(Expr value, int width) {
  for (int half = value.type().bits() / 2; half >= width; half /= 2) {
    std::uint64_t low = 0;
    for (int bit = 0; bit < 64; ++bit) low |= static_cast<std::uint64_t>(bit / half % 2 == 0) << bit;
    const Expr mask = like(value, static_cast<ir::Bits>(low));
    value = shifted(Op::shl, value & mask, half) | (shifted(Op::lshr, value, half) & mask);
  }
  return value;
}

/// `high` and `low` side by side, shifted left by `count` modulo the width; the upper half.
Expr funnel(Expr high, Expr low, Expr count) {
  return binary(Op::shl, high, count) | binary(Op::lshr, shifted(Op::lshr, low, 1), ~count);
}

Expr is_in_class(Expr value, std::uint64_t classes) {
  const ir::Type integer = ir::integer_type(value.type().bits());
  const Expr bits = convert(Op::bitcast, value, integer);
  const Expr magnitude = bits & like(bits, ir::full_range(integer).high);
  const ir::Bits normal = ir::Bits{1} << (value.type() == ir::f32 ? 23 : 52);
  const ir::Bits infinite = ir::full_range(integer).high - (normal - 1);
  const auto between = [&](ir::Bits low, ir::Bits high) { return ~less(magnitude, low) & ~less(high, magnitude); };
  const std::array<std::pair<Expr, llvm::FPClassTest>, 6> kinds = {
      {{between(0, 0), llvm::fcZero},
       {between(1, normal - 1), llvm::fcSubnormal},
       {between(normal, infinite - 1), llvm::fcNormal},
       {between(infinite, infinite), llvm::fcInf},
       {between(infinite + 1, infinite + normal / 2 - 1), llvm::fcSNan},
       {~less(magnitude, infinite + normal / 2), llvm::fcQNan}}};
  ir::Pool& pool = value.pool();
  Expr result = pool.truth(false);
  for (const auto& [holds, kind] : kinds) {
    const auto wanted = [&](llvm::FPClassTest sign) {
      return pool.truth((classes & kind & (sign | llvm::fcNan)) != 0);
    };
    result = result | (holds & select(less(bits, 0), wanted(llvm::fcNegative), wanted(llvm::fcPositive)));
  }
  return result;
}

Parts with_overflow(const llvm::WithOverflowInst& instruction, Expr a, Expr b) {
  const bool is_signed = instruction.isSigned();
  if (instruction.getBinaryOp() == llvm::Instruction::Add)
    return {a + b, is_signed ? less(((a + b) ^ a) & ((a + b) ^ b), 0) : binary(Op::ult, a + b, a)};
  if (instruction.getBinaryOp() == llvm::Instruction::Sub)
    return {a - b, is_signed ? less((a ^ b) & ((a - b) ^ a), 0) : binary(Op::ult, a, b)};
  const Expr misses = ~equal(a, 0) & ~equal(binary(is_signed ? Op::div : Op::udiv, a * b, a), b);
  return {a * b, is_signed ? misses | (equal(a, -1) & equal(b, ir::full_range(b.type()).low)) : misses};
}

}  // namespace

std::string Values::literal(const llvm::Value* value) const {
  llvm::StringRef text;
  if (!llvm::getConstantStringInfo(value, text)) reject(*current_, "a text in a kernel must be one string literal");
  return text.str();
}

void Values::print(const llvm::CallInst& instruction, unsigned format_operand, ir::Emitter& out) {
  if (!instruction.use_empty()) reject(instruction, "a kernel cannot use the result of printf");
  std::string format = literal(instruction.getArgOperand(format_operand));
  std::vector<Expr> values;
  unsigned next = format_operand + 1;
  for (std::size_t done = 0;; ++next) {
    const ir::Conversion conversion = ir::next_conversion(format, done);
    if (conversion.start == std::string::npos) break;
    const auto is_one_of = [&](llvm::StringRef letters) { return letters.contains(conversion.letter); };
    const llvm::Value* value = next < instruction.arg_size() ? instruction.getArgOperand(next) : nullptr;
    const llvm::Type* type = value != nullptr ? value->getType() : nullptr;
    if (type == nullptr || !(type->isPointerTy()  ? is_one_of("s")
                             : type->isDoubleTy() ? is_one_of("fFeEgGaA")
                                                  : is_one_of("diuxXoc")))
      reject(instruction,
             "printf in a kernel takes numbers and string literals, each with its own conversion, and no '*'");
    done = conversion.end;
    if (!type->isPointerTy()) {
      values.push_back(scalar(value));
      continue;
    }
    const std::string padded =
        ir::escaped_for_printf(ir::print_one(fmt::format("%{}s", conversion.flags), literal(value).c_str()));
    format.replace(conversion.start, conversion.end - conversion.start, padded);
    done = conversion.start + padded.size();
  }
  out.add(ir::Report{ir::Report::Kind::print, pool_.text(format), std::move(values)});
}

void Values::multiply_add(const llvm::CallInst& instruction, ir::Emitter& out) {
  using ir::Collective;
  // The kinds start with the values of detail::FactorFormat.
  const auto kind = static_cast<Collective::Kind>(scalar(instruction.getArgOperand(2))->immediate);
  const ir::Type sum = kind == Collective::Kind::i8 ? ir::i32 : ir::f32;
  constexpr Extent extent{4, 4};
  const auto word = [&](unsigned operand, int i) {
    Pointer place = pointer(instruction.getArgOperand(operand));
    place.offset = place.offset + i * extent.bytes;
    return place;
  };
  Parts operands;
  const auto read = [&](unsigned operand, int count, ir::Type type) {
    for (int i = 0; i < count; ++i) operands.push_back(memory_.load(word(operand, i), type, extent, instruction, out));
  };
  read(3, Collective::a_words, ir::i32);
  read(4, Collective::b_words, ir::i32);
  read(5, Collective::c_words, sum);
  const Expr result = pool_.variable(sum.with_lanes(Collective::c_words));
  out.add(Collective{kind, result, std::move(operands)});
  for (int i = 0; i < Collective::c_words; ++i)
    memory_.store(word(5, i), extract(result, pool_.constant(ir::i32, i)), extent, instruction, out);
}

Parts Values::marker(const llvm::CallInst& instruction, ir::Emitter& out) {
  const auto operand = [&](unsigned i) { return scalar(instruction.getArgOperand(i)); };
  const auto id = [&](ir::WorkItemField field) {
    const auto along = [&](int dimension) { return memory_.input(ir::work_item_path(field, dimension), ir::i64); };
    return Parts{select(equal(operand(1), 0), along(0), select(equal(operand(1), 1), along(1), along(2)))};
  };
  const auto extremum = [&](Op if_signed, Op if_unsigned) {
    const Op op = operand(2).is_constant(1) ? if_signed : if_unsigned;
    return Parts{memory_.atomic(pointer(instruction.getArgOperand(0)),
                                {ir::Atomic::Kind::combine, op, {}, {}, operand(1)}, instruction, out)};
  };
  switch (marker_of(instruction)) {
    case Marker::elements: return parts(instruction.getArgOperand(0));
    case Marker::size: memory_.note_array(instruction.getArgOperand(1), instruction); return {operand(0)};
    case Marker::fail:
      out.add(ir::Report{ir::Report::Kind::failure, pool_.text(literal(instruction.getArgOperand(0)))});
      return {};
    case Marker::group_id: return id(ir::WorkItemField::group_id);
    case Marker::local_id: return id(ir::WorkItemField::local_id);
    case Marker::global_id: return id(ir::WorkItemField::global_id);
    case Marker::barrier: out.add(ir::Barrier{}); return {};
    case Marker::local_array: return {memory_.root_number(&instruction, instruction), pool_.index(0)};
    case Marker::shuffle: return {out.shuffle(operand(1), operand(2), KernelContext::sub_group_size())};
    case Marker::agree:
      out.add(ir::Collective{
          ir::Collective::Kind::agree, {}, {operand(2), operand(3), operand(4), operand(5), operand(6)}});
      return {};
    case Marker::multiply_add: multiply_add(instruction, out); return {};
    case Marker::atomic_min: return extremum(Op::min, Op::umin);
    case Marker::atomic_max: return extremum(Op::max, Op::umax);
    case Marker::half_to_float: return {convert(Op::half_to_float, operand(0), ir::f32)};
    case Marker::float_to_half: return {convert(Op::float_to_half, operand(0), ir::i16)};
    default: return {pool_.truth(true)};  // A parallel loop's test, which its For stands for.
  }
}

Parts Values::intrinsic(const llvm::CallInst& instruction, ir::Emitter& out) {
  namespace id = llvm::Intrinsic;
  const auto operand = [&](unsigned i) { return scalar(instruction.getArgOperand(i)); };
  const auto unary = [](Op op, Expr value) { return make(op, value.type(), {value}); };
  if (const auto* checked = llvm::dyn_cast<llvm::WithOverflowInst>(&instruction))
    return with_overflow(*checked, operand(0), operand(1));
  if (const auto* copy = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
    const auto* transfer = llvm::dyn_cast<llvm::MemTransferInst>(copy);
    const Pointer to = pointer(copy->getRawDest());
    const Expr bytes = wide(copy->getLength(), false);
    if (transfer != nullptr)
      memory_.copy(to, pointer(transfer->getRawSource()), bytes, *transfer, out);
    else if (!llvm::isa<llvm::UndefValue>(copy->getArgOperand(1)))
      memory_.fill(to, operand(1), bytes, *copy, out);
    return {};
  }
  switch (instruction.getIntrinsicID()) {
    case id::lifetime_start:
    case id::lifetime_end:
    case id::prefetch:
    case id::stackrestore:
    case id::experimental_noalias_scope_decl: return {};
    case id::stacksave:
      reject(instruction, "a kernel cannot have an array of variable length: give it a constant size");
    case id::threadlocal_address: return parts(instruction.getArgOperand(0));
    case id::expect: return {operand(0)};
    case id::is_constant: return {pool_.truth(false)};
    case id::trap: out.add(ir::Report{ir::Report::Kind::failure, "the kernel reached a trap"}); return {};
    case id::fmuladd: return {operand(0) * operand(1) + operand(2)};
    case id::smin: return {minimum(operand(0), operand(1))};
    case id::smax: return {maximum(operand(0), operand(1))};
    case id::umin: return {binary(Op::umin, operand(0), operand(1))};
    case id::umax: return {binary(Op::umax, operand(0), operand(1))};
    case id::minnum: return library(instruction, "fmin", out);
    case id::maxnum: return library(instruction, "fmax", out);
    case id::powi:
      return {math(ir::MathFunction::pow, {operand(0), convert(Op::signed_to_float, operand(1), operand(0).type())})};
    case id::ctpop: return {unary(Op::popcount, operand(0))};
    case id::ctlz: return {unary(Op::leading_zeros, operand(0))};
    case id::cttz: return {unary(Op::popcount, ~operand(0) & (operand(0) - 1))};
    case id::bswap: return {reversed(operand(0), 8)};
    case id::bitreverse: return {reversed(operand(0), 1)};
    case id::fshl: return {funnel(operand(0), operand(1), operand(2))};
    case id::fshr:
      return {binary(Op::shl, shifted(Op::shl, operand(0), 1), ~operand(2)) | binary(Op::lshr, operand(1), operand(2))};
    case id::is_fpclass: return {is_in_class(operand(0), static_cast<std::uint64_t>(operand(1)->immediate))};
    default: return library(instruction, id::getBaseName(instruction.getIntrinsicID()).rsplit("llvm.").second, out);
  }
}

Parts Values::library(const llvm::CallInst& instruction, llvm::StringRef name, ir::Emitter& out) {
  Parts operands;
  std::vector<const llvm::Value*> outputs;
  for (const llvm::Value* operand : instruction.args()) {
    if (operand->getType()->isPointerTy())
      outputs.push_back(operand);
    else if (operand->getType()->isVectorTy())  // How a std::complex<float> is passed.
      operands.insert(operands.end(),
                      {vector_element(operand, pool_.index(0)), vector_element(operand, pool_.index(1))});
    else
      operands.push_back(scalar(operand));
  }
  std::optional<Parts> results = operands.empty() ? std::nullopt : expand_library_call(name, operands);
  if (!results) reject(instruction, explain_call(*instruction.getCalledFunction()));
  for (const llvm::Value* output : llvm::reverse(outputs)) {
    const std::int64_t bytes = results->back().type().bytes();
    memory_.store(pointer(output), results->back(), {bytes, bytes}, instruction, out);
    results->pop_back();
  }
  if (!instruction.getType()->isVectorTy()) return *results;
  const auto bits = [&](std::size_t i) {
    return resize_unsigned(convert(Op::bitcast, (*results)[i], ir::i32), ir::i64);
  };
  return {bits(0) | shifted(Op::shl, bits(1), 32)};
}

Parts Values::call(const llvm::CallInst& instruction, ir::Emitter& out) {
  if (instruction.isInlineAsm()) reject(instruction, "a kernel cannot contain assembly: write it in C++");
  const llvm::Function* callee = instruction.getCalledFunction();
  if (callee == nullptr)
    reject(instruction,
           "a kernel cannot call a virtual function or through a function pointer: pass a lambda to a template");
  if (marker_of(*callee) != Marker::none) return marker(instruction, out);
  if (callee->isIntrinsic()) return intrinsic(instruction, out);
  const llvm::StringRef name = callee->getName();
  if (name == "printf" || name == "__printf_chk") {
    print(instruction, name == "printf" ? 0 : 1, out);
  } else if (name == "puts") {
    out.add(ir::Report{ir::Report::Kind::print,
                       pool_.text(ir::escaped_for_printf(literal(instruction.getArgOperand(0))) + '\n')});
  } else if (is_assertion_failure(name)) {
    const std::string condition = literal(instruction.getArgOperand(name == "__assert_fail" ? 0 : 3));
    out.add(ir::Report{ir::Report::Kind::failure, pool_.text(fmt::format("assertion '{}' failed", condition))});
  } else {
    return library(instruction, generic_name(name), out);
  }
  return {};
}

}  // namespace gale::frontend
