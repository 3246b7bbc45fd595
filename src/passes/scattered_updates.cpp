#include "passes/scattered_updates.hpp"

#include "ir/divergence.hpp"
#include "passes/dead_code.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

void retry_scattered_updates(Block& body, Pool& pool) {
  rewrite(body, pool, [&, scattered = values_from_memory(body)](Stmt& stmt, Emitter& out) {
    const Store* store = stmt.as<Store>();
    if (store == nullptr || !store->to.buffer->is_global() || !uses_any(store->to.index, scattered)) return false;
    const Type type = store->value.type();
    const auto read = std::ranges::find_if(out.block(), [&](const Stmt& earlier) {
      const Load* load = earlier.as<Load>();
      return load != nullptr && same_place(load->from, load->result.type(), store->to, type) &&
             (uses(store->value, load->result) || uses(store->to.mask, load->result));
    });
    if (read == out.block().end()) return false;
    // The first guess must still be what this iteration last saw there, and must have led to nothing else.
    const Expr old = definition_of(std::as_const(*read));
    const Statements between(read + 1, out.block().end());
    const auto overlaps = [&](const Use& use) {
      return use.writes && may_overlap(*use.access, use.type, store->to, type);
    };
    if (std::ranges::contains(free_values(between), old) || std::ranges::any_of(uses_in(between), overlaps))
      return false;
    const Buffer* seen = out.variable(old);
    out.repeat([&](Emitter& round) {
      const Expr guess = round.load(seen), stores = substitute(store->to.mask, old, guess);
      const Expr found =
          round.atomic(Atomic::Kind::compare_exchange, Op::add, {store->to.buffer, store->to.index, stores},
                       substitute(store->value, old, guess), guess);
      round.store(seen, found);
      return stores & ~equal(bits_of(found), bits_of(guess));
    });
    return true;
  });
}

/// Whether an element that is reached through a loaded index is still read only to be written again, in a shape that
/// cannot be retried.
bool has_unguarded_update(const Block& body, Pool& pool) {
  const ExprSet scattered = values_from_memory(body);
  const std::vector<Use> uses = uses_in(body);
  return std::ranges::any_of(uses, [&](const Use& write) {
    if (!write.stmt->is<Store>() || !write.buffer()->is_global() || !uses_any(write.access->index, scattered))
      return false;
    const auto is_there = [&](const Use& use) {
      return use.buffer() == write.buffer() && use.access->index == write.access->index;
    };
    const auto is_read = [&](const Use& use) { return use.stmt->is<Load>() && is_there(use); };
    if (std::ranges::none_of(uses, is_read)) return false;
    Block without = body;
    rewrite(without, pool, [&](const Stmt& stmt, Emitter&) { return stmt.is<Store>() && is_there(own_uses(stmt)[0]); });
    remove_dead_code(without);
    return std::ranges::none_of(uses_in(without), is_read);
  });
}

}  // namespace

ExprSet values_from_memory(const Block& body) {
  ExprSet loaded;
  for (const Use& use : uses_in(body))
    if (use.buffer()->is_global() && definition_of(*use.stmt)) loaded.insert(definition_of(*use.stmt));
  return Divergence(body, loaded, 1).varying_values();
}

bool may_have_scattered_updates(const Block& body) {
  const ExprSet scattered = values_from_memory(body);
  return std::ranges::any_of(uses_by_buffer(body), [&](const auto& entry) {
    const auto is_scattered = [&](const Use& use) {
      return use.stmt->is<Store>() && uses_any(use.access->index, scattered);
    };
    return entry.first->is_global() && std::ranges::any_of(entry.second, is_scattered) &&
           std::ranges::any_of(entry.second, &Use::reads);
  });
}

bool guard_scattered_updates(Block& body, Pool& pool) {
  Block retried = body;
  retry_scattered_updates(retried, pool);
  if (has_unguarded_update(retried, pool)) return false;
  body = std::move(retried);
  return true;
}

}  // namespace gale::passes
