#include "passes/unroll.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

/// The statements that would be left if all loops ran their longest and were unrolled, up to `most`.
std::int64_t unrolled_statements(const Block& block, std::int64_t most) {
  std::int64_t count = 0;
  for (const Stmt& stmt : block) {
    const std::int64_t copies =
        stmt.is<For>() ? std::clamp<std::int64_t>(stmt.as<For>()->extent.range().high, 0, most) : 1;
    for (const Block* inner : blocks_of(stmt)) count += copies * unrolled_statements(*inner, most);
    count = std::min(count + 1, most);
  }
  return count;
}

}  // namespace

std::int64_t code_size(Statements statements) {
  ExprSet seen;
  std::int64_t size = 0;
  const std::function<void(Expr)> count = [&](Expr expr) {
    if (expr->operands.empty() || !seen.insert(expr).second) return;
    size += expr.is(Op::math) && info(expr->function()).cost != MathCost::instruction ? 20 : 1;
    std::ranges::for_each(expr->operands, std::cref(count));
  };
  walk(statements, [&](const Stmt& stmt) {
    ++size;
    for_each_operand(stmt, count);
  });
  return size;
}

void unroll(const For& loop, Block& out, Pool& pool) {
  for (std::int64_t i = 0; i < loop.extent->immediate; ++i)
    Cloner(pool).replace(loop.index, like(loop.index, i)).copy(loop.body, out);
}

bool unroll_small_loops(Block& block, Pool& pool) {
  constexpr std::int64_t longest = 16, longest_over_locals = 32, largest = 1500;
  bool has_unrolled = false;
  rewrite(block, pool, [&](Stmt& stmt, Emitter& out) {
    const For* loop = stmt.as<For>();
    if (!is_loop(stmt, Loop::serial) || !loop->extent.is(Op::constant) || has<While, Barrier>(loop->body)) return false;
    const bool indexes_local = std::ranges::any_of(uses_in(loop->body), [&](const Use& use) {
      return use.buffer()->space == Space::local && uses(use.access->index, loop->index);
    });
    // The rows of a triangle have constant lengths only once the loop around them is unrolled.
    const bool keeps_a_loop = any_statement(loop->body, [&](const Stmt& inner) {
      return inner.is<For>() && (inner.as<For>()->extent.is(Op::constant) || !is_loop(inner, Loop::serial));
    });
    const std::int64_t count = loop->extent->immediate;
    if (keeps_a_loop || count > (indexes_local ? longest_over_locals : longest) ||
        count * code_size(loop->body) > largest || count * unrolled_statements(loop->body, 4 * largest) > 4 * largest)
      return false;
    Block copies;
    unroll(*loop, copies, pool);
    if (has<For>(copies) && (!unroll_small_loops(copies, pool) || has<For>(copies) || code_size(copies) > 2 * largest))
      return false;
    append(out.block(), std::move(copies));
    return has_unrolled = true;
  });
  return has_unrolled;
}

}  // namespace gale::passes
