#include "backends/cpu/expressions.hpp"

#include "ir/build.hpp"
#include "ir/support.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

namespace gale::cpu {

using ir::Expr;
using ir::Op;
namespace intrinsic = llvm::Intrinsic;

llvm::Type* Expressions::type_of(ir::Type type) const {
  llvm::Type* element = type.scalar == ir::Scalar::f32   ? out_.getFloatTy()
                        : type.scalar == ir::Scalar::f64 ? out_.getDoubleTy()
                                                         : out_.getIntNTy(static_cast<unsigned>(type.bits()));
  return type.is_vector() ? llvm::FixedVectorType::get(element, static_cast<unsigned>(type.lanes)) : element;
}

llvm::Value* Expressions::operator()(Expr expr) {
  if (expr.is(Op::constant))
    return out_.CreateBitCast(
        out_.getIntN(static_cast<unsigned>(expr.type().bits()), as_unsigned(expr->immediate, expr.type())),
        type_of(expr.type()));
  if (llvm::Value* const* value = known.find(expr)) return *value;
  return known.set(expr, operation(expr));
}

llvm::Value* Expressions::division(Expr expr) {
  const Expr a = expr[0], b = expr[1];
  const bool is_signed = expr.is(Op::div) || expr.is(Op::rem), is_quotient = expr.is(Op::div) || expr.is(Op::udiv);
  const Expr overflows = equal(b, -1) & equal(a, full_range(a.type()).low);
  const Expr divisor = select(is_signed ? equal(b, 0) | overflows : equal(b, 0), like(b, 1), b);
  const bool is_constant = (b.is(Op::broadcast) ? b[0] : b).is(Op::constant);
  if (a.type().is_vector() && a.type().bits() <= 32 && !is_constant) {
    // No processor divides vectors of integers, but a double holds any 32-bit quotient exactly enough.
    const Op widen = is_signed ? Op::signed_to_float : Op::unsigned_to_float;
    const Expr quotient = convert(is_signed ? Op::float_to_signed : Op::float_to_unsigned,
                                  convert(widen, a, ir::f64) / convert(widen, divisor, ir::f64), a.type());
    const llvm::IRBuilderBase::FastMathFlagGuard exact(out_);
    out_.clearFastMathFlags();
    return (*this)(is_quotient ? quotient : a - quotient * divisor);
  }
  const auto opcode = is_signed     ? (is_quotient ? llvm::Instruction::SDiv : llvm::Instruction::SRem)
                      : is_quotient ? llvm::Instruction::UDiv
                                    : llvm::Instruction::URem;
  llvm::Value* dividend = (*this)(a);
  return out_.CreateBinOp(opcode, dividend, (*this)(divisor));
}

llvm::Value* Expressions::lanes_of(Expr expr) {
  llvm::Value* vector = (*this)(expr[0]);
  llvm::Value* index = (*this)(expr[1] & like(expr[1], std::bit_ceil(static_cast<unsigned>(expr[0].type().lanes)) - 1));
  if (!expr.type().is_vector()) return out_.CreateExtractElement(vector, index);
  if (llvm::isa<llvm::Constant>(index))
    return out_.CreateShuffleVector(vector, llvm::PoisonValue::get(vector->getType()), index);
  llvm::Value* result = llvm::PoisonValue::get(type_of(expr.type()));
  for (std::uint64_t lane = 0; lane < static_cast<std::uint64_t>(expr.type().lanes); ++lane)
    result = out_.CreateInsertElement(result, out_.CreateExtractElement(vector, out_.CreateExtractElement(index, lane)),
                                      lane);
  return result;
}

llvm::Value* Expressions::call_library(Expr expr) {
  const ir::MathInfo& function = info(expr->function());
  const ir::Type type = expr.type();
  const bool is_vector_call =
      type.lanes * type.bits() >= 128 && function.cost == ir::MathCost::vector_call && machine_.has_vector_math;
  const int width = is_vector_call ? std::min(type.lanes, machine_.vector_bits / type.bits()) : 1;
  std::string name = fmt::format("{}{}", function.name, type.scalar == ir::Scalar::f32 ? "f" : "");
  if (is_vector_call)
    name = fmt::format("_ZGV{}N{}{}_{}",
                       width * type.bits() == 512   ? 'e'
                       : width * type.bits() == 256 ? 'd'
                                                    : 'b',
                       width, std::string(expr->operands.size(), 'v'), name);

  std::vector<llvm::Type*> parameters;
  for (const Expr operand : expr->operands) parameters.push_back(type_of(operand.type().with_lanes(width)));
  llvm::FunctionCallee callee = out_.GetInsertBlock()->getModule()->getOrInsertFunction(
      name, llvm::FunctionType::get(parameters[0], parameters, false));
  auto* declaration = llvm::cast<llvm::Function>(callee.getCallee());
  declaration->setDoesNotAccessMemory();
  declaration->setDoesNotThrow();
  declaration->setWillReturn();

  std::vector<llvm::Value*> pieces;
  llvm::Value* result = llvm::PoisonValue::get(type_of(type));
  for (int first = 0; first < type.lanes; first += width) {
    std::vector<llvm::Value*> arguments;
    for (const Expr operand : expr->operands) {
      llvm::Value* value = (*this)(operand);
      arguments.push_back(
          width == type.lanes ? value
          : width == 1 ? out_.CreateExtractElement(value, static_cast<std::uint64_t>(first))
                       : out_.CreateShuffleVector(value, llvm::createSequentialMask(static_cast<unsigned>(first),
                                                                                    static_cast<unsigned>(width), 0)));
    }
    pieces.push_back(out_.CreateCall(callee, arguments));
    if (width == 1 && type.is_vector())
      result = out_.CreateInsertElement(result, pieces.back(), static_cast<std::uint64_t>(first));
  }
  return pieces.size() == 1 ? pieces[0] : width == 1 ? result : llvm::concatenateVectors(out_, pieces);
}

llvm::Value* Expressions::reciprocal_root(Expr x) {
  constexpr unsigned width = 16;
  const ir::Type type = x.type();
  const auto lanes = static_cast<unsigned>(type.lanes);
  const Expr one = x.pool().real(type, 1);
  if (machine_.vector_bits != 512 || type.scalar != ir::Scalar::f32 || lanes % width != 0)
    return (*this)(one / math(ir::MathFunction::sqrt, {x}));
  // AVX-512 guesses 14 bits, for denormals too, and one step of Newton's method makes that 2 ulp.
  std::vector<llvm::Value*> pieces;
  for (unsigned first = 0; first < lanes; first += width) {
    llvm::Value* piece = out_.CreateShuffleVector((*this)(x), llvm::createSequentialMask(first, width, 0));
    pieces.push_back(
        out_.CreateIntrinsic(intrinsic::x86_avx512_rsqrt14_ps_512, {}, {piece, piece, out_.getInt16(0xffff)}));
  }
  const Expr guess = x.pool().variable(type);
  known.set(guess, pieces.size() == 1 ? pieces[0] : llvm::concatenateVectors(out_, pieces));
  const Expr error = math(ir::MathFunction::fma, {negate(x * guess), guess, one});
  // For zero and infinity the guess is exact. The error is then NaN, and any positive number will do for it.
  return (*this)(math(ir::MathFunction::fma, {guess * x.pool().real(type, 0.5), minimum(one, error), guess}));
}

llvm::Value* Expressions::call(Expr expr) {
  const ir::MathInfo& function = info(expr->function());
  if (function.cost != ir::MathCost::instruction) return call_library(expr);
  if (expr->function() == ir::MathFunction::rsqrt) return reciprocal_root(expr[0]);
  std::vector<llvm::Value*> arguments;
  for (const Expr operand : expr->operands) arguments.push_back((*this)(operand));
  return out_.CreateIntrinsic(type_of(expr.type()),
                              llvm::Intrinsic::lookupIntrinsicID(fmt::format("llvm.{}", function.name)), arguments);
}

llvm::Value* Expressions::operation(Expr expr) {
  require(!expr.is(Op::variable), "a value is used before it is defined");
  for (const Expr operand : expr->operands) (*this)(operand);
  llvm::Value* a = (*this)(expr[0]);
  llvm::Value* b = (*this)(expr->operands.back());
  llvm::Type* type = type_of(expr.type());
  const bool is_float = expr[0].type().is_float(), exact = expr->exact;
  const auto lanes = static_cast<unsigned>(expr.type().lanes);
  const auto count = [&] { return (*this)(expr[1] & like(expr[1], expr.type().bits() - 1)); };
  switch (expr.op()) {
    case Op::add: return is_float ? out_.CreateFAdd(a, b) : out_.CreateAdd(a, b, "", false, exact);
    case Op::sub: return is_float ? out_.CreateFSub(a, b) : out_.CreateSub(a, b, "", false, exact);
    case Op::mul: return is_float ? out_.CreateFMul(a, b) : out_.CreateMul(a, b, "", false, exact);
    case Op::div: return is_float ? out_.CreateFDiv(a, b) : division(expr);
    case Op::rem:
    case Op::udiv:
    case Op::urem: return division(expr);
    case Op::min:
      return is_float ? out_.CreateSelect(out_.CreateFCmpOLT(b, a), b, a)
                      : out_.CreateBinaryIntrinsic(intrinsic::smin, a, b);
    case Op::max:
      return is_float ? out_.CreateSelect(out_.CreateFCmpOLT(a, b), b, a)
                      : out_.CreateBinaryIntrinsic(intrinsic::smax, a, b);
    case Op::fmin: return out_.CreateMinNum(a, b);
    case Op::fmax: return out_.CreateMaxNum(a, b);
    case Op::umin: return out_.CreateBinaryIntrinsic(intrinsic::umin, a, b);
    case Op::umax: return out_.CreateBinaryIntrinsic(intrinsic::umax, a, b);
    case Op::neg: return out_.CreateFNeg(a);
    case Op::bit_and: return out_.CreateAnd(a, b);
    case Op::bit_or: return out_.CreateOr(a, b);
    case Op::bit_xor: return out_.CreateXor(a, b);
    case Op::shl: return out_.CreateShl(a, count());
    case Op::lshr: return out_.CreateLShr(a, count());
    case Op::ashr: return out_.CreateAShr(a, count());
    case Op::popcount: return out_.CreateUnaryIntrinsic(intrinsic::ctpop, a);
    case Op::leading_zeros: return out_.CreateBinaryIntrinsic(intrinsic::ctlz, a, out_.getFalse());
    case Op::eq: return is_float ? out_.CreateFCmpOEQ(a, b) : out_.CreateICmpEQ(a, b);
    case Op::lt: return is_float ? out_.CreateFCmpOLT(a, b) : out_.CreateICmpSLT(a, b);
    case Op::le: return is_float ? out_.CreateFCmpOLE(a, b) : out_.CreateICmpSLE(a, b);
    case Op::ult: return out_.CreateICmpULT(a, b);
    case Op::sext: return out_.CreateSExt(a, type);
    case Op::zext: return out_.CreateZExt(a, type);
    case Op::trunc: return out_.CreateTrunc(a, type);
    // Idle lanes may hold anything, and poison would spread from them to masks.
    case Op::float_to_signed: return out_.CreateFreeze(out_.CreateFPToSI(a, type));
    case Op::float_to_unsigned: return out_.CreateFreeze(out_.CreateFPToUI(a, type));
    case Op::signed_to_float: return out_.CreateSIToFP(a, type);
    case Op::unsigned_to_float: return out_.CreateUIToFP(a, type);
    case Op::float_cast: return out_.CreateFPCast(a, type);
    case Op::half_to_float:
      return out_.CreateFPExt(out_.CreateBitCast(a, type->getWithNewType(out_.getHalfTy())), type);
    case Op::float_to_half:
      return out_.CreateBitCast(out_.CreateFPTrunc(a, type->getWithNewType(out_.getHalfTy())), type);
    case Op::bitcast: return out_.CreateBitCast(a, type);
    case Op::select: return out_.CreateSelect(a, (*this)(expr[1]), b);
    case Op::math: return call(expr);
    case Op::broadcast: return out_.CreateVectorSplat(lanes, a);
    case Op::ramp: return out_.CreateAdd(out_.CreateVectorSplat(lanes, a), out_.CreateStepVector(type));
    case Op::pack: {
      llvm::Value* vector = llvm::PoisonValue::get(type);
      for (std::uint64_t lane = 0; lane < lanes; ++lane)
        vector = out_.CreateInsertElement(vector, (*this)(expr[lane]), lane);
      return vector;
    }
    case Op::extract: return lanes_of(expr);
    case Op::any: return out_.CreateOrReduce(a);
    case Op::greatest: return out_.CreateIntMaxReduce(a, true);
    default: internal_error("not an operation");
  }
}

}  // namespace gale::cpu
