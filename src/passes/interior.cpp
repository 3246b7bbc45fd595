#include "passes/interior.hpp"

#include <algorithm>
#include <bit>

namespace gale::passes {
namespace {

class BorderFinder {
 public:
  BorderFinder(const Block& body, std::span<const TileAxis> axes, const ExprSet& members, Facts& facts, Pool& pool)
      : axes_(axes),
        members_(members),
        loops_(counted_loops(body)),
        changing_(defined_values(body)),
        facts_(facts),
        pool_(pool),
        condition_(pool.truth(true)) {
    for (const TileAxis& axis : axes) changing_.insert(axis.axis.index);
  }

  Expr condition() const { return condition_; }

  Expr decide(Expr node) {
    if (node.is(Op::rem) || node.is(Op::urem)) return unwrapped(node[0], node[1]).value_or(node);
    if (node.is(Op::bit_and) && std::has_single_bit(static_cast<std::uint64_t>(node[1].constant().value_or(-1)) + 1))
      return unwrapped(node[0], node[1] + 1).value_or(node);
    const bool compares = node.is(Op::lt) || node.is(Op::min) || node.is(Op::max) || node.is(Op::eq);
    if (!compares || (node[0].type() != i32 && node[0].type() != i64)) return node;
    const std::optional<bool> is_less =
        sign_inside(Polynomial::exactly(node[0]) - Polynomial::exactly(node[1]), node.is(Op::lt));
    if (!is_less) return node;
    return node.is(Op::eq)   ? pool_.truth(false)
           : node.is(Op::lt) ? pool_.truth(*is_less)
                             : node[*is_less == node.is(Op::min) ? 0 : 1];
  }

 private:
  /// `value` modulo `period`, where it wraps round only at the ends of an axis, as on a periodic grid.
  std::optional<Expr> unwrapped(Expr value, Expr period) {
    if ((value.type() != i32 && value.type() != i64) || uses_any(period, changing_)) return std::nullopt;
    const Polynomial whole = Polynomial::exactly(period);
    const Expr before = condition_;
    for (int turns = 0; turns < 2; ++turns) {
      const Polynomial rest = Polynomial::exactly(value) - whole * Polynomial(turns);
      if (sign_inside(rest, true) == false && sign_inside(rest - whole, true) == true)
        return rest.to_expr(pool_, value.type());
      condition_ = before;
    }
    return std::nullopt;
  }

  /// Whether `difference` is negative, or else positive, away from one end of one axis. With `zero_is_positive` a zero
  /// counts as the latter; otherwise it belongs to the border.
  std::optional<bool> sign_inside(const Polynomial& difference, bool zero_is_positive) {
    const auto moves = [&](const TileAxis& axis) { return difference.uses_any({axis.axis.index}); };
    if (std::ranges::count_if(axes_, moves) != 1) return std::nullopt;
    const TileAxis& axis = *std::ranges::find_if(axes_, moves);
    const std::optional<std::int64_t> step = difference.stride(axis.axis.index).value_or(Polynomial()).constant();
    if (!step || *step == 0) return std::nullopt;

    constexpr std::int64_t longest = 1024;
    Polynomial rest = difference - Polynomial::of(axis.axis.index * *step);
    Range wander{0, 0};
    for (const Axis& loop : loops_) {
      const std::optional<std::int64_t> stride = rest.stride(loop.index).value_or(Polynomial()).constant();
      if (!stride || *stride == 0 || loop.extent.range().high > longest) continue;
      const Range reach = (loop.index * *stride).range();
      wander = {wander.low + reach.low, wander.high + reach.high};
      rest = rest - Polynomial::of(loop.index * *stride);
    }
    if (rest.uses_any(changing_)) return std::nullopt;
    const auto [common, own] = rest.partition(members_);
    const Range spread = own.to_expr(pool_).range();
    if (!spread.within({-longest, longest})) return std::nullopt;
    wander = {wander.low + spread.low, wander.high + spread.high};
    const auto at = [&](Expr position) { return position * *step + common.to_expr(pool_); };
    const auto is_negative_at = [&](Expr position) { return facts_.peek(less(at(position), 0)); };
    // A border is thin: the sign must be the same over most of the axis.
    const Expr margin = axis.axis.extent / 8;
    const std::optional<Bits> is_negative = is_negative_at(margin);
    if (!is_negative || is_negative != is_negative_at(axis.axis.extent - 1 - margin)) return std::nullopt;
    const Expr furthest = at(axis.origin + ((*step > 0) == (*is_negative != 0) ? axis.last : axis.first));
    condition_ = condition_ & (*is_negative != 0 ? less(furthest + wander.high, 0)
                                                 : less(zero_is_positive ? -1 : 0, furthest + wander.low));
    return *is_negative != 0;
  }

  std::span<const TileAxis> axes_;
  const ExprSet& members_;
  std::vector<Axis> loops_;
  ExprSet changing_;
  Facts& facts_;
  Pool& pool_;
  Expr condition_;
};

}  // namespace

Interior find_interior(const Block& body, std::span<const TileAxis> axes, const ExprSet& members, Facts& facts,
                       Pool& pool) {
  BorderFinder finder(body, axes, members, facts, pool);
  Block inside = body;
  rewrite_expressions(inside, [&](Expr node) { return finder.decide(node); });
  return {std::move(inside), finder.condition()};
}

}  // namespace gale::passes
