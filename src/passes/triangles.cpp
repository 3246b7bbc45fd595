#include "passes/triangles.hpp"

#include "passes/nest.hpp"
#include "passes/predicate.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

/// The least part of its rectangle that a shape must fill.
constexpr double least_share = 0.25;

/// A loop's steps, numbered from `begin` up to `end`, within a rectangle's `length`.
struct Stretch {
  Expr begin, end;
  std::int64_t length;

  Expr contains(Expr step) const { return ~less(step, begin) & less(step, end); }
};

std::optional<Stretch> stretch_of(const For& loop, std::span<const Axis> axes, Pool& pool) {
  if (loop.extent.is(Op::constant)) return std::nullopt;
  const Expr zero = pool.index(0);
  const std::optional<double> mean = mean_of(maximum(loop.extent, zero), axes);
  if (!mean) return std::nullopt;
  const Expr extent = extent_if_run(loop.extent);
  // A loop that shrinks as an axis grows is taken to start further on.
  Expr begin = zero;
  for (const Axis& axis : axes)
    begin = begin - axis.index * std::min<std::int64_t>(constant_stride(extent, axis.index).value_or(0), 0);
  const Expr end = (Polynomial::exactly(extent) + Polynomial::exactly(begin)).to_expr(pool);
  const std::int64_t length = end.range().high;
  if (length <= 0 || *mean < least_share * static_cast<double>(length)) return std::nullopt;
  return Stretch{begin, end, length};
}

Block starting_at(Expr step, const For& loop, const Stretch& stretch, Pool& pool) {
  Block body = Cloner(pool).replace(loop.index, step - stretch.begin)(loop.body);
  // So that what cancels is seen to.
  walk_mutable(body, [&](Stmt& stmt) {
    for_each_access(stmt, [&](Access& access, Type) { access.index = Polynomial::of(access.index).to_expr(pool); });
  });
  return body;
}

/// Part of an axis.
struct Reach {
  Expr index, first, last;
};

/// A 64-bit bound of a value over the parts, if it is made of minima, maxima and what is linear in their axes.
std::optional<Expr> bound_in(std::span<const Reach> parts, Expr value, bool is_upper) {
  if (value.is(Op::min) || value.is(Op::max)) {
    const std::optional<Expr> a = bound_in(parts, value[0], is_upper), b = bound_in(parts, value[1], is_upper);
    return a && b ? std::optional(binary(value.op(), *a, *b)) : std::nullopt;
  }
  if (value.is(Op::sext) && !value[0].type().is_bool()) return bound_in(parts, value[0], is_upper);
  if (parts.empty()) return std::nullopt;
  value = Polynomial::exactly(value).to_expr(value.pool());
  for (const auto& [index, first, last] : parts) {
    const std::optional<std::int64_t> stride =
        Polynomial::exactly(value).stride(index).value_or(Polynomial::of(index)).constant();
    if (!stride) return std::nullopt;
    value = substitute(value, index, (*stride > 0) == is_upper ? last : first);
  }
  return value;
}

void mask_effects(Block& block, Expr mask, const std::function<bool(const Stmt&)>& enters = {}) {
  predicate(block, mask, enters, [&](const Load& load) {
    if (!load.from.buffer->is_global()) return mask;
    const std::int64_t elements = load.from.buffer->bytes.range().low / load.result.type().bytes();
    return load.from.index.range().within({0, elements - 1}) ? mask.pool().truth(true) : mask;
  });
}

void square_loop(For& loop, const Stretch& stretch, std::span<const Reach> tile, Pool& pool) {
  const Expr length = pool.index(stretch.length), step = pool.counter(length);
  Block body = starting_at(step, loop, stretch, pool);
  mask_effects(body, stretch.contains(step));
  const Expr first = bound_in(tile, stretch.begin, false).value_or(pool.index(0));
  const Expr extent =
      maximum(minimum(bound_in(tile, stretch.end, true).value_or(length), length) - first, pool.index(0));
  loop = {loop.kind, pool.counter(extent), extent, {}};
  loop.body = Cloner(pool).replace(step, first + loop.index)(body);
}

}  // namespace

std::optional<double> mean_of(Expr value, std::span<const Axis> axes) {
  constexpr std::int64_t samples = 7;
  if (axes.empty()) return value.constant();
  if (!uses(value, axes[0].index)) return mean_of(value, axes.subspan(1));
  if (!axes[0].extent.is(Op::constant)) return std::nullopt;
  double sum = 0;
  for (std::int64_t i = 0; i < samples; ++i) {
    const Expr position = axes[0].extent * (2 * i + 1) / (2 * samples);
    const std::optional<double> part = mean_of(substitute(value, axes[0].index, position), axes.subspan(1));
    if (!part) return std::nullopt;
    sum += *part;
  }
  return sum / samples;
}

std::optional<For> as_rectangle(const For& loop, std::span<const Axis> axes, Pool& pool) {
  const std::optional<Stretch> stretch = stretch_of(loop, axes, pool);
  if (!stretch) return std::nullopt;
  const Expr length = pool.index(stretch->length);
  For result{loop.kind, pool.counter(length), length, {}};
  Emitter(pool, result.body).when(stretch->contains(result.index), starting_at(result.index, loop, *stretch, pool));
  return result;
}

Squared square_up(Block body, std::span<const Axis> axes, std::span<const TileAxis> tile, Pool& pool) {
  std::vector<Reach> parts;
  for (const TileAxis& axis : tile) parts.push_back({axis.axis.index, axis.origin, axis.origin + (axis.size - 1)});
  Expr has_work = pool.truth(true);
  if (std::optional<Guarded> guard = as_guarded_loops(body);
      guard && mean_of(resize_unsigned(guard->condition, i64), axes) >= least_share) {
    body = std::move(guard->body);
    mask_effects(body, guard->condition,
                 [](const Stmt& stmt) { return stmt.is<For>() && stmt.as<For>()->extent.is(Op::constant); });
    std::vector<Expr> terms;
    add_terms(guard->condition, terms);
    for (const Expr term : terms)
      if (const std::optional<Polynomial> slack = slack_of(term))
        has_work = has_work & less(bound_in(parts, slack->to_expr(pool), false).value_or(pool.index(-1)), 0);
  }
  for (Stmt& stmt : body)
    if (For* loop = stmt.as<For>())
      if (const std::optional<Stretch> stretch = stretch_of(*loop, axes, pool))
        square_loop(*loop, *stretch, parts, pool);
  return {std::move(body), has_work};
}

void split_common_steps(Block& body, std::span<const TileAxis> tile, Pool& pool) {
  std::vector<Axis> axes;
  std::vector<Reach> parts;
  ExprSet side_by_side;
  for (const TileAxis& axis : tile) {
    axes.push_back(axis.axis);
    parts.push_back({axis.axis.index, axis.origin + axis.first, axis.origin + axis.last});
    if (axis.first != axis.last) side_by_side.insert(axis.axis.index);
  }
  rewrite(body, pool, [&](const Stmt& stmt, Emitter& out) {
    const For* loop = stmt.as<For>();
    if (loop == nullptr || !uses_any(loop->extent, side_by_side) || !is_long_triangle(*loop, axes)) return false;
    const std::optional<Expr> least = bound_in(parts, loop->extent, false);
    if (!least) return false;
    const Expr zero = pool.index(0), common = maximum(*least, zero);
    for (const auto& [first, count] : {std::pair(zero, common), {common, loop->extent - common}})
      out.loop(loop->kind, count, [&](Emitter& inside, Expr step) {
        Cloner(pool).replace(loop->index, first + step).copy(loop->body, inside.block());
      });
    return true;
  });
}

bool is_long_triangle(const For& loop, std::span<const Axis> axes) {
  constexpr double shortest = 256;
  return !has<For, While>(loop.body) && mean_of(loop.extent, axes) >= shortest;
}

}  // namespace gale::passes
