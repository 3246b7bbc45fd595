#include "ir/simplify.hpp"

#include "ir/build.hpp"
#include "ir/evaluate.hpp"
#include "ir/polynomial.hpp"

#include <algorithm>
#include <cmath>

#include <bit>

namespace gale::ir {
namespace {

std::optional<Bits> splat(Expr expr) { return (expr.is(Op::broadcast) ? expr[0] : expr).constant(); }

bool is_natural(Expr expr) { return expr.range().low >= 0; }

bool is_real(Expr expr, double value) { return splat(expr) == float_bits(value, expr.type()); }

Expr simplify_float(Op op, Expr a, Expr b) {
  if (op == Op::add && is_real(a, -0.0)) return b;
  if (op == Op::add && is_real(b, -0.0)) return a;
  if (op == Op::mul && is_real(a, 1)) return b;
  if ((op == Op::mul || op == Op::div) && is_real(b, 1)) return a;
  if ((op == Op::min || op == Op::max) && a == b) return a;
  return {};
}

/// Splits off the multiples of a constant divisor: (d * q + r) / d is q + r / d where nothing is negative.
Expr simplify_division(Op op, Expr a, std::int64_t divisor) {
  if (divisor == 1) return op == Op::div ? a : like(a, 0);
  if (divisor <= 0 || a.type().is_vector()) return {};
  if (op == Op::rem && is_natural(a) && a.range().high < divisor) return a;
  const auto [quotient, remainder] = Polynomial::exactly(a).divide(divisor);
  if (quotient.is_zero()) return {};
  const Expr rest = remainder.to_expr(a.pool());
  const bool fits = rest.range().within(full_range(a.type()));
  if (!remainder.is_zero() && !(fits && is_natural(rest) && is_natural(a))) return {};
  const Expr narrow_rest = resize(rest, a.type());
  return op == Op::rem ? narrow_rest % divisor : resize(quotient.to_expr(a.pool()), a.type()) + narrow_rest / divisor;
}

Expr simplify_bitwise(Op op, Expr a, Expr b) {
  const Bits ones = wrap(~std::uint64_t{0}, a.type());
  const std::optional<Bits> right = splat(b);
  const auto is_widened_truth = [](Expr expr) { return expr.is(Op::zext) && expr[0].type().is_bool(); };
  if (is_widened_truth(a) && is_widened_truth(b)) return convert(Op::zext, binary(op, a[0], b[0]), a.type());
  if (op == Op::bit_xor) {
    if (a == b) return like(a, 0);
    // Constants move to the outside of a chain, where they meet.
    if (b.is(Op::bit_xor) && splat(b[1])) return (a ^ b[0]) ^ b[1];
    if (!right && a.is(Op::bit_xor) && splat(a[1])) return (a[0] ^ b) ^ a[1];
    if (right && a.is(Op::bit_xor) && splat(a[1])) return a[0] ^ (a[1] ^ b);
    return right == 0 ? a : Expr();
  }
  const Bits neutral = op == Op::bit_and ? ones : 0;
  if (a == b || right == neutral) return a;
  if (right == (neutral ^ ones)) return b;
  if (negated(a) == b || negated(b) == a) return like(a, neutral ^ ones);
  if (a.is(op) && (a[0] == b || a[1] == b)) return a;
  const bool covers = right > 0 && (*right & (*right + (*right != full_range(i64).high))) == 0;
  return op == Op::bit_and && covers && is_natural(a) && a.range().high <= right ? a : Expr();
}

/// Whether a power of two divides a number does not depend on its sign.
Expr as_test_of_bits(Expr remainder) {
  if (remainder.is(Op::trunc) && remainder->exact) remainder = remainder[0];
  const Bits divisor = remainder.is(Op::rem) ? splat(remainder[1]).value_or(0) : 0;
  if (divisor < 2 || !std::has_single_bit(static_cast<std::uint64_t>(divisor)) || is_natural(remainder[0])) return {};
  return equal(remainder[0] & like(remainder[0], divisor - 1), 0);
}

Expr simplify_integer(Op op, Expr a, Expr b) {
  const std::optional<Bits> right = splat(b);
  const bool commutes = op == Op::add || op == Op::mul || is_bitwise(op) || op == Op::eq;
  if (commutes && splat(a) && !right) return binary(op, b, a);
  const bool natural = is_natural(a) && is_natural(b);
  switch (op) {
    case Op::add:
      if (right && a.is(Op::add) && splat(a[1])) return a[0] + (a[1] + b);
      return right == 0 ? a : Expr();
    case Op::sub:
      if (a == b) return like(a, 0);
      if (a.is(Op::add) && a[0] == b) return a[1];
      return right ? a + negate(b) : Expr();
    case Op::mul:
      if (right && a.is(Op::mul) && splat(a[1])) return a[0] * (a[1] * b);
      return right == 1 ? a : Expr();
    case Op::div:
    case Op::rem: return right ? simplify_division(op, a, *right) : Expr();
    case Op::udiv: return right == 1 ? a : natural ? a / b : Expr();
    case Op::urem: return natural ? a % b : Expr();
    case Op::ult: return natural ? less(a, b) : Expr();
    case Op::umin: return natural && a.range().high <= b.range().low ? a : Expr();
    case Op::min: return a == b || a.range().high <= b.range().low ? a : b.range().high <= a.range().low ? b : Expr();
    case Op::max: return a == b || a.range().low >= b.range().high ? a : b.range().low >= a.range().high ? b : Expr();
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return simplify_bitwise(op, a, b);
    case Op::shl:
      return right >= 0 && right < a.type().bits() ? a * static_cast<Bits>(std::uint64_t{1} << *right) : Expr();
    case Op::lshr:
    case Op::ashr: return right == 0 ? a : Expr();
    case Op::le: return ~less(b, a);
    case Op::lt: return a == b ? a.pool().constant(boolean.with_lanes(a.type().lanes), 0) : Expr();
    case Op::eq:
      if (a == b) return a.pool().constant(boolean.with_lanes(a.type().lanes), 1);
      if (a.type().is_bool()) return ~(a ^ b);
      if (b.is(Op::add) && b[0] == a) return equal(b[1], 0);
      if (right == 0 && a.is(Op::bit_or) && splat(a[1]))
        return a.pool().constant(boolean.with_lanes(a.type().lanes), 0);
      if (a.is(Op::zext) && b.is(Op::zext) && a[0].type() == b[0].type()) return equal(a[0], b[0]);
      if (right && a.is(Op::zext) && a[0].type().is_bool()) return right == 1 ? a[0] : ~a[0];
      return right == 0 ? as_test_of_bits(a) : Expr();
    default: return {};
  }
}

Expr simplify_conversion(const Node& node, Expr value) {
  const Type type = node.type;
  const bool extended = value.is(Op::sext) || value.is(Op::zext);
  switch (node.op) {
    case Op::zext:
      if (is_natural(value) && !value.type().is_bool()) return convert(Op::sext, value, type);
      return value.is(Op::zext) ? convert(Op::zext, value[0], type) : Expr();
    case Op::sext:
      if (value.is(Op::trunc) && value->exact && !value.type().is_bool()) return resize(value[0], type);
      return extended ? convert(value.op(), value[0], type) : Expr();
    case Op::trunc:
      if (value.is(Op::trunc)) return convert(Op::trunc, value[0], type);
      if (!extended) return {};
      return convert(type.bits() > value[0].type().bits() ? value.op() : Op::trunc, value[0], type);
    case Op::float_cast:
      return value.is(Op::float_cast) && value[0].type() == type && type.bits() == 32 ? value[0] : Expr();
    case Op::bitcast: return value.is(Op::bitcast) ? convert(Op::bitcast, value[0], type) : Expr();
    default: return {};
  }
}

/// Recognises `x < y ? x : y` and its mirror image, keeping C++'s choice where a float is NaN.
Expr as_extremum(Expr condition, Expr if_true, Expr if_false) {
  if (condition.is(Op::le)) return {};
  if (const std::optional<bool> is_unsigned = orders(condition, if_true, if_false))
    return binary(*is_unsigned ? Op::umin : Op::min, if_false, if_true);
  if (const std::optional<bool> is_unsigned = orders(condition, if_false, if_true))
    return binary(*is_unsigned ? Op::umax : Op::max, if_false, if_true);
  return {};
}

Expr simplify_select(Expr condition, Expr if_true, Expr if_false) {
  if (const std::optional<Bits> known = splat(condition)) return *known != 0 ? if_true : if_false;
  if (if_true == if_false) return if_true;
  if (const Expr opposite = negated(condition)) return select(opposite, if_false, if_true);
  if (if_true.is(Op::select) && if_true[0] == condition) return select(condition, if_true[1], if_false);
  if (if_false.is(Op::select) && if_false[0] == condition) return select(condition, if_true, if_false[2]);
  if (!if_true.type().is_bool()) return as_extremum(condition, if_true, if_false);
  if (const std::optional<Bits> known = splat(if_true))
    return *known != 0 ? condition | if_false : ~condition & if_false;
  if (const std::optional<Bits> known = splat(if_false))
    return *known != 0 ? ~condition | if_true : condition & if_true;
  return {};
}

}  // namespace

std::optional<bool> fit_as_unsigned(Expr x, Expr y, Type type) {
  const auto both_within = [&](Range range) { return x.range().within(range) && y.range().within(range); };
  if (both_within(full_range(type))) return false;
  if (both_within({0, static_cast<Bits>(as_unsigned(-1, type))})) return true;
  return std::nullopt;
}

std::optional<bool> orders(Expr comparison, Expr smaller, Expr larger) {
  if (!comparison.is(Op::lt) && !comparison.is(Op::le) && !comparison.is(Op::ult)) return std::nullopt;
  const Expr x = comparison[0], y = comparison[1];
  const Type type = smaller.type();
  if (x == smaller && y == larger) return comparison.is(Op::ult);
  if (x.type().is_float() || type.is_float() || x.type().bits() <= type.bits()) return std::nullopt;
  const std::optional<bool> is_unsigned = fit_as_unsigned(x, y, type);
  if (!is_unsigned || resize(x, type) != smaller || resize(y, type) != larger) return std::nullopt;
  return *is_unsigned || comparison.is(Op::ult);
}

Expr simplify(const Node& node) {
  const Expr first = node.operands[0];
  switch (node.op) {
    case Op::select: return simplify_select(first, node.operands[1], node.operands[2]);
    case Op::neg: return first.is(Op::neg) ? first[0] : Expr();
    case Op::divisor: return first.range().low > 0 || first.range().high < 0 ? first : Expr();
    case Op::any:
    case Op::greatest: return first.is(Op::broadcast) ? first[0] : Expr();
    case Op::extract:
      if (first.is(Op::broadcast)) return broadcast(first[0], node.type.lanes);
      if (const std::optional<Bits> lane = node.operands[1].constant(); lane && first.is(Op::pack))
        return first[static_cast<std::size_t>(*lane) % first->operands.size()];
      return {};
    case Op::math:
      // The square is correctly rounded, as the host's pow is here.
      return node.function() == MathFunction::pow && is_real(node.operands[1], 2) ? first * first : Expr();
    default: break;
  }
  if (info(node.op).signature == Signature::conversion) return simplify_conversion(node, first);
  if (info(node.op).operands != 2) return {};
  return first.type().is_float() ? simplify_float(node.op, first, node.operands[1])
                                 : simplify_integer(node.op, first, node.operands[1]);
}

}  // namespace gale::ir
