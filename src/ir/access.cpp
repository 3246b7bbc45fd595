#include "ir/access.hpp"

#include "ir/build.hpp"
#include "ir/footprint.hpp"

#include <algorithm>

namespace gale::ir {
namespace {

/// `a <= b`, with their common terms cancelled so that it folds more often.
Expr at_most(Expr a, Expr b) { return ~less(Polynomial::of(b - a).to_expr(a.pool()), 0); }

bool contains_use(const Stmt& stmt, const Buffer* buffer) {
  return std::ranges::any_of(uses_in(only(stmt)), [&](const Use& use) { return use.buffer() == buffer; });
}

}  // namespace

std::vector<Axis> counted_loops(Statements statements) {
  std::vector<Axis> loops;
  walk(statements, [&](const Stmt& stmt) {
    if (const For* loop = stmt.as<For>()) loops.push_back({loop->index, loop->extent});
  });
  return loops;
}

Expr extent_if_run(Expr extent) {
  if (!extent.is(Op::max)) return extent;
  return extent[0].is_constant(0) ? extent[1] : extent[1].is_constant(0) ? extent[0] : extent;
}

ExprSet changing_values(Statements body, std::span<const Axis> axes) {
  ExprSet values = defined_values(body);
  for (const Axis& axis : axes) values.insert(axis.index);
  return values;
}

bool same_place(const Access& a, Type a_type, const Access& b, Type b_type) {
  return a.buffer == b.buffer && a_type == b_type &&
         (a.index == b.index || Polynomial::of(a.index) == Polynomial::of(b.index));
}

bool may_overlap(const Access& a, Type a_type, const Access& b, Type b_type) {
  if (a.buffer != b.buffer) return false;
  if (a.buffer->is_variable() || a.index.type().is_vector() || b.index.type().is_vector()) return true;
  const Range distance = (byte_offset(a, a_type) - byte_offset(b, b_type)).to_expr(a.index.pool()).range();
  return distance.low < width(b_type) && distance.high > -width(a_type);
}

std::optional<std::int64_t> constant_stride(Expr index, Expr variable) {
  const std::optional<Polynomial> stride = Polynomial::of(index).stride(variable);
  return stride ? stride->constant() : std::nullopt;
}

void add_terms(Expr condition, std::vector<Expr>& terms) {
  for (const Expr term : conjuncts(condition)) {
    const Expr opposite = negated(term);
    if (opposite && opposite.is(Op::bit_or))
      for (const Expr side : opposite->operands) add_terms(~side, terms);
    else
      terms.push_back(term);
  }
}

std::optional<Polynomial> slack_of(Expr term) {
  const Expr opposite = negated(term), test = opposite ? opposite : term;
  const auto is_modest = [](Expr side) {
    return side.range().within({-(std::int64_t{1} << 60), std::int64_t{1} << 60});
  };
  if (!test.is(Op::lt) || (test[0].type() != i32 && test[0].type() != i64) || !is_modest(test[0]) ||
      !is_modest(test[1]))
    return std::nullopt;
  const Polynomial difference = Polynomial::exactly(test[0]) - Polynomial::exactly(test[1]);
  return opposite ? Polynomial(-1) - difference : difference;
}

bool is_distinct(std::span<const Use> uses, std::span<const Axis> axes, Statements body, Facts& facts) {
  if (uses.empty()) return true;
  Pool& pool = uses[0].access->index.pool();
  std::vector<Axis> loops = counted_loops(body);
  ExprSet inner = defined_values(body);
  Expr is_empty = pool.truth(false);
  for (const Axis& axis : axes) {
    if (axis.extent.range().high > 1 && !ir::uses(uses[0].access->index, axis.index)) return false;
    if (!inner.insert(axis.index).second) continue;
    loops.push_back(axis);
    if (facts.peek(axis.extent)) is_empty = is_empty | less(axis.extent, 1);
  }
  const Polynomial first = Polynomial::of(uses[0].access->index);
  const auto moves = [&](const Axis& axis) {
    return axis.extent.range().high <= 1 || first.stride(axis.index) != Polynomial();
  };
  const auto steps_over = [&](const std::optional<Footprint>& shape) {
    if (!shape) return false;
    Expr holds = pool.truth(true), is_unused = is_empty;
    Expr reach = pool.index(shape->bytes);
    for (const auto& [stride, extent] : shape->dimensions) {
      if (extent.range().high > std::int64_t{1} << 56 && !facts.peek(extent)) return false;
      const Expr size = stride.range().low >= 0 ? stride : maximum(stride, negate(stride));
      holds = holds & (at_most(reach, size) | less(extent, 2));
      reach = reach + size * (extent - 1);
      if (facts.peek(extent)) is_unused = is_unused | less(extent, 1);
    }
    return facts.assume(holds | is_unused);
  };
  return std::ranges::all_of(axes, moves) && (steps_over(footprint(uses, loops, inner, facts)) ||
                                              steps_over(footprint_by_strides(uses, loops, axes, inner, facts)) ||
                                              steps_over(footprint_by_ends(uses, loops, axes, inner, facts)));
}

Expr overwrites(Statements statements, const Buffer* buffer, Facts& facts) {
  const Expr never = buffer->bytes.pool().truth(false);
  // Follows the first use of the buffer down through loops to the stores.
  std::vector<Axis> loops;
  Statements block = statements;
  const Stmt* outermost = nullptr;
  for (;;) {
    const auto first = std::ranges::find_if(block, [&](const Stmt& stmt) { return contains_use(stmt, buffer); });
    if (first == block.end()) return never;
    if (outermost == nullptr) outermost = &*first;
    const For* loop = first->as<For>();
    if (loop == nullptr) break;
    if (!facts.peek(loop->extent)) return never;
    loops.push_back({loop->index, loop->extent});
    block = loop->body;
  }
  std::vector<Use> stores;
  for (const Stmt& stmt : block) {
    if (!contains_use(stmt, buffer)) continue;
    if (!stmt.is<Store>() || !stmt.as<Store>()->to.is_unmasked()) break;
    stores.push_back(own_uses(stmt)[0]);
  }
  const auto sees_old_value = [&](const Use& use) {
    return use.buffer() == buffer && use.reads && std::ranges::none_of(stores, [&](const Use& store) {
             return same_place(*use.access, use.type, *store.access, store.type);
           });
  };
  if (stores.empty() || std::ranges::any_of(uses_in(only(*outermost)), sees_old_value)) return never;

  const std::optional<Footprint> shape = footprint(stores, loops, defined_values(statements), facts);
  if (!shape) return never;
  std::int64_t stored = 0;
  for (const Use& store : stores) {
    const auto overlaps = [&](const Use& other) {
      return may_overlap(*store.access, store.type, *other.access, other.type);
    };
    if (std::ranges::count_if(stores, overlaps) == 1) stored += width(store.type);
  }
  Expr covered = buffer->bytes.pool().index(shape->bytes);
  Expr holds = equal(covered, stored) & equal(shape->origin.to_expr(never.pool()), 0);
  for (const Axis& loop : loops) holds = holds & less(0, loop.extent);
  for (const auto& [stride, extent] : shape->dimensions) {
    holds = holds & equal(stride, covered);
    covered = covered * extent;
  }
  holds = holds & equal(covered, buffer->bytes);
  return facts.peek(holds) ? holds : never;
}

}  // namespace gale::ir
