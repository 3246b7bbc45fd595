#include "ir/footprint.hpp"

#include "ir/build.hpp"

#include <algorithm>
#include <cstdlib>

namespace gale::ir {
namespace {

/// A triangular loop stays within the range of its index.
Expr longest(const Axis& loop, const ExprSet& inner) {
  return uses_any(loop.extent, inner) ? loop.extent.pool().index(loop.extent.range().high) : loop.extent;
}

bool is_among(const Axis& loop, std::span<const Axis> axes) {
  return std::ranges::contains(axes, loop.index, &Axis::index);
}

/// Of accesses like `model` that start at the given elements, inside new loops and the `axes`.
std::optional<Footprint> in_new_loops(const Use& model, std::span<const Polynomial> starts,
                                      std::span<const Dimension> added, std::span<const Axis> axes, ExprSet inner,
                                      Facts& facts) {
  Pool& pool = model.access->index.pool();
  std::vector<Axis> loops(axes.begin(), axes.end());
  Polynomial steps;
  for (const auto& [stride, extent] : added) {
    loops.push_back({pool.counter(extent), extent});
    inner.insert(loops.back().index);
    steps = steps + Polynomial::of(stride) * Polynomial::of(loops.back().index);
  }
  std::vector<Access> places;
  for (const Polynomial& start : starts) places.push_back(element(model.buffer(), (start + steps).to_expr(pool)));
  std::vector<Use> uses(places.size(), model);
  for (std::size_t i = 0; i < uses.size(); ++i) uses[i].access = &places[i];
  return footprint(uses, loops, inner, facts);
}

bool have_one_size(std::span<const Use> uses) {
  return std::ranges::all_of(
      uses, [&](const Use& use) { return use.type.bytes() == uses[0].type.bytes() && !use.type.is_vector(); });
}

/// The greatest value that the loops other than the axes give it.
std::optional<Polynomial> greatest(Polynomial value, std::span<const Axis> loops, std::span<const Axis> axes,
                                   Facts& facts) {
  for (std::size_t i = loops.size(); i-- > 0;) {
    if (is_among(loops[i], axes)) continue;
    const std::optional<Polynomial> stride = value.stride(loops[i].index);
    if (!stride) return std::nullopt;
    if (stride->is_zero()) continue;
    const Expr step = stride->to_expr(loops[i].index.pool());
    const bool rises = facts.assume(~less(step, 0));
    if (!rises && !facts.assume(less(step, 0))) return std::nullopt;
    value = value - *stride * Polynomial::of(loops[i].index);
    if (rises) value = value + *stride * (Polynomial::of(extent_if_run(loops[i].extent)) - Polynomial(1));
  }
  return value;
}

}  // namespace

Polynomial byte_offset(const Access& access, Type type) {
  return Polynomial::of(access.index) * Polynomial(type.bytes());
}

std::int64_t width(Type type) { return std::int64_t{type.bytes()} * type.lanes; }

std::optional<Footprint> footprint(std::span<const Use> uses, std::span<const Axis> loops, const ExprSet& inner,
                                   Facts& facts) {
  Pool& pool = uses[0].access->index.pool();
  const Polynomial shape = byte_offset(*uses[0].access, uses[0].type).without_constant();
  Range reach{full_range(i64).high, full_range(i64).low};
  for (const Use& use : uses) {
    const std::optional<std::int64_t> offset = (byte_offset(*use.access, use.type) - shape).constant();
    if (!offset || std::abs(*offset / 2) > std::int64_t{1} << 60) return std::nullopt;
    reach = {std::min(reach.low, *offset), std::max(reach.high, *offset + width(use.type))};
  }
  Footprint result{shape + Polynomial(reach.low), reach.high - reach.low, {}};
  for (const Axis& loop : loops) {
    const std::optional<Polynomial> stride = shape.stride(loop.index);
    if (!stride || stride->uses_any(inner)) return std::nullopt;
    if (stride->is_zero()) continue;
    result.origin = result.origin - *stride * Polynomial::of(loop.index);
    result.dimensions.push_back({stride->to_expr(pool), longest(loop, inner)});
  }
  if (result.origin.uses_any(inner)) return std::nullopt;
  std::ranges::stable_sort(result.dimensions, {}, [&](const Dimension& dimension) {
    // With a stride of one element now, a symbol is still more likely to be the larger.
    const std::int64_t now = facts.peek(maximum(dimension.stride, negate(dimension.stride))).value_or(0);
    return std::pair(now == 0 ? full_range(i64).high : now, !dimension.stride.is(Op::constant));
  });
  return result;
}

std::optional<Footprint> footprint_by_strides(std::span<const Use> uses, std::span<const Axis> loops,
                                              std::span<const Axis> axes, const ExprSet& inner, Facts& facts) {
  if (uses.size() < 2 || !have_one_size(uses)) return std::nullopt;
  Pool& pool = uses[0].access->index.pool();
  std::vector<Dimension> common;
  std::vector<Polynomial> starts;
  for (const Use& use : uses) {
    Polynomial& start = starts.emplace_back(Polynomial::of(use.access->index));
    ExprSet taken;
    for (const Axis& loop : loops) {
      const std::optional<Polynomial> stride = start.stride(loop.index);
      if (!stride) return std::nullopt;
      if (stride->is_zero() || is_among(loop, axes)) continue;
      const Expr step = stride->to_expr(pool);
      if (!taken.insert(step).second) return std::nullopt;
      start = start - *stride * Polynomial::of(loop.index);
      auto known = std::ranges::find(common, step, &Dimension::stride);
      if (known == common.end()) known = common.insert(known, {step, pool.index(1)});
      known->extent = maximum(known->extent, longest(loop, inner));
    }
  }
  return in_new_loops(uses[0], starts, common, axes, inner, facts);
}

std::optional<Footprint> footprint_by_ends(std::span<const Use> uses, std::span<const Axis> loops,
                                           std::span<const Axis> axes, const ExprSet& inner, Facts& facts) {
  if (!have_one_size(uses)) return std::nullopt;
  Pool& pool = uses[0].access->index.pool();
  std::optional<Polynomial> row;
  Expr first, last;
  for (const Use& use : uses) {
    const Polynomial index = Polynomial::of(use.access->index), zero;
    const std::optional<Polynomial> high = greatest(index, loops, axes, facts),
                                    negated_low = greatest(zero - index, loops, axes, facts);
    if (!high || !negated_low) return std::nullopt;
    if (!row) row = *high;
    const Polynomial from = zero - *negated_low - *row, to = *high - *row;
    if (from.uses_any(inner) || to.uses_any(inner)) return std::nullopt;
    first = first ? minimum(first, from.to_expr(pool)) : from.to_expr(pool);
    last = last ? maximum(last, to.to_expr(pool)) : to.to_expr(pool);
  }
  const Polynomial start = row.value_or(Polynomial()) + Polynomial::of(first);
  const Dimension along{pool.index(1), last - first + 1};
  return in_new_loops(uses[0], {&start, 1}, {&along, 1}, axes, inner, facts);
}

}  // namespace gale::ir
