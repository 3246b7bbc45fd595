#include "passes/flatten_branches.hpp"

#include "passes/recognise.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

/// Whether the arm is stores, after other statements that have no effect outside it.
bool can_flatten(const Block& arm, bool may_speculate) {
  const BufferSet own = declared_buffers(arm);
  const auto escapes = [&](const Stmt& stmt) {
    return has<Atomic, Barrier, Shuffle, Collective, Report>(only(stmt)) ||
           std::ranges::any_of(written_buffers(only(stmt)),
                               [&](const Buffer* buffer) { return !own.contains(buffer); });
  };
  BufferSet stored;
  return std::ranges::all_of(arm, [&](const Stmt& stmt) {
    if (stmt.is<Store>() && escapes(stmt)) {
      stored.insert(stmt.as<Store>()->to.buffer);
      return true;
    }
    return may_speculate && !escapes(stmt) &&
           std::ranges::none_of(uses_in(only(stmt)), [&](const Use& use) { return stored.contains(use.buffer()); });
  });
}

/// Gives the arm its own copies of the truth values that its inner branches set, so that it sets each only at its end.
void localise_truths(Block& arm, Pool& pool) {
  const BufferSet own = declared_buffers(arm);
  BufferSet inner;
  for (const Stmt& stmt : arm)
    if (!stmt.is<Store>()) inner.merge(written_buffers(only(stmt)));
  for (const Buffer* variable : inner) {
    if (own.contains(variable) || !variable->is_variable() || !variable->type.is_bool()) continue;
    Block result;
    Emitter out(pool, result);
    const Buffer* copy = out.variable(out.load(variable));
    walk_mutable(arm, [&](Stmt& stmt) {
      for_each_access(stmt,
                      [&](Access& access, Type) { access.buffer = access.buffer == variable ? copy : access.buffer; });
    });
    append(result, std::move(arm));
    out.store(variable, out.load(copy));
    arm = std::move(result);
  }
}

/// `any = c || any` sets a truth value from the running one in an arm. Keeping two instead, for each truth of the
/// running value, lets that be read after the branches, where the accumulation is.
void split_truth(Block& block, const Load& running, Pool& pool) {
  for (auto declaration = block.begin(); declaration != block.end(); ++declaration) {
    for (Block* inner : blocks_of(*declaration)) split_truth(*inner, running, pool);
    const Buffer* variable = declaration->is<Declare>() ? declaration->as<Declare>()->buffer : nullptr;
    const auto read = std::find_if(declaration, block.end(), [&](const Stmt& stmt) {
      return stmt.is<Load>() && stmt.as<Load>()->from.buffer == variable;
    });
    if (read == block.end() || !variable->type.is_bool()) continue;
    const Statements between(declaration + 1, read), after(read + 1, block.end());
    const auto touches = [&](const Use& use) { return use.buffer() == variable; };
    const auto sets_from_running = [&](const Use& use) {
      return touches(use) && use.writes &&
             assuming_truth(use.stmt->as<Store>()->value, running.result, true) != use.stmt->as<Store>()->value;
    };
    const auto updates = [&](const Stmt& stmt) {
      return stmt.is<Store>() && stmt.as<Store>()->to.buffer == running.from.buffer &&
             stmt.as<Store>()->to.index == running.from.index;
    };
    const std::vector<Use> inside = uses_in(between);
    const bool is_inside = defined_values(between).contains(running.result);
    if (std::ranges::none_of(inside, sets_from_running) || std::ranges::any_of(uses_in(after), touches) ||
        std::ranges::any_of(inside, [&](const Use& use) { return touches(use) && use.reads; }) ||
        (is_inside && (written_buffers(between).contains(running.from.buffer) || std::ranges::none_of(after, updates))))
      continue;

    Block result(block.begin(), declaration + 1), arms(between.begin(), between.end());
    Emitter out(pool, result, read->where);
    // Every path sets a truth value, so this start is never seen; it lets the stores that repeat it go.
    const Buffer* if_true = out.variable(pool.truth(true));
    rewrite(arms, pool, [&](const Stmt& stmt, Emitter& here) {
      const Store* store = stmt.as<Store>();
      if (store == nullptr || store->to.buffer != variable) return false;
      here.store(store->to, assuming_truth(store->value, running.result, false));
      here.store({if_true, store->to.index, store->to.mask}, assuming_truth(store->value, running.result, true));
      return true;
    });
    append(result, std::move(arms));
    const Expr now = is_inside ? out.load(running.from, running.result.type()) : running.result;
    const bool is_bool = any_statement(between, [&](const Stmt& stmt) {
      return stmt.is<Store>() && uses(stmt.as<Store>()->value, resize(running.result, boolean));
    });
    const Expr when_true = out.load(if_true);
    ExprMap chosen{{read->as<Load>()->result,
                    select(is_bool ? resize(now, boolean) : ~equal(now, 0), when_true, out.load(variable))}};
    Block rest(after.begin(), after.end());
    substitute_all(rest, chosen);
    append(result, std::move(rest));
    block = std::move(result);
    return;
  }
}

/// A condition that no longer uses the `running` values, and holds if the given one might for some of theirs.
Expr in_some_order(Expr condition, const ExprSet& running, bool holds = true) {
  if (!uses_any(condition, running)) return holds ? condition : ~condition;
  if (const Expr opposite = negated(condition)) return in_some_order(opposite, running, !holds);
  if (!condition.is(Op::bit_and) && !condition.is(Op::bit_or)) return condition.pool().truth(true);
  return binary(condition.is(Op::bit_and) == holds ? Op::bit_and : Op::bit_or,
                in_some_order(condition[0], running, holds), in_some_order(condition[1], running, holds));
}

void mask_loads(Block& arm, Expr taken) {
  for (Stmt& stmt : arm) {
    if (Load* load = stmt.as<Load>(); load != nullptr && !load->from.buffer->is_variable())
      load->from = masked(load->from, taken);
    if (stmt.is<If>())
      for (Block* inner : blocks_of(stmt)) mask_loads(*inner, taken);
    else if (stmt.is<For, While>())
      stmt = {If{taken, {std::move(stmt)}, {}}};
  }
}

void flatten(If& branch, Emitter& out) {
  std::vector<Stmt> stores;
  for (Block* arm : {&branch.then, &branch.otherwise}) {
    const BufferSet own = declared_buffers(*arm);
    const Expr taken = arm == &branch.then ? branch.condition : ~branch.condition;
    for (Stmt& stmt : *arm) {
      Store* store = stmt.as<Store>();
      if (store == nullptr || own.contains(store->to.buffer)) {
        out.block().push_back(std::move(stmt));
        continue;
      }
      const auto twin = std::ranges::find_if(stores, [&](const Stmt& other) {
        const Access& place = other.as<Store>()->to;
        return place.buffer == store->to.buffer && place.index == store->to.index &&
               other.as<Store>()->value.type() == store->value.type() && place.mask == ~taken &&
               store->to.is_unmasked();
      });
      // Merged, the store takes its twin's place, so no other may lie on that buffer.
      const auto is_on_buffer = [&](const Stmt& other) { return other.as<Store>()->to.buffer == store->to.buffer; };
      if (twin != stores.end() && std::ranges::count_if(stores, is_on_buffer) == 1) {
        *twin->as<Store>() = {store->to, select(taken, store->value, twin->as<Store>()->value)};
      } else {
        store->to = masked(store->to, taken);
        stores.push_back(std::move(stmt));
      }
    }
  }
  append(out.block(), std::move(stores));
}

/// Turns the inner branch of `if (v > best && c) best = v` into masked stores, which the outer one can then take.
void flatten_inner_branches(Block& arm, const ExprSet& running, Pool& pool) {
  const BufferSet own = declared_buffers(arm);
  rewrite(arm, pool, [&](Stmt& stmt, Emitter& out) {
    If* branch = stmt.as<If>();
    if (branch == nullptr || std::ranges::includes(own, written_buffers(only(stmt)), OlderBufferFirst()) ||
        !can_flatten(branch->then, true) || !can_flatten(branch->otherwise, true))
      return false;
    mask_loads(branch->then, in_some_order(branch->condition, running));
    mask_loads(branch->otherwise, in_some_order(~branch->condition, running));
    flatten(*branch, out);
    return true;
  });
}

/// In `all[bin[i]] = c && all[bin[i]]` the index is loaded in an arm and again afterwards. Doing the second load before
/// the branch shows that both name one element.
bool hoist_repeated_load(Block& block) {
  for (auto branch = block.begin(); branch != block.end(); ++branch) {
    if (std::ranges::any_of(blocks_of(*branch), [](Block* inner) { return hoist_repeated_load(*inner); })) return true;
    if (!branch->is<If>()) continue;
    const std::vector<Use> inside = uses_in(only(*branch));
    for (auto later = branch + 1; later != block.end() && later->is<Load>(); ++later) {
      const Load& load = *later->as<Load>();
      const Statements between(branch, later);
      const auto repeats = [&](const Use& use) {
        return use.buffer() == load.from.buffer && use.access->index == load.from.index;
      };
      if (!load.from.buffer->is_global() || !load.from.is_unmasked() || std::ranges::none_of(inside, repeats) ||
          has<Report, Atomic>(between) || written_buffers(between).contains(load.from.buffer) ||
          uses_any(load.from.index, defined_values(between)))
        continue;
      std::rotate(branch, later, later + 1);
      return true;
    }
  }
  return false;
}

bool flatten_in(For& loop, Pool& pool) {
  if (hoist_repeated_load(loop.body)) return true;
  const BufferSet own = declared_buffers(loop.body);
  const ExprSet changing = changing_values(loop.body, {{{loop.index, loop.extent}}});
  const std::vector<Use> uses = uses_in(loop.body);
  ExprSet updated, updated_by_all;
  std::vector<Load> running;
  for (const Use& load : uses) {
    const auto writes_there = [&](const Use& use) {
      return use.writes && use.buffer() == load.buffer() && use.access->index == load.access->index;
    };
    if (!load.stmt->is<Load>() || own.contains(load.buffer()) || std::ranges::none_of(uses, writes_there)) continue;
    updated.insert(definition_of(*load.stmt));
    if (!uses_any(load.access->index, changing)) updated_by_all.insert(definition_of(*load.stmt));
    if (!load.type.is_float() && !load.type.is_bool()) running.push_back(*load.stmt->as<Load>());
  }
  for (const Load& load : running) split_truth(loop.body, load, pool);
  bool changed = false;
  rewrite(loop.body, pool, [&](Stmt& stmt, Emitter& out) {
    If* branch = stmt.as<If>();
    if (branch == nullptr || !uses_any(branch->condition, updated)) return false;
    const BufferSet inner = declared_buffers(only(stmt));
    const bool sets_truths = std::ranges::all_of(written_buffers(only(stmt)), [&](const Buffer* buffer) {
      return inner.contains(buffer) || (buffer->is_variable() && buffer->type.is_bool());
    });
    const bool may_load = sets_truths || uses_any(branch->condition, updated_by_all);
    if (may_load)
      for (Block* arm : blocks_of(stmt)) localise_truths(*arm, pool);
    If flat = *branch;
    for (Block* arm : {&flat.then, &flat.otherwise}) {
      if (uses_any(flat.condition, updated_by_all)) flatten_inner_branches(*arm, updated_by_all, pool);
      if (!can_flatten(*arm, may_load)) return false;
    }
    *branch = std::move(flat);
    // `seen[bin] = seen[bin] || c` keeps its loads under the test, and so still reads the element: harmlessly, since an
    // element that has turned stays so.
    mask_loads(branch->then, in_some_order(branch->condition, updated_by_all));
    mask_loads(branch->otherwise, in_some_order(~branch->condition, updated_by_all));
    flatten(*branch, out);
    return changed = true;
  });
  return changed;
}

}  // namespace

bool flatten_branches(Block& block, Pool& pool) {
  bool changed = false;
  // Innermost first: that is where a place is the same for all iterations.
  for (Stmt& stmt : block) {
    for (Block* inner : blocks_of(stmt)) changed |= flatten_branches(*inner, pool);
    if (!changed && is_loop(stmt, Loop::parallel) && stmt.as<For>()->extent.range().high > 1)
      changed = flatten_in(*stmt.as<For>(), pool);
  }
  return changed;
}

}  // namespace gale::passes
