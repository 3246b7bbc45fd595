#include "ir/emit.hpp"

namespace gale::ir {

Access element(const Buffer* buffer, Expr index) { return {buffer, index, index.pool().truth(true)}; }

Access whole(const Buffer* variable, Pool& pool) { return element(variable, pool.index(0)); }

Access masked(Access access, Expr mask) {
  access.mask = access.mask & mask;
  return access;
}

const Buffer* Emitter::declare(const Buffer* buffer) {
  add(Declare{buffer});
  return buffer;
}

const Buffer* Emitter::variable(Expr initial) {
  const Buffer* cell = declare(pool_.cell(initial.type()));
  store(cell, initial);
  return cell;
}

Expr Emitter::load(const Access& from, Type type) {
  if (from.mask.is_constant(0)) return pool_.constant(type, 0);
  const Expr result = pool_.variable(type);
  add(Load{result, from});
  return result;
}

void Emitter::store(const Access& to, Expr value) {
  if (!to.mask.is_constant(0)) add(Store{to, value});
}

void Emitter::accumulate(Op op, const Buffer* variable, Expr value) {
  add(Accumulate{op, variable->type, whole(variable, pool_), value});
}

Expr Emitter::atomic(Atomic::Kind kind, Op op, const Access& at, Expr value, Expr expected) {
  const Expr result = pool_.variable(value.type());
  add(Atomic{kind, op, result, at, value, expected});
  return result;
}

Expr Emitter::shuffle(Expr value, Expr lane, int width) {
  const Expr result = pool_.variable(value.type());
  add(Shuffle{result, value, lane, width});
  return result;
}

void Emitter::loop(Loop kind, Expr extent, const LoopBody& body) {
  const bool is_sequential = kind == Loop::serial || kind == Loop::unrolled;
  if (is_sequential && extent.range().high <= 0) return;
  if (is_sequential && extent.is_constant(1)) return body(*this, like(extent, 0));
  For statement{kind, pool_.counter(extent), extent, {}};
  Emitter inside(pool_, statement.body, where_);
  body(inside, statement.index);
  add(std::move(statement));
}

void Emitter::repeat(const std::function<Expr(Emitter&)>& body) {
  While statement;
  Emitter inside(pool_, statement.body, where_);
  statement.again = body(inside);
  add(std::move(statement));
}

void Emitter::when(Expr condition, const Body& then, const Body& otherwise) {
  if (condition.is_constant(1)) return then(*this);
  if (condition.is_constant(0)) return otherwise ? otherwise(*this) : void();
  If statement{condition, {}, {}};
  Emitter taken(pool_, statement.then, where_);
  Emitter skipped(pool_, statement.otherwise, where_);
  then(taken);
  if (otherwise) otherwise(skipped);
  if (!statement.then.empty() || !statement.otherwise.empty()) add(std::move(statement));
}

void Emitter::when(Expr condition, Block then) {
  when(condition, [&](Emitter& inside) { append(inside.block(), std::move(then)); });
}

}  // namespace gale::ir
