#include "passes/flatten_branches.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

/// Whether the arm is stores, after other statements that have no effect outside it.
bool can_flatten(const Block& arm, bool may_speculate) {
  const BufferSet own = declared_buffers(arm);
  const auto escapes = [&](const Stmt& stmt) {
    return has<Atomic, Barrier, Shuffle, Report>(only(stmt)) ||
           std::ranges::any_of(written_buffers(only(stmt)), [&](const Buffer* buffer) { return !own.contains(buffer); });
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
        return place.buffer == store->to.buffer && place.buffer->is_variable() && place.mask == ~taken && store->to.is_unmasked();
      });
      if (twin != stores.end()) {
        *twin->as<Store>() = {store->to, select(taken, store->value, twin->as<Store>()->value)};
      } else {
        store->to = masked(store->to, taken);
        stores.push_back(std::move(stmt));
      }
    }
  }
  append(out.block(), std::move(stores));
}

void flatten_in(For& loop, Pool& pool) {
  const BufferSet own = declared_buffers(loop.body);
  ExprSet changing = defined_values(loop.body);
  changing.insert(loop.index);
  const std::vector<Use> uses = uses_in(loop.body);
  ExprSet updated, updated_by_all;
  for (const Use& load : uses) {
    const auto writes_there = [&](const Use& use) { return use.writes && use.buffer() == load.buffer() && use.access->index == load.access->index; };
    if (!load.stmt->is<Load>() || own.contains(load.buffer()) || std::ranges::none_of(uses, writes_there)) continue;
    updated.insert(definition_of(*load.stmt));
    if (!uses_any(load.access->index, changing)) updated_by_all.insert(definition_of(*load.stmt));
  }
  rewrite(loop.body, pool, [&](Stmt& stmt, Emitter& out) {
    If* branch = stmt.as<If>();
    if (branch == nullptr || !uses_any(branch->condition, updated)) return false;
    // Under `i == 0`, or any test that only some iterations can pass, a load may be valid for those alone.
    const bool may_speculate = std::ranges::all_of(conjuncts(branch->condition), [&](Expr term) { return uses_any(term, updated_by_all); });
    if (!can_flatten(branch->then, may_speculate) || !can_flatten(branch->otherwise, may_speculate)) return false;
    flatten(*branch, out);
    return true;
  });
}

}  // namespace

void flatten_branches(Block& block, Pool& pool) {
  walk_mutable(block, [&](Stmt& stmt) {
    if (is_loop(stmt, Loop::parallel) && stmt.as<For>()->extent.range().high > 1) flatten_in(*stmt.as<For>(), pool);
  });
}

}  // namespace gale::passes
