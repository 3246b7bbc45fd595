#include "passes/barriers.hpp"

#include "ir/divergence.hpp"
#include "passes/predicate.hpp"

#include <unordered_set>

namespace gale::passes {
namespace {

bool holds_barrier(const Stmt& stmt) { return has<Barrier>(only(stmt)); }

/// Moves the block under a mask. Loops in it that hold barriers keep their place, but no longer their trip count: a
/// masked-off thread may have any.
void mask_all(Block& block, Expr mask) {
  const std::function<void(Block&)> restrict = [&](Block& statements) {
    for (Stmt& stmt : statements) {
      if (!holds_barrier(stmt)) continue;
      if (For* loop = stmt.as<For>(); loop != nullptr && !loop->extent.is(Op::constant))
        loop->extent = select(mask, loop->extent, like(loop->extent, 0));
      if (While* loop = stmt.as<While>()) loop->again = loop->again & mask;
      for (Block* inner : blocks_of(stmt)) restrict(*inner);
    }
  };
  predicate(block, mask, holds_barrier);
  restrict(block);
}

/// Goes round while any thread of the group would. `body` gets whether this thread is still in the loop, and returns
/// whether it goes on.
void repeat_together(Expr enters, const Kernel& kernel, Emitter& out, const std::function<Expr(Emitter&, Expr)>& body) {
  Pool& pool = out.pool();
  const Access vote = element(out.declare(pool.array(Space::group, 4)), pool.index(0));
  const Buffer* active = out.variable(enters);
  out.repeat([&](Emitter& round) {
    const Expr was_active = round.load(active);
    const Expr stays = was_active & body(round, was_active);
    round.store(active, stays);
    round.add(Barrier{});
    round.store(masked(vote, equal(kernel.member(), 0)), pool.constant(i32, 0));
    round.add(Barrier{});
    round.store(masked(vote, stays), pool.constant(i32, 1));
    round.add(Barrier{});
    return ~equal(round.load(vote, i32), 0);
  });
}

void make_uniform(Stmt& stmt, const Kernel& kernel, Emitter& out) {
  Pool& pool = out.pool();
  if (If* branch = stmt.as<If>()) {
    mask_all(branch->then, branch->condition);
    mask_all(branch->otherwise, ~branch->condition);
    append(out.block(), std::move(branch->then));
    append(out.block(), std::move(branch->otherwise));
  } else if (While* repeated = stmt.as<While>()) {
    repeat_together(pool.truth(true), kernel, out, [&](Emitter& round, Expr is_active) {
      mask_all(repeated->body, is_active);
      append(round.block(), std::move(repeated->body));
      return repeated->again;
    });
  } else {
    const For& loop = *stmt.as<For>();
    const Buffer* counter = out.variable(like(loop.index, 0));
    repeat_together(less(0, loop.extent), kernel, out, [&](Emitter& round, Expr is_active) {
      const Expr index = round.load(counter);
      Block body = Cloner(pool).replace(loop.index, index)(loop.body);
      mask_all(body, is_active);
      append(round.block(), std::move(body));
      round.store(counter, index + 1);
      return less(index + 1, loop.extent);
    });
  }
}

void emulate_in(Block& block, const Kernel& kernel, Context& context, const Buffer*& exchange) {
  Block result;
  for (Stmt& stmt : block) {
    const auto* shuffle = stmt.as<Shuffle>();
    const bool is_native =
        shuffle == nullptr ||
        (context.target.is_cpu() ? shuffle->width == kernel.lanes : shuffle->width <= context.target.shuffle_width);
    if (is_native) {
      if (!is_loop(stmt, Loop::lane))
        for (Block* inner : blocks_of(stmt)) emulate_in(*inner, kernel, context, exchange);
      result.push_back(std::move(stmt));
      continue;
    }
    if (exchange == nullptr) exchange = context.pool.array(Space::group, std::int64_t{8} * kernel.members());
    Emitter out(context.pool, result, stmt.where);
    const Expr source = resize(shuffle->lane & like(shuffle->lane, shuffle->width - 1), i64);
    out.add(Barrier{});
    out.store(element(exchange, kernel.member()), shuffle->value);
    out.add(Barrier{});
    out.add(Load{shuffle->result, element(exchange, kernel.member() / shuffle->width * shuffle->width + source)});
  }
  block = std::move(result);
}

}  // namespace

void emulate_shuffles(Kernel& kernel, Context& context) {
  const Buffer* exchange = nullptr;
  emulate_in(kernel.body, kernel, context, exchange);
  if (exchange != nullptr) kernel.body.insert(kernel.body.begin(), {Declare{exchange}});
}

void make_barriers_uniform(Kernel& kernel, Pool& pool) {
  // Outermost first, since masking one statement changes what diverges inside it.
  while (has<Barrier>(kernel.body)) {
    const Divergence divergence(kernel.body, kernel.member_indices(), kernel.members());
    const std::function<bool(Block&)> fix_first = [&](Block& block) {
      for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
        if (stmt->is<Barrier>() || !holds_barrier(*stmt)) continue;
        if (divergence.diverges(*stmt)) {
          Block replacement;
          Emitter out(pool, replacement, stmt->where);
          make_uniform(*stmt, kernel, out);
          block.insert(block.erase(stmt), replacement.begin(), replacement.end());
          return true;
        }
        for (Block* inner : blocks_of(*stmt))
          if (fix_first(*inner)) return true;
      }
      return false;
    };
    if (!fix_first(kernel.body)) return;
  }
}

}  // namespace gale::passes
