#include "passes/searches.hpp"

#include "passes/recognise.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

/// The value that a variable has as the block starts, if its only uses there are that load and then `update`.
Expr value_before(const Stmt& update, const Buffer* buffer, const Block& block) {
  const std::vector<Use> uses = uses_by_buffer(block).at(buffer);
  if (!buffer->is_variable() || uses.size() != 2 || uses[1].stmt != &update || !uses[0].stmt->is<Load>() ||
      !uses[0].access->is_unmasked() || !uses[1].access->is_unmasked())
    return {};
  return uses[0].stmt->as<Load>()->result;
}

/// `at = test ? next : at`.
struct Move {
  Access to;
  Expr test, next, at;
};

std::optional<Move> as_move(const Stmt& stmt, const Block& block) {
  const Store* store = stmt.as<Store>();
  if (store == nullptr || !store->value.is(Op::select)) return std::nullopt;
  const Expr at = value_before(stmt, store->to.buffer, block), choice = store->value;
  if (choice[2] == at) return Move{store->to, choice[0], choice[1], at};
  if (choice[1] == at) return Move{store->to, ~choice[0], choice[2], at};
  return std::nullopt;
}

bool join(Block& block, const Stmt& leader, Pool& pool) {
  Accumulate search = *leader.as<Accumulate>();
  if (!is_extremum(search.op) || !search.followers.empty() || search.value.type() != search.type) return false;
  const Expr best = value_before(leader, search.to.buffer, block);
  if (!best) return false;

  Expr wins;
  ExprSet replaced{best};
  Block rest;
  for (const Stmt& stmt : block) {
    const std::optional<Move> move = as_move(stmt, block);
    const std::optional<Contest> contest =
        move && (!wins || move->test == wins) ? as_contest(move->test, best, search.value) : std::nullopt;
    if (contest && contest->op == search.op) {
      wins = move->test;
      search.last_on_ties = contest->wins_ties;
      search.followers.push_back({move->to, move->next});
      replaced.insert(move->at);
    } else if (&stmt != &leader) {
      rest.push_back(stmt);
    }
  }
  if (search.followers.empty()) return false;
  Emitter(pool, rest, leader.where).add(std::move(search));
  if (std::ranges::any_of(used_values(rest), [&](Expr value) { return replaced.contains(value); })) return false;
  std::erase_if(rest, [&](const Stmt& stmt) { return stmt.is<Load>() && replaced.contains(stmt.as<Load>()->result); });
  block = std::move(rest);
  return true;
}

/// `index` with `next` for `at`, which may be the pointer that std::max_element carries.
Expr moved_to(Expr index, Expr at, Expr next) {
  ExprMap moved{{at, next}};
  contains(index, [&](Expr node) {
    if (node.is(Op::ashr) && node[0] == at && at.type() == i64 && node[1].is(Op::constant) &&
        node[1].range().within({1, 3}))
      moved[node] = offset_as_index(next, static_cast<int>(node[1]->immediate));
    return false;
  });
  return substitute(index, moved);
}

/// Keeps the `a[at]` of `if (a[j] > a[at]) at = j` in a variable, and emits the loop as a search.
bool hold_best(const Stmt& stmt, const Stmt& choice, Emitter& out) {
  const For& loop = *stmt.as<For>();
  const std::optional<Move> move = as_move(choice, loop.body);
  if (!move || declared_buffers(loop.body).contains(move->to.buffer)) return false;
  const BufferSet written = written_buffers(loop.body);
  const auto& [place, test, next, at] = *move;
  ExprSet changing = defined_values(only(stmt));
  changing.erase(at);
  for (auto held = loop.body.begin(); held != loop.body.end(); ++held) {
    const Load* best = held->as<Load>();
    if (best == nullptr || !best->from.is_unmasked() || !uses(best->from.index, at) ||
        uses_any(best->from.index, changing) || written.contains(best->from.buffer))
      continue;
    const Access winner = element(best->from.buffer, moved_to(best->from.index, at, next));
    for (const Stmt& inner : loop.body) {
      const Load* rival = inner.as<Load>();
      if (rival == nullptr || !rival->from.is_unmasked() ||
          !same_place(winner, best->result.type(), rival->from, rival->result.type()))
        continue;
      const std::optional<Contest> contest = as_contest(test, best->result, rival->result);
      if (!contest) continue;
      Pool& pool = out.pool();
      const Buffer* variable = pool.cell(best->result.type());
      For search = loop;
      search.body[static_cast<std::size_t>(held - loop.body.begin())].node = Load{best->result, whole(variable, pool)};
      Emitter(pool, search.body, held->where).accumulate(contest->op, variable, rival->result);
      if (!join(search.body, search.body.back(), pool)) return false;
      const Expr first = substitute(best->from.index, at, out.load(place.buffer));
      out.declare(variable);
      out.store(variable, out.load({best->from.buffer, first, less(0, loop.extent)}, variable->type));
      out.add(std::move(search));
      return true;
    }
  }
  return false;
}

}  // namespace

void join_searches(Block& body, Pool& pool) {
  rewrite(body, pool, [&](Stmt& stmt, Emitter& out) {
    For* loop = stmt.as<For>();
    if (loop == nullptr) return false;
    for (const Stmt& inner : loop->body) {
      if (inner.is<Accumulate>() && join(loop->body, inner, pool)) break;
      if (hold_best(stmt, inner, out)) return true;
    }
    return false;
  });
}

void hold_best_elements(Block& body, Pool& pool) {
  rewrite(body, pool, [&](const Stmt& stmt, Emitter& out) {
    return is_loop(stmt, Loop::parallel) &&
           std::ranges::any_of(stmt.as<For>()->body, [&](const Stmt& inner) { return hold_best(stmt, inner, out); });
  });
}

}  // namespace gale::passes
