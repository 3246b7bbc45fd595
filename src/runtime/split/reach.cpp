#include "runtime/split/reach.hpp"

#include "ir/access.hpp"
#include "ir/evaluate.hpp"
#include "ir/polynomial.hpp"
#include "ir/range.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace gale::runtime {
namespace {

using ir::Expr;
using ir::Op;
using ir::Polynomial;
using ir::Range;

bool is_point(Range range) { return range.low == range.high; }

/// The remainders of a range that lies within one period. They keep a periodic boundary from reaching everywhere.
std::optional<Range> within_period(Range range, std::int64_t period) {
  if (period <= 0 || range.low < 0 || range.low / period != range.high / period) return std::nullopt;
  return Range{range.low % period, range.high % period};
}

/// Where more can be said than ir::infer_range does.
std::optional<Range> sharp_range(Expr node, std::span<const Range> operands) {
  if (operands.size() != 2) return std::nullopt;
  const Range a = operands[0], b = operands[1];
  const bool is_natural = a.low >= 0 && b.low >= 0;
  switch (node.op()) {
    case Op::rem:
    case Op::urem: return is_point(b) ? within_period(a, b.low) : std::nullopt;
    case Op::bit_and:
      return is_point(b) && b.low > 0 && b.low < ir::full_range(ir::i64).high &&
                     std::has_single_bit(static_cast<std::uint64_t>(b.low + 1))
                 ? within_period(a, b.low + 1)
                 : std::nullopt;
    case Op::bit_or:
      if (node.type().is_bool()) return Range{std::max(a.low, b.low), std::max(a.high, b.high)};
      break;
    case Op::udiv:
      if (is_natural && b.low > 0) return Range{a.low / b.high, a.high / b.low};
      break;
    case Op::umin:
      if (is_natural) return Range{std::min(a.low, b.low), std::min(a.high, b.high)};
      break;
    case Op::umax:
      if (is_natural) return Range{std::max(a.low, b.low), std::max(a.high, b.high)};
      break;
    case Op::ult:
      if (is_natural) return Range{a.high < b.low, a.low < b.high};
      break;
    default: break;
  }
  return std::nullopt;
}

Range range_of(Expr expr, Reach::Ranges& known);

Range range_of_operation(Expr expr, Reach::Ranges& known) {
  const std::vector<Expr>& operands = expr->operands;
  const auto is_plain_integer = [](Expr value) { return !value.type().is_float() && !value.type().is_vector(); };
  constexpr std::size_t most = 3;
  if (operands.empty() || operands.size() > most || !is_plain_integer(expr) ||
      !std::ranges::all_of(operands, is_plain_integer))
    return expr.range();

  std::array<Range, most> all{};
  std::array<ir::Bits, most> lows{};
  std::array<ir::Node, most> stand_ins{};
  ir::Node node{.op = expr.op(), .type = expr.type()};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    all[i] = range_of(operands[i], known);
    lows[i] = all[i].low;
    stand_ins[i] = {.op = Op::variable, .type = operands[i].type(), .range = all[i]};
    node.operands.emplace_back(&stand_ins[i]);
  }
  const auto ranges = std::span(all).first(operands.size());
  if (expr.is(Op::select) && is_point(all[0])) return all[all[0].low != 0 ? 1 : 2];
  if (std::ranges::all_of(ranges, is_point)) {
    const ir::Bits value = fold_operation(node, std::span(lows).first(operands.size()));
    return {value, value};
  }
  if (const std::optional<Range> sharp = sharp_range(expr, ranges)) return *sharp;
  infer_range(node);
  return node.range;
}

Range range_of(Expr expr, Reach::Ranges& known) {
  if (const auto found = known.find(expr); found != known.end()) return found->second;
  const Range range = range_of_operation(expr, known);
  return known[expr] = range;
}

Expr last_index(const ir::For& loop) { return resize(extent_if_run(loop.extent), ir::i64) - 1; }

/// An index at the first and last steps of the loops whose lengths vary, as in a window that shrinks at the edges.
/// Intervals alone would not see that such a loop's start and length cancel.
std::vector<Expr> ends_of(Expr index, std::span<const ir::For* const> loops, const ir::ExprSet& inner) {
  constexpr std::size_t most = 16;
  std::vector<Polynomial> ends{Polynomial::of(index)};
  for (std::size_t depth = loops.size(); depth-- > 0;) {
    const ir::For& loop = *loops[depth];
    if (!uses_any(loop.extent, inner)) continue;
    for (std::size_t i = 0, count = ends.size(); i < count && ends.size() < most; ++i) {
      const std::optional<Polynomial> stride = ends[i].stride(loop.index);
      if (!stride || stride->is_zero()) continue;
      ends[i] = ends[i] - *stride * Polynomial::of(loop.index);
      ends.push_back(ends[i] + *stride * Polynomial::of(last_index(loop)));
    }
  }
  std::vector<Expr> result;
  for (const Polynomial& end : ends) result.push_back(end.to_expr(index.pool()));
  return result;
}

}  // namespace

Reach::Reach(const ir::Block& block) : block_(block) {
  std::vector<const ir::For*> loops;
  collect(block, loops, defined_values(block));
}

std::size_t Reach::site_of(const ir::Access& access, ir::Type type) const {
  const auto found = std::ranges::find_if(sites_, [&](const Site& site) {
    const ir::Use& model = site.uses[0];
    return model.buffer() == access.buffer && model.access->index == access.index && model.type == type;
  });
  return static_cast<std::size_t>(found - sites_.begin());
}

void Reach::collect(const ir::Block& block, std::vector<const ir::For*>& loops, const ir::ExprSet& inner) {
  const auto depend_on = [&](Expr expr) {
    for_each_variable(expr, [&](Expr value) {
      if (!value.type().is_float()) inputs_.insert(value);
    });
  };
  for (const ir::Stmt& stmt : block) {
    for (const ir::Use& use : own_uses(stmt)) {
      if (!use.buffer()->is_global()) continue;
      const std::size_t site = site_of(*use.access, use.type);
      sites_.resize(std::max(sites_.size(), site + 1));
      sites_[site].uses.push_back(use);
      sites_[site].writes |= use.writes;
      bounds_[use.access] = {site, ends_of(use.access->index, loops, inner)};
      depend_on(use.access->index);
      depend_on(use.access->mask);
    }
    const auto* loop = stmt.as<ir::For>();
    if (loop != nullptr) loops.push_back(loop);
    if (stmt.is<ir::For, ir::If>()) for_each_operand(stmt, depend_on);
    for (const ir::Block* nested : blocks_of(stmt)) collect(*nested, loops, inner);
    if (loop != nullptr) loops.pop_back();
  }
}

std::vector<ByteRange> Reach::operator()(Ranges known) const {
  std::vector<ByteRange> touched(sites_.size());
  visit(block_, known, touched);
  return touched;
}

void Reach::visit(const ir::Block& block, Ranges& known, std::vector<ByteRange>& touched) const {
  for (const ir::Stmt& stmt : block) {
    if (const auto* loop = stmt.as<ir::For>()) {
      const std::int64_t longest = range_of(loop->extent, known).high;
      if (longest <= 0) continue;
      known.try_emplace(loop->index, Range{0, longest - 1});
      visit(loop->body, known, touched);
    } else if (const auto* branch = stmt.as<ir::If>()) {
      const Range condition = range_of(branch->condition, known);
      if (condition.high != 0) visit(branch->then, known, touched);
      if (condition.low == 0) visit(branch->otherwise, known, touched);
    } else if (const auto* repeated = stmt.as<ir::While>()) {
      visit(repeated->body, known, touched);
    }
    for (const ir::Use& use : own_uses(stmt)) {
      if (!use.buffer()->is_global() || range_of(use.access->mask, known).high == 0) continue;
      const auto& [site, ends] = bounds_.at(use.access);
      const auto byte_at = [&](std::int64_t index) {
        constexpr std::int64_t beyond_any_array = std::int64_t{1} << 56;
        return std::clamp(index, -beyond_any_array, beyond_any_array) * use.type.bytes();
      };
      for (const Expr end : ends) {
        const auto [low, high] = range_of(end, known);
        touched[site] =
            hull(touched[site], {byte_at(low), byte_at(high) + std::int64_t{use.type.bytes()} * use.type.lanes});
      }
    }
  }
}

}  // namespace gale::runtime
