#include "passes/math_modes.hpp"

#include "ir/evaluate.hpp"

namespace gale::passes {

void apply_math_mode(Block& body, Context& context) {
  const Math mode = context.options.math;
  rewrite_expressions(body, [&](Expr node) {
    if (!node.type().is_float()) return node;
    const Expr one = context.pool.real(node.type(), 1);
    if (node.is(Op::div) && mode != Math::strict && node[1].is(Op::math) && node[1]->function() == MathFunction::sqrt &&
        (node[0] == one || mode == Math::fast))
      return node[0] * math(MathFunction::rsqrt, {node[1][0]});
    if (node.is(Op::div) && mode == Math::fast && node[1].is(Op::constant)) return node[0] * (one / node[1]);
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
