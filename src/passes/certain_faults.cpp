#include "passes/certain_faults.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace gale::passes {
namespace {

/// An access whose index, and whether it happens, depend only on symbols and loop indices.
struct Site {
  Use use;
  std::vector<const For*> loops;  ///< Outermost first.
  Expr condition;
  Runner runner;

  Expr index() const { return use.access->index; }
};

/// A value for the index of each loop around a site.
using Point = std::vector<Expr>;

ExprMap replacements(const Site& site, const Point& point) {
  ExprMap map;
  for (std::size_t i = 0; i < point.size(); ++i) map[site.loops[i]->index] = point[i];
  return map;
}

Expr is_reached(const Site& site, ExprMap& at) {
  Expr holds = substitute(site.condition, at);
  for (const For* loop : site.loops)
    holds = holds & ~less(at[loop->index], 0) & less(at[loop->index], substitute(loop->extent, at));
  return holds;
}

/// `choose` picks each loop's index, outermost first, between the first and the last that the conditions seem to allow.
Point choose_point(const Site& site, const std::function<Expr(std::size_t loop, Expr first, Expr last)>& choose) {
  std::vector<Expr> terms;
  add_terms(site.condition, terms);
  ExprSet open;
  for (const For* loop : site.loops) open.insert(loop->index);
  Point point;
  for (const For* loop : site.loops) {
    open.erase(loop->index);
    ExprMap at = replacements(site, point);
    Expr first = like(loop->index, 0), last = substitute(loop->extent, at) - 1;
    for (const Expr term : terms) {
      if (!uses(term, loop->index) || uses_any(term, open)) continue;
      const bool is_equation = term.is(Op::eq) && !term[0].type().is_float() && !term[0].type().is_bool();
      // A slack below 1 is half of an equation, and the test of the point sees to the other half.
      const std::optional<Polynomial> slack = slack_of(is_equation ? ~less(term[1], term[0]) : term);
      const std::optional<Polynomial> stride = slack ? slack->stride(loop->index) : std::nullopt;
      const std::int64_t step = stride ? stride->constant().value_or(0) : 0;
      if (step == 0) continue;
      const Expr rest = substitute(slack->partition({loop->index}).first.to_expr(term.pool()), at);
      const Expr bound = step > 0 ? (negate(rest) - 1) / step : (rest - step) / -step;
      if (step > 0 || is_equation) last = minimum(last, bound);
      if (step < 0 || is_equation) first = maximum(first, bound);
    }
    point.push_back(choose(point.size(), first, last));
  }
  return point;
}

class Search {
 public:
  Search(const Block& body, const Runner& runner, Context& context, const std::function<bool(const Use&)>& wanted)
      : context_(context), pool_(context.pool), wanted_(wanted) {
    collect(body, {{}, {}, pool_.truth(true), runner});
  }

  std::optional<std::string> find_overrun() {
    for (const Site& site : sites_) {
      const Placement place = context_.arrays.place(site.use);
      if (place.is_inside.is_constant(1)) continue;
      for (const bool is_highest : {false, true}) {
        ExprMap at = replacements(site, choose_point(site, [&](std::size_t loop, Expr first, Expr last) {
                                    return (stride_now(site, loop).value_or(0) < 0) == is_highest ? first : last;
                                  }));
        if (is_certain(is_reached(site, at) & ~substitute(place.is_inside, at)))
          return text_at(overrun(site.runner, site.use, place), at);
      }
    }
    return std::nullopt;
  }

  std::optional<std::string> find_conflict(const For& loop) {
    for (const auto& [buffer, uses] : uses_by_buffer(loop.body)) {
      std::vector<Use> writes;
      std::ranges::copy_if(uses, std::back_inserter(writes), &Use::writes);
      const auto is_atomic = [](const Use& use) { return use.stmt->is<Atomic>(); };
      if (!buffer->is_global() || writes.empty() || std::ranges::any_of(writes, is_atomic)) continue;
      const Axis axis{loop.index, loop.extent};
      Facts nothing_known, present = context_.facts;
      if (is_distinct(uses, {&axis, 1}, loop.body, nothing_known)) continue;
      // Where several iterations write an element, the one that reads it may have put the same value there itself.
      const bool has_one_writer = is_distinct(writes, {&axis, 1}, loop.body, present);
      std::vector<const Site*> inside;
      for (const Site& site : sites_)
        if (site.use.buffer() == buffer && std::ranges::contains(site.loops, &loop)) inside.push_back(&site);
      for (const Site* writer : inside)
        for (const Site* other : inside)
          if (writer->use.writes && (other->use.writes || has_one_writer))
            if (std::optional<std::string> found = find_conflict(*writer, *other, loop)) return found;
    }
    return std::nullopt;
  }

 private:
  bool is_known(Expr expr, const Site& around) {
    return !contains(expr, [&](Expr node) {
      return node.is(Op::variable) && !std::ranges::contains(around.loops, node, &For::index) &&
             !context_.facts.peek(node);
    });
  }

  /// Returns a condition under which the block fails a check of its own, which then is the error to expect.
  Expr collect(const Block& block, const Site& outside) {
    Expr fails = pool_.truth(false);
    for (const Stmt& stmt : block) {
      const auto within = [&](Expr condition) {
        return Site{{}, outside.loops, outside.condition & ~fails & condition, outside.runner};
      };
      for (const Use& use : own_uses(stmt)) {
        if (use.buffer()->is_variable() || !wanted_(use) || sites_.size() == most_sites ||
            !is_known(use.access->index, outside) || !is_known(use.access->mask, outside))
          continue;
        sites_.emplace_back(within(use.access->mask)).use = use;
        break;  // Whether a follower is stored depends on the data.
      }
      if (const auto* report = stmt.as<Report>(); report != nullptr && report->kind == Report::Kind::failure) {
        return pool_.truth(true);
      } else if (const If* branch = stmt.as<If>(); branch != nullptr && is_known(branch->condition, outside)) {
        const Expr if_taken = collect(branch->then, within(branch->condition));
        fails = fails | select(branch->condition, if_taken, collect(branch->otherwise, within(~branch->condition)));
      } else if (const For* loop = stmt.as<For>(); loop != nullptr && is_known(loop->extent, outside)) {
        Site inside = within(pool_.truth(true));
        inside.loops.push_back(loop);
        if (loop->kind == Loop::parallel) inside.runner = inside.runner.inside(*loop);
        collect(loop->body, inside);
      } else if (const While* repeated = stmt.as<While>()) {
        fails = fails | collect(repeated->body, within(pool_.truth(true)));
      }
    }
    return fails;
  }

  bool is_certain(Expr fault) { return context_.facts.peek(fault) && !context_.facts.assume(~fault); }

  std::string text_at(Finding finding, ExprMap& at) {
    for (Expr& value : finding.values) value = substitute(value, at);
    return finding.text(context_.facts);
  }

  Expr stride_of(const Site& site, std::size_t loop) const {
    const std::optional<Polynomial> stride = Polynomial::of(site.index()).stride(site.loops[loop]->index);
    return stride ? stride->to_expr(pool_) : Expr();
  }

  std::optional<Bits> stride_now(const Site& site, std::size_t loop) const {
    const Expr stride = stride_of(site, loop);
    return stride ? context_.facts.peek(stride) : std::nullopt;
  }

  /// Another iteration of the loop at `depth` in which the site may have this index. The loops around that stay at
  /// `from`.
  std::optional<Point> solve(const Site& site, Expr index, const Point& from, std::size_t depth) const {
    Point point(from.begin(), from.begin() + static_cast<std::ptrdiff_t>(depth));
    point.resize(site.loops.size(), pool_.index(0));
    ExprMap origin = replacements(site, point);
    Expr rest = index - substitute(site.index(), origin);
    std::vector<std::size_t> free(point.size() - depth);
    std::iota(free.begin(), free.end(), depth);
    if (!std::ranges::all_of(free, [&](std::size_t loop) { return stride_now(site, loop).has_value(); }))
      return std::nullopt;
    std::ranges::stable_sort(free, std::greater(),
                             [&](std::size_t loop) { return std::abs(stride_now(site, loop).value_or(0) / 2); });
    for (const std::size_t loop : free) {
      const Expr stride = stride_of(site, loop);
      const Expr elsewhere = loop == depth ? resize_unsigned(equal(from[depth], 0), i64) : pool_.index(0);
      point[loop] = select(equal(stride, 0), elsewhere, rest / stride);
      rest = rest - point[loop] * stride;
    }
    return point;
  }

  /// Whether a new value for an element might be the old one by design, as with a minimum, a choice or a weight of 0.
  bool may_keep(const Site& writer, Expr value, const For& loop) const {
    const ExprSet changing = changing_values(loop.body, {{{loop.index, loop.extent}}});
    ExprSet own, given;
    for (const Use& use : uses_in(loop.body))
      if (use.stmt->is<Load>() && use.buffer()->is_global())
        (use.buffer() == writer.use.buffer() ? own : given).insert(definition_of(*use.stmt));
    const auto is_weight = [&](Expr factor) { return uses_any(factor, changing) && !uses_any(factor, own); };
    return own.contains(value) || contains(value, [&](Expr node) {
             switch (node.op()) {
               case Op::variable: return changing.contains(node) && !own.contains(node) && !given.contains(node);
               case Op::mul: return std::ranges::any_of(node->operands, is_weight);
               case Op::constant:
               case Op::add:
               case Op::sub:
               case Op::div:
               case Op::neg:
               case Op::math: return false;
               default: return info(node.op()).signature != Signature::conversion;
             }
           });
  }

  /// A condition under which the write matters to the other access.
  Expr matters(const Site& writer, ExprMap& at, const Site& other, ExprMap& other_at, const For& loop) const {
    const Expr never = pool_.truth(false);
    const Store* store = writer.use.stmt->as<Store>();
    if (other.use.writes) {
      const Store* rival = other.use.stmt->as<Store>();
      if (store == nullptr || rival == nullptr) return never;
      return ~equal(bits_of(substitute(store->value, at)), bits_of(substitute(rival->value, other_at)));
    }
    if (const auto* update = writer.use.stmt->as<Accumulate>())
      return pool_.truth(update->op == Op::add && update->followers.empty() &&
                         !may_keep(writer, negate(update->value), loop) && uses_own(writer, update->value, loop));
    Expr is_blind = ~never;
    if (may_keep(writer, store->value, loop))
      for (const Use& use : uses_in(loop.body))
        if (use.buffer() == writer.use.buffer() && use.reads)
          is_blind = is_blind & ~equal(substitute(use.access->index, at), substitute(writer.index(), at));
    return is_blind;
  }

  /// What another array adds to an element may be zero just there.
  static bool uses_own(const Site& writer, Expr value, const For& loop) {
    return std::ranges::any_of(uses_in(loop.body), [&](const Use& use) {
      return use.buffer() == writer.use.buffer() && use.stmt->is<Load>() && uses(value, definition_of(*use.stmt));
    });
  }

  std::optional<std::string> find_conflict(const Site& writer, const Site& other, const For& loop) {
    if (writer.use.type != other.use.type || ++pairs_ > most_pairs) return std::nullopt;
    const auto depth = static_cast<std::size_t>(std::ranges::find(other.loops, &loop) - other.loops.begin());
    // The middle, both ends, and a corner off the diagonal.
    for (int guess = 0; guess < 4; ++guess) {
      const Point point = choose_point(other, [&](std::size_t level, Expr first, Expr last) {
        return guess == 0 ? (first + last) / 2 : guess == 1 || (guess == 3 && level <= depth) ? first : last;
      });
      ExprMap other_at = replacements(other, point);
      const Expr index = substitute(other.index(), other_at);
      const std::optional<Point> solution = solve(writer, index, point, depth);
      if (!solution) break;
      ExprMap at = replacements(writer, *solution);
      const Expr meet = equal(substitute(writer.index(), at), index) & ~equal(at[loop.index], point[depth]) &
                        is_reached(writer, at) & is_reached(other, other_at);
      if (meet.is_constant(0) || !is_certain(meet & matters(writer, at, other, other_at, loop))) continue;
      const std::string_view name = context_.arrays.place(other.use).name;
      const Placement place = context_.arrays.place(writer.use);
      Finding finding = race(writer.runner, writer.use, place, other.runner.at(other_at));
      finding << " " << verb_of(other.use) << " it" << (name == place.name ? "" : fmt::format(" through {}", name));
      return text_at(finding << " (at " << other.use.stmt->where << ")", at);
    }
    return std::nullopt;
  }

  /// Bounds on the time that this takes, and on the guards that it leaves.
  static constexpr std::size_t most_sites = 1024, most_pairs = 128;

  Context& context_;
  Pool& pool_;
  std::function<bool(const Use&)> wanted_;
  std::vector<Site> sites_;
  std::size_t pairs_ = 0;
};

}  // namespace

std::optional<std::string> find_certain_fault(const Block& body, const Runner& runner, Context& context) {
  Search search(body, runner, context, [](const Use&) { return true; });
  std::optional<std::string> fault = search.find_overrun();
  walk(body, [&](const Stmt& stmt) {
    if (!fault && is_loop(stmt, Loop::parallel)) fault = search.find_conflict(*stmt.as<For>());
  });
  return fault;
}

std::optional<std::string> find_certain_fault(const GridWork& work, Context& context) {
  const Block body = in_loops(Loop::serial, work.all_axes(), work.body);
  return Search(body, {work.global_ids, true}, context, [](const Use&) { return true; }).find_overrun();
}

std::optional<std::string> find_certain_local_overrun(const Block& body, const Runner& runner, Context& context) {
  return Search(body, runner, context, [](const Use& use) { return !use.buffer()->is_shared(); }).find_overrun();
}

}  // namespace gale::passes
