#include "passes/ownership.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

/// Whether `stmt` stores to the element of `use` when its loops are at the same steps as some of the `loops`.
bool assigns(const Stmt& stmt, const Use& use, std::span<const For* const> loops, const ExprMap& steps) {
  const auto in_step = [&](Expr expr) {
    ExprMap known = steps;
    return Polynomial::of(substitute(expr, known));
  };
  if (const Store* store = stmt.as<Store>())
    return store->to.buffer == use.buffer() && store->to.is_unmasked() &&
           store->value.type().bytes() == use.type.bytes() &&
           in_step(store->to.index) == Polynomial::of(use.access->index);
  const For* loop = stmt.as<For>();
  if (loop == nullptr || !written_buffers(loop->body).contains(use.buffer())) return false;
  for (std::size_t i = 0; i < loops.size(); ++i) {
    if (in_step(loop->extent) != Polynomial::of(loops[i]->extent)) continue;
    ExprMap further = steps;
    further[loop->index] = loops[i]->index;
    if (std::ranges::any_of(loop->body,
                            [&](const Stmt& inner) { return assigns(inner, use, loops.subspan(i + 1), further); }))
      return true;
  }
  return false;
}

bool holds(Statements statements, const Use& use) {
  return any_statement(statements, [&](const Stmt& stmt) { return &stmt == use.stmt; });
}

}  // namespace

bool is_also_assigned(const Use& use, const Block& body) {
  std::vector<const For*> loops;
  walk(body, [&](const Stmt& stmt) {
    if (stmt.is<For>() && holds(stmt.as<For>()->body, use)) loops.push_back(stmt.as<For>());
  });
  return std::ranges::any_of(body, [&](const Stmt& stmt) {
    return assigns(stmt, use, loops, {}) || std::ranges::any_of(blocks_of(stmt), [&](const Block* inner) {
             return holds(*inner, use) && is_also_assigned(use, *inner);
           });
  });
}

}  // namespace gale::passes
