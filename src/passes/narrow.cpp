#include "passes/narrow.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

bool fits(Expr value) { return value.type() == i64 && value.range().within(full_range(i32)); }

Expr low_half(Expr value, ExprMap& known) {
  if (value.type() != i64) return value;
  if (const auto found = known.find(value); found != known.end()) return found->second;
  const auto half = [&](std::size_t operand) { return low_half(value[operand], known); };
  Expr result = resize(value, i32);
  switch (value.op()) {
    case Op::div:
    case Op::rem:
    case Op::min:
    case Op::max:
      if (!fits(value) || !fits(value[0]) || !fits(value[1]) || value[0].range().low == full_range(i32).low) break;
      [[fallthrough]];
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: result = binary(value.op(), half(0), half(1)); break;
    case Op::select: result = select(value[0], half(1), half(2)); break;
    default: break;
  }
  return known[value] = result;
}

}  // namespace

Expr low_half(Expr value) {
  ExprMap known;
  return low_half(value, known);
}

void narrow_integers(Kernel& kernel, Pool& pool) {
  ExprMap counters, halves;
  const auto narrow_counter = [&](Expr& index) {
    if (!index.is(Op::variable) || !fits(index)) return;
    const Expr narrow = pool.variable(i32, index.range());
    counters[index] = resize(narrow, i64);
    index = narrow;
  };
  narrow_counter(kernel.group);
  narrow_counter(kernel.thread);
  walk_mutable(kernel.body, [&](Stmt& stmt) {
    if (For* loop = stmt.as<For>(); loop != nullptr && fits(loop->extent)) narrow_counter(loop->index);
  });

  rewrite_expressions(kernel.body, [&](Expr node) {
    const auto half = [&](std::size_t operand) { return low_half(node[operand], halves); };
    if (counters.contains(node)) return counters[node];
    if (node.is(Op::trunc) && node[0].type() == i64) return resize(half(0), node.type());
    if (node->operands.empty() || !std::ranges::all_of(node->operands, fits)) return node;
    if (node.is(Op::lt) || node.is(Op::eq)) return binary(node.op(), half(0), half(1));
    if (node.is(Op::signed_to_float)) return convert(Op::signed_to_float, half(0), node.type());
    const bool keeps_range = (node.is(Op::div) || node.is(Op::rem) || node.is(Op::min) || node.is(Op::max)) &&
                             low_half(node, halves).range().within(node.range());
    return keeps_range ? resize(low_half(node, halves), i64) : node;
  });

  walk_mutable(kernel.body, [&](Stmt& stmt) {
    if (For* loop = stmt.as<For>(); loop != nullptr && loop->index.type() == i32)
      loop->extent = low_half(loop->extent, halves);
    for_each_access(stmt, [&](Access& access, Type) {
      // Arithmetic that might wrap would hide strides, and keep constants out of addressing modes.
      const Expr narrow = low_half(access.index, halves);
      if (!access.buffer->is_variable() && fits(access.index) && narrow.range().within(access.index.range()))
        access.index = narrow;
    });
  });
}

}  // namespace gale::passes
