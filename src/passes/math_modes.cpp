#include "passes/math_modes.hpp"

#include "ir/evaluate.hpp"

#include <cmath>

namespace gale::passes {
namespace {

/// A whole or half power by products and a root, if their roundings stay within what the mode allows.
Expr small_power(Expr x, double exponent, Math mode) {
  const double size = std::abs(exponent);
  if (!(size > 0 && size <= 32) || 2 * size != std::floor(2 * size)) return {};
  const int whole = static_cast<int>(size);
  const bool has_root = size != whole;
  const int roundings = (exponent < 0 ? 2 : 1) * whole - 1 + (has_root ? 2 : 0);
  if (roundings > 4 && mode != Math::fast) return {};
  const auto real = [&](double value) { return x.pool().real(x.type(), value); };
  // Unlike sqrt, pow drops the sign of zero and of infinity.
  if (has_root && mode != Math::fast) x = select(equal(x, real(-HUGE_VAL)), real(HUGE_VAL), x + real(0));
  Expr power = real(1), square = exponent < 0 ? real(1) / x : x;
  for (int bits = whole; bits > 0; bits /= 2, square = square * square)
    if (bits % 2 == 1) power = power * square;
  const Expr root = math(MathFunction::sqrt, {x});
  return !has_root ? power : exponent < 0 ? power / root : power * root;
}

}  // namespace

void apply_math_mode(Block& body, Context& context) {
  const Math mode = context.options.math;
  rewrite_expressions(body, [&](Expr node) {
    if (!node.type().is_float()) return node;
    const Expr one = context.pool.real(node.type(), 1);
    if (node.is(Op::div) && mode != Math::strict && node[1].is(Op::math) && node[1]->function() == MathFunction::sqrt &&
        (node[0] == one || mode == Math::fast))
      return node[0] * math(MathFunction::rsqrt, {node[1][0]});
    if (node.is(Op::div) && mode == Math::fast && node[1].is(Op::constant)) return node[0] * (one / node[1]);
    if (node.is(Op::math) && node->function() == MathFunction::pow && node[1].is(Op::constant) &&
        mode != Math::strict) {
      if (const Expr power = small_power(node[0], float_value(node[1]->immediate, node.type()), mode)) return power;
    }
    if (node.is(Op::math) && node->function() == MathFunction::hypot && !context.target.is_cpu()) {
      // A GPU's error of an ulp would overflow where the smaller side is too small to count.
      const Expr a = math(MathFunction::fabs, {node[0]}), b = math(MathFunction::fabs, {node[1]});
      const Expr tiny = context.pool.real(node.type(), 0x1p-30);
      return select(less(b, a * tiny), a, select(less(a, b * tiny), b, node));
    }
    const bool needs_double = node.is(Op::math) && info(node->function()).cost == MathCost::loose && node.type() == f32;
    if (needs_double && mode != Math::fast && !context.target.is_cpu() && context.target.has_double)
      return convert(Op::float_cast, math(node->function(), {convert(Op::float_cast, node[0], f64)}), f32);
    return node;
  });
}

}  // namespace gale::passes
