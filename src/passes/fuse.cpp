#include "passes/fuse.hpp"

#include "passes/canonicalise.hpp"
#include "passes/fusion_costs.hpp"
#include "passes/scattered_updates.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

namespace gale::passes {
namespace {

/// What decides whether a statement may pass another.
struct Touches {
  explicit Touches(const Stmt& stmt)
      : written(written_buffers(only(stmt))), needs(free_values(only(stmt))), defines(definition_of(stmt)) {
    written.merge(declared_buffers(only(stmt)));
    used = written;
    for (const Use& use : uses_in(only(stmt))) used.insert(use.buffer());
    reports = has<Report>(only(stmt));
  }

  bool disturbs(const Touches& other) const {
    return reports || std::ranges::contains(other.needs, defines) ||
           std::ranges::any_of(written, [&](const Buffer* buffer) { return other.used.contains(buffer); });
  }
  bool commutes_with(const Touches& other) const { return !disturbs(other) && !other.disturbs(*this); }

  BufferSet written, used;
  std::vector<Expr> needs;
  Expr defines;
  bool reports;
};

Expr count_of(const Axis& axis) { return maximum(axis.extent, like(axis.extent, 0)); }

bool have_same_range(const Axis& a, const Axis& b) { return count_of(a) == count_of(b); }

/// The ways to give two nests the same axes, the most natural first.
class Matcher {
 public:
  Matcher(const Nest& first, const Nest& second, Pool& pool) : first_(first), second_(second), pool_(pool) {}

  std::vector<Pairing> run() && {
    if (first_.axes.size() == second_.axes.size()) {
      match_orders();
      if (pairings_.empty() && first_.axes.size() == 1) match_with_masks();
    } else {
      match_flat();
      match_rows();
    }
    return std::move(pairings_);
  }

 private:
  /// The order of iterations decides which index an extremum keeps.
  static bool minds_order(const Nest& nest) {
    return any_statement(
        nest.body, [](const Stmt& stmt) { return stmt.is<Accumulate>() && !stmt.as<Accumulate>()->followers.empty(); });
  }

  /// The nest's body with its outer indices replaced, inside the axes that remain.
  Block placed(const Nest& nest, const std::vector<Expr>& positions) const {
    Cloner cloner(pool_);
    for (std::size_t i = 0; i < positions.size(); ++i) cloner.replace(nest.axes[i].index, positions[i]);
    return cloner(in_loops(Loop::parallel, std::span(nest.axes).subspan(positions.size()), nest.body, nest.where));
  }

  void add(std::vector<Axis> axes, const std::vector<Expr>& of_first, const std::vector<Expr>& of_second) {
    pairings_.push_back({std::move(axes), placed(first_, of_first), placed(second_, of_second)});
  }

  static std::vector<Expr> indices_of(std::span<const Axis> axes) {
    std::vector<Expr> indices;
    for (const Axis& axis : axes) indices.push_back(axis.index);
    return indices;
  }

  void match_orders() {
    std::vector<Axis> order = first_.axes;
    const auto by_age = [](const Axis& a, const Axis& b) { return OlderFirst()(a.index, b.index); };
    const bool may_permute = order.size() <= 3 && !minds_order(second_) && std::ranges::is_sorted(order, by_age);
    do {
      if (std::ranges::equal(order, second_.axes, have_same_range))
        add(first_.axes, indices_of(first_.axes), indices_of(order));
    } while (may_permute && std::ranges::next_permutation(order, by_age).found);
  }

  /// Sizes that are symbols are mostly equal all the same; to assume so would mean a compilation when they are not.
  void match_with_masks() {
    const Expr a = first_.axes[0].extent, b = second_.axes[0].extent;
    const std::optional<Bits> known_a = a.constant(), known_b = b.constant();
    if (known_a && known_b && std::max(*known_a, *known_b) / 2 > std::min(*known_a, *known_b)) return;
    const Axis axis{pool_.counter(maximum(a, b)), maximum(a, b)};
    Pairing& pairing = pairings_.emplace_back(Pairing{{axis}, {}, {}});
    for (const auto& [nest, block] : {std::pair(&first_, &pairing.first), {&second_, &pairing.second}})
      Emitter(pool_, *block, nest->where).when(less(axis.index, nest->axes[0].extent), placed(*nest, {axis.index}));
  }

  void match_flat() {
    const bool first_is_flat = first_.axes.size() == 1;
    const Nest &flat = first_is_flat ? first_ : second_, &deep = first_is_flat ? second_ : first_;
    Expr position = pool_.index(0), count = pool_.index(1);
    for (const Axis& axis : deep.axes) {
      position = position * axis.extent + axis.index;
      count = count * count_of(axis);
    }
    if (flat.axes.size() != 1 || count != count_of(flat.axes[0])) return;
    const std::vector<Expr> one{position}, all = indices_of(deep.axes);
    add(deep.axes, first_is_flat ? one : all, first_is_flat ? all : one);
  }

  /// A pass over each row, beside one over each element.
  void match_rows() {
    const std::vector<Axis>& rows = (first_.axes.size() < second_.axes.size() ? first_ : second_).axes;
    const auto starts_with_rows = [&](const Nest& nest) {
      return nest.axes.size() <= rows.size() + 1 && !minds_order(nest) &&
             std::ranges::equal(rows, std::span(nest.axes).first(rows.size()), have_same_range);
    };
    if (!starts_with_rows(first_) || !starts_with_rows(second_)) return;
    add(rows, indices_of(rows), indices_of(rows));
    pairings_.back().is_by_rows = true;
  }

  const Nest &first_, &second_;
  Pool& pool_;
  std::vector<Pairing> pairings_;
};

/// Whether each iteration has its own bytes. Inner loops of one extent reach the same ones, and so count as one loop.
bool is_own(std::vector<Use> uses, std::span<const Axis> axes, const Block& body, Facts& facts) {
  const std::vector<Axis> loops = counted_loops(body);
  std::deque<Access> renamed;
  for (Use& use : uses) {
    ExprMap names;
    ExprSet taken;
    for (const Axis& loop : loops) {
      if (!ir::uses(use.access->index, loop.index)) continue;
      const Expr name =
          std::ranges::find_if(loops, [&](const Axis& other) { return have_same_range(loop, other); })->index;
      if (!taken.insert(name).second) return false;
      names[loop.index] = name;
    }
    use.access = &renamed.emplace_back(element(use.buffer(), substitute(use.access->index, names)));
  }
  return is_distinct(uses, axes, body, facts);
}

bool is_legal(const Pairing& pairing, const Block& body, const Touches& first, const Touches& second, Facts& facts) {
  return std::ranges::all_of(uses_by_buffer(body), [&](const auto& entry) {
    const auto& [buffer, uses] = entry;
    const bool is_passed_on = (first.written.contains(buffer) && second.used.contains(buffer)) ||
                              (second.written.contains(buffer) && first.used.contains(buffer));
    return !is_passed_on || (buffer->is_global() && is_own(uses, pairing.axes, body, facts));
  });
}

class Fuser {
 public:
  explicit Fuser(Context& context) : context_(context) {}

  void visit(Block& block) {
    Block result;
    for (Stmt& stmt : block) {
      if (!is_loop(stmt, Loop::parallel))
        for (Block* inner : blocks_of(stmt)) visit(*inner);
      if (!is_loop(stmt, Loop::parallel) || !join_last(result, stmt)) result.push_back(std::move(stmt));
    }
    block = std::move(result);
  }

  bool has_fused = false;

 private:
  /// Into the last nest of `block`, if only straight code follows that.
  bool join_last(Block& block, const Stmt& later) {
    const auto last = std::find_if(block.rbegin(), block.rend(),
                                   [](const Stmt& stmt) { return has_loop(only(stmt), Loop::parallel); });
    if (last == block.rend() || !is_loop(*last, Loop::parallel)) return false;
    const auto refuse = [&](std::string_view why) {
      context_.note(later.where, fmt::format("is not fused with the loop before it: {}", why));
      context_.obstacles.emplace_back(why);
      return false;
    };
    const Touches first(*last), second(later);
    if (first.reports || second.reports) return refuse("one of them prints, or can fail");

    Block before, after;
    std::vector<Touches> in_the_way{first};
    for (const Stmt& stmt : std::span(last.base(), block.end())) {
      const Touches between(stmt);
      if (std::ranges::all_of(in_the_way, [&](const Touches& other) { return between.commutes_with(other); })) {
        before.push_back(stmt);
        continue;
      }
      if (!between.commutes_with(second)) return refuse("it needs what is computed between them");
      after.push_back(stmt);
      in_the_way.push_back(between);
    }

    const Nest a = as_nest(*last), b = as_nest(later);
    if (may_have_scattered_updates(b.body)) return refuse("it updates elements through a loaded index");
    std::string_view why = "their ranges differ";
    for (const Pairing& pairing : Matcher(a, b, context_.pool).run()) {
      Block body = pairing.first;
      append(body, pairing.second);
      Facts facts = context_.facts;
      if (!is_legal(pairing, body, first, second, facts)) {
        why = "an iteration of one may need what another iteration of the other writes";
      } else if (!fusion_pays(a, b, pairing, context_)) {
        why = "they are faster with a schedule each";
      } else {
        context_.facts = std::move(facts);
        context_.note(later.where, "is fused with the loop before it");
        block.erase(std::prev(last.base()), block.end());
        append(block, std::move(before));
        append(block, in_loops(Loop::parallel, pairing.axes, std::move(body), a.where));
        append(block, std::move(after));
        return has_fused = true;
      }
    }
    return refuse(why);
  }

  Context& context_;
};

}  // namespace

void fuse_nests(Block& block, Context& context) {
  Fuser fuser(context);
  fuser.visit(block);
  if (fuser.has_fused) tidy(block, context.pool);
}

}  // namespace gale::passes
