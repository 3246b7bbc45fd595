#include "passes/reshape.hpp"

#include "passes/nest.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

/// The longest row that the loop's index is divided into, or 0.
std::int64_t row_length(const For& loop) {
  // Shorter rows would leave lanes idle.
  constexpr std::int64_t shortest = 16;
  const std::int64_t extent = loop.extent.constant().value_or(0);
  const Polynomial index = Polynomial::exactly(loop.index);
  std::int64_t longest = 0;
  ExprSet seen;
  const std::function<void(Expr)> visit = [&](Expr node) {
    if (!seen.insert(node).second) return;
    std::ranges::for_each(node->operands, std::cref(visit));
    if ((!node.is(Op::div) && !node.is(Op::rem)) || node.type().is_float()) return;
    const std::int64_t length = node[1].constant().value_or(0);
    if (length >= shortest && length < extent && extent % length == 0 && Polynomial::exactly(node[0]) == index)
      longest = std::max(longest, length);
  };
  walk(loop.body, [&](const Stmt& stmt) { for_each_operand(stmt, visit); });
  return longest;
}

bool split_flat_index(Stmt& stmt, Pool& pool) {
  const For& loop = *stmt.as<For>();
  const std::int64_t length = row_length(loop);
  if (length == 0) return false;
  const Expr rows = loop.extent / length, columns = pool.index(length);
  const std::vector<Axis> axes{{pool.counter(rows), rows}, {pool.counter(columns), columns}};
  Block body = Cloner(pool).replace(loop.index, axes[0].index * length + axes[1].index)(loop.body);
  stmt = std::move(in_loops(Loop::parallel, axes, std::move(body), stmt.where)[0]);
  return true;
}

/// Around straight code a guard costs next to nothing, and the whole range is the better aligned.
bool shrink_to_guard(Stmt& stmt, Pool& pool, Facts& facts) {
  Nest nest = as_nest(stmt);
  const std::optional<Guarded> guard = as_guarded_loops(nest.body);
  if (!guard) return false;
  std::vector<Expr> terms;
  add_terms(guard->condition, terms);
  const ExprSet indices = changing_values({}, nest.axes);
  Cloner cloner(pool);
  bool has_shrunk = false;
  for (Axis& axis : nest.axes) {
    Expr begin = pool.index(0), end = axis.extent;
    has_shrunk |= 0 < std::erase_if(terms, [&](Expr term) {
                    const std::optional<Polynomial> slack = slack_of(term);
                    if (!slack) return false;
                    const auto [rest, moving] = slack->partition(indices);
                    if (!facts.peek(rest.to_expr(pool))) return false;
                    if (moving == Polynomial::of(axis.index))
                      end = minimum(end, negate(rest.to_expr(pool)));
                    else if (moving == Polynomial::of(negate(axis.index)))
                      begin = maximum(begin, rest.to_expr(pool) + 1);
                    else
                      return false;
                    return true;
                  });
    const Expr extent = maximum(end, begin) - begin, index = pool.counter(extent);
    cloner.replace(axis.index, index + begin);
    axis = {index, extent};
  }
  if (!has_shrunk) return false;
  Expr rest = pool.truth(true);
  for (const Expr term : terms) rest = rest & term;
  Block guarded;
  Emitter(pool, guarded, nest.body[0].where).when(rest, guard->body);
  stmt = std::move(in_loops(Loop::parallel, nest.axes, cloner(guarded), nest.where)[0]);
  return true;
}

}  // namespace

bool reshape_loops(Block& block, Pool& pool, Facts& facts) {
  bool has_changed = false;
  for_each_nest(block, [&](Stmt& stmt) {
    while (shrink_to_guard(stmt, pool, facts)) has_changed = true;
  });
  walk_mutable(block, [&](Stmt& stmt) {
    while (is_loop(stmt, Loop::parallel) && split_flat_index(stmt, pool)) has_changed = true;
  });
  return has_changed;
}

}  // namespace gale::passes
