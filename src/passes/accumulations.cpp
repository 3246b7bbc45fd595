#include "passes/accumulations.hpp"

#include "passes/canonicalise.hpp"
#include "passes/check_parallel.hpp"
#include "passes/ownership.hpp"
#include "passes/promote.hpp"
#include "passes/scattered_updates.hpp"
#include "passes/searches.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

void make_sequential(Nest& nest, const std::function<bool(const Axis&)>& chosen) {
  for (std::size_t i = nest.axes.size(); i-- > 0;) {
    const Axis axis = nest.axes[i];
    if (!chosen(axis)) continue;
    nest.body = Block{{For{Loop::serial, axis.index, axis.extent, std::move(nest.body)}}};
    nest.axes.erase(nest.axes.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

/// A load just before its own accumulation becomes the atomic's result: `out[next[bin]++] = v`.
void make_atomic(Block& block, Pool& pool, const std::function<bool(const Accumulate&)>& chosen) {
  rewrite(block, pool, [&](Stmt& stmt, Emitter& out) {
    const auto* update = stmt.as<Accumulate>();
    if (update == nullptr || !chosen(*update)) return false;
    Expr result = pool.variable(update->type);
    const Load* load = out.block().empty() ? nullptr : out.block().back().as<Load>();
    if (load != nullptr && same_place(load->from, load->result.type(), update->to, update->type) &&
        load->from.mask == update->to.mask && !uses(update->value, load->result)) {
      result = load->result;
      out.block().pop_back();
    }
    out.add(Atomic{Atomic::Kind::combine, update->op, result, update->to, operand_of(*update)});
    return true;
  });
}

/// Atomics whose results nothing uses are accumulations, if that is all that happens to their array.
void relax_atomics(Block& body) {
  const ExprSet used = used_values(body);
  BufferSet relaxed;
  for (const auto& [buffer, uses] : uses_by_buffer(body)) {
    const Atomic* model = uses[0].stmt->as<Atomic>();
    const auto is_alike = [&](const Use& use) {
      const Atomic* atomic = use.stmt->as<Atomic>();
      return atomic != nullptr && atomic->kind == Atomic::Kind::combine && atomic->op == model->op &&
             use.type == model->value.type() && !used.contains(atomic->result);
    };
    if (buffer->is_global() && std::ranges::all_of(uses, is_alike)) relaxed.insert(buffer);
  }
  walk_mutable(body, [&](Stmt& stmt) {
    if (const Atomic* atomic = stmt.as<Atomic>(); atomic != nullptr && relaxed.contains(atomic->at.buffer))
      stmt.node = Accumulate{atomic->op, atomic->value.type(), atomic->at, atomic->value};
  });
}

class Resolver {
 public:
  Resolver(Nest& nest, Context& context) : nest_(nest), context_(context), pool_(context.pool) {}

  void run() {
    const Nest original = nest_;
    survey();
    share_out_axes(original);
    const bool is_strict = context_.options.math == Math::strict;
    const auto needs_order = [&](const Use& use) {
      const Accumulate& update = *use.stmt->as<Accumulate>();
      return (is_strict && depends_on_order(update)) || (!update.followers.empty() && !is_reducible(update));
    };
    if (std::ranges::any_of(contended_,
                            [&](const auto& entry) { return std::ranges::any_of(entry.second, needs_order); })) {
      context_.note(nest_.where,
                    is_strict ? "runs on one thread, since Math::strict keeps the order of its accumulations"
                              : "runs on one thread, since it keeps the index of an extremum at a place that varies");
      nest_ = original;  // Sharing out has moved some loops inside others.
      return make_sequential(nest_, [](const Axis&) { return true; });
    }
    std::vector<Stmt*> reducible;
    walk_mutable(nest_.body, [&](Stmt& stmt) {
      const auto* update = stmt.as<Accumulate>();
      if (update != nullptr && is_contended(*update) && is_reducible(*update)) reducible.push_back(&stmt);
    });
    for (const auto& [buffer, uses] : contended_)
      if (reducible.empty() || !is_reducible(*uses[0].stmt->as<Accumulate>())) privatise(buffer, uses);
    for (Stmt* stmt : reducible) {
      context_.note(stmt->where, "accumulates for each thread, and combines the totals in a fixed order");
      reduce(*stmt->as<Accumulate>());
    }
    walk(nest_.body, [&](const Stmt& stmt) {
      const auto* update = stmt.as<Accumulate>();
      if (update == nullptr || !is_contended(*update)) return;
      context_.note(
          stmt.where,
          std::ranges::contains(nest_.privatised, update->to.buffer, &Privatised::original)
              ? "accumulates in each group's own copy of the array"
              : "is atomic, since iterations may update the same element and the array has no private copies");
    });
    make_atomic(nest_.body, pool_, [&](const Accumulate& update) { return is_contended(update); });
    walk_mutable(nest_.body, [&](Stmt& stmt) {
      for (const Privatised& entry : nest_.privatised)
        if (Atomic* atomic = stmt.as<Atomic>(); atomic != nullptr && atomic->at.buffer == entry.original)
          atomic->at.buffer = entry.copy;
    });
  }

 private:
  bool is_contended(const Accumulate& update) const { return contended_.contains(update.to.buffer); }

  void survey() {
    all_.clear();
    contended_.clear();
    changing_ = changing_values(nest_.body, nest_.axes);
    for (const Use& use : uses_in(nest_.body)) {
      all_[use.buffer()].push_back(use);
      const auto* update = use.stmt->as<Accumulate>();
      if (update != nullptr && use.access == &update->to && use.buffer()->is_global())
        contended_[use.buffer()].push_back(use);
    }
    std::erase_if(contended_, [&](const auto& entry) {
      const bool has_atomics =
          std::ranges::any_of(all_[entry.first], [](const Use& use) { return use.stmt->is<Atomic>(); });
      const auto is_owned = [&](const Use& use) {
        return uses_any(use.access->index, changing_) && is_also_assigned(use, nest_.body);
      };
      return nest_.axes.empty() || (!has_atomics && (are_distinct(entry.second, nest_.axes, nest_.body) ||
                                                     std::ranges::all_of(entry.second, is_owned)));
    });
  }

  /// Accumulations of different shapes are distinct if each shape is, and their ranges never meet.
  bool are_distinct(const std::vector<Use>& uses, std::span<const Axis> axes, Statements body) const {
    if (is_distinct(uses, axes, body, context_.facts)) return true;
    for (const Use& a : uses) {
      if (!is_distinct({&a, 1}, axes, body, context_.facts)) return false;
      const auto meets = [&](const Use& b) {
        return &a != &b && (a.type != b.type || (a.access->index.range().low <= b.access->index.range().high &&
                                                 b.access->index.range().low <= a.access->index.range().high));
      };
      if (std::ranges::any_of(uses, meets)) return false;
    }
    return true;
  }

  /// Row sums and the like: where the axes that a target ignores run inside each iteration, it is distinct.
  void share_out_axes(const Nest& original) {
    ExprSet ignored;
    std::vector<const Buffer*> helped;
    for (const auto& [buffer, uses] : contended_) {
      const auto is_used = [&](const Axis& axis) { return ir::uses(uses[0].access->index, axis.index); };
      if (std::ranges::none_of(nest_.axes, is_used)) continue;
      helped.push_back(buffer);
      for (const Axis& axis : nest_.axes)
        if (!is_used(axis)) ignored.insert(axis.index);
    }
    const bool has_ties = any_statement(nest_.body, [&](const Stmt& stmt) {
      const auto* update = stmt.as<Accumulate>();
      return update != nullptr && !update->followers.empty() && is_reducible(*update);
    });
    if (ignored.empty() || ignored.size() == nest_.axes.size() || has_ties) return;
    make_sequential(nest_, [&](const Axis& axis) { return ignored.contains(axis.index); });
    survey();
    if (std::ranges::none_of(helped, [&](const Buffer* buffer) { return contended_.contains(buffer); })) return;
    nest_ = original;
    survey();
  }

  /// Its places are the same in all iterations, and nothing but like accumulations can touch them meanwhile.
  bool is_reducible(const Accumulate& update) const {
    const auto is_left_alone = [&](const Access& place, Type type) {
      return place.buffer->is_global() && !uses_any(place.index, changing_) &&
             std::ranges::all_of(all_.at(place.buffer), [&](const Use& other) {
               const auto* rival = other.stmt->as<Accumulate>();
               const bool is_alike = rival != nullptr && commute(update, *rival) &&
                                     same_place(update.to, update.type, rival->to, rival->type);
               return is_alike || !may_overlap(place, type, *other.access, other.type);
             });
    };
    return is_left_alone(update.to, update.type) && std::ranges::all_of(update.followers, [&](const Store& follower) {
             return is_left_alone(follower.to, follower.value.type());
           });
  }

  void reduce(Accumulate& update) {
    auto reduction = std::ranges::find_if(nest_.reductions, [&](const Reduction& known) {
      return known.target.op == update.op && same_place(known.target.to, known.target.type, update.to, update.type);
    });
    if (reduction == nest_.reductions.end()) {
      Reduction added{update, {pool_.cell(update.type)}};
      added.target.to.mask = pool_.truth(true);
      if (!update.followers.empty()) added.variables.push_back(pool_.cell(i64));
      for (const Store& follower : update.followers) added.variables.push_back(pool_.cell(follower.value.type()));
      reduction = nest_.reductions.insert(reduction, std::move(added));
    }
    if (!update.followers.empty()) {
      Expr key = pool_.index(0);
      for (const Axis& axis : nest_.axes) key = key * axis.extent + axis.index;
      update.followers.insert(update.followers.begin(), {{}, update.last_on_ties ? negate(key) : key});
      update.is_keyed = true;
    }
    update.to = masked(whole(reduction->variables[0], pool_), update.to.mask);
    for (std::size_t i = 0; i < update.followers.size(); ++i)
      update.followers[i].to = whole(reduction->variables[i + 1], pool_);
  }

  void privatise(const Buffer* buffer, const std::vector<Use>& uses) {
    const Accumulate& model = *uses[0].stmt->as<Accumulate>();
    const auto is_alike = [&](const Use& use) {
      const auto* update = use.stmt->as<Accumulate>();
      return update != nullptr && update->op == model.op && update->type == model.type && !is_reducible(*update);
    };
    std::int64_t room = std::min<std::int64_t>(context_.target.group_bytes / 2, 256 << 10);
    for (const Privatised& entry : nest_.privatised) room -= entry.copy->constant_bytes();
    const std::int64_t bytes = buffer->bytes.constant().value_or(room / 2);
    if (bytes > 0 && bytes <= room && std::ranges::all_of(all_.at(buffer), is_alike) &&
        context_.facts.assume(~less(bytes, buffer->bytes)))
      nest_.privatised.push_back({buffer, pool_.array(Space::group, bytes), model.op, model.type});
  }

  Nest& nest_;
  Context& context_;
  Pool& pool_;
  UsesByBuffer all_;
  UsesByBuffer contended_;  ///< The accumulations of each buffer where iterations may meet.
  ExprSet changing_;
};

/// Whether `value` replaces `old` in a minimum or maximum, ties aside.
Expr beats(Op op, Expr value, Expr old) {
  const Op order = op == Op::umin || op == Op::umax ? Op::ult : Op::lt;
  return op == Op::min || op == Op::umin ? binary(order, value, old) : binary(order, old, value);
}

void lower(const Accumulate& update, Emitter& out) {
  const auto read = [&](const Access& place, Type type) {
    return out.load(place.buffer->is_variable() ? whole(place.buffer, out.pool()) : masked(place, update.to.mask),
                    type);
  };
  const Expr old = read(update.to, update.type);
  if (update.followers.empty()) {
    const Expr wide = binary(update.op, convert(Op::float_cast, old, update.value.type()), update.value);
    return out.store(update.to, convert(Op::float_cast, wide, update.type));
  }
  Expr wins_tie = out.pool().truth(update.last_on_ties);
  if (update.is_keyed) {
    const Store& key = update.followers[0];
    wins_tie = binary(update.last_on_ties ? Op::le : Op::lt, key.value, read(key.to, i64)) &
               ~equal(key.value, no_key(out.pool()));
  }
  const Expr wins = update.to.mask & (beats(update.op, update.value, old) | (equal(update.value, old) & wins_tie));
  out.store(masked(update.to, wins), update.value);
  for (const Store& follower : update.followers) out.store(masked(follower.to, wins), follower.value);
}

}  // namespace

bool is_free_sum(std::span<const Use> uses, bool may_round_differently) {
  return std::ranges::all_of(uses, [&](const Use& use) {
    const auto* update = use.stmt->as<Accumulate>();
    return update != nullptr && update->op == uses[0].stmt->as<Accumulate>()->op && update->followers.empty() &&
           (may_round_differently || !depends_on_order(*update));
  });
}

bool depends_on_order(const Accumulate& update) {
  return update.type.is_float() && (update.op == Op::add || update.op == Op::mul);
}

Expr operand_of(const Accumulate& update) { return convert(Op::float_cast, update.value, update.type); }

Expr differs_from_identity(Op op, Expr total) {
  if (op == Op::fmin || op == Op::fmax) return ~is_nan(total);
  return ~equal(bits_of(total), bits_of(identity(op, total.type(), total.pool())));
}

void settle_accumulations(Nest& nest, Context& context) {
  if (!nest.axes.empty() && context.options.math != Math::strict) relax_atomics(nest.body);
  if (!nest.axes.empty() && !guard_scattered_updates(nest.body, context.pool)) {
    context.note(nest.where, "runs on one thread, since an update through a loaded index cannot be made atomic");
    make_sequential(nest, [](const Axis&) { return true; });
  }
  Resolver(nest, context).run();
  promote_accumulators(nest.body, context);
  lower_accumulations(nest.body, context.pool, Targets::shared);
  tidy(nest.body, context.pool);
  join_searches(nest.body, context.pool);
}

void resolve_accumulations(Block& body, std::span<const Axis> within_group, std::span<const Axis> all,
                           Context& context) {
  const Block original = body;
  make_atomic(body, context.pool, [&](const Accumulate& update) {
    const Use use{nullptr, &update.to, update.type, true, true};
    return update.to.buffer->is_shared() && update.followers.empty() &&
           !is_distinct({&use, 1}, update.to.buffer->is_global() ? all : within_group, original, context.facts);
  });
}

void lower_accumulations(Block& block, Pool& pool, Targets targets) {
  rewrite(block, pool, [&](Stmt& stmt, Emitter& out) {
    const auto* update = stmt.as<Accumulate>();
    if (update == nullptr || (targets == Targets::shared && !update->to.buffer->is_shared())) return false;
    lower(*update, out);
    return true;
  });
}

}  // namespace gale::passes
