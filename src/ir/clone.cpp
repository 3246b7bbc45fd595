#include "ir/clone.hpp"

namespace gale::ir {

Cloner& Cloner::replace(Expr from, Expr to) {
  values_[from] = to;
  return *this;
}

Cloner& Cloner::replace(const Buffer* from, const Buffer* to) {
  buffers_[from] = to;
  return *this;
}

const Buffer* Cloner::operator()(const Buffer* buffer) const {
  const auto found = buffers_.find(buffer);
  return found == buffers_.end() ? buffer : found->second;
}

Access Cloner::operator()(const Access& access) {
  return {(*this)(access.buffer), (*this)(access.index), (*this)(access.mask)};
}

Block Cloner::operator()(Statements statements) {
  Block out;
  copy(statements, out);
  return out;
}

void Cloner::copy(Statements statements, Block& out) {
  for (const Stmt& stmt : statements) copy(stmt, out);
}

void Cloner::copy(const Stmt& stmt, Block& out) {
  Emitter emitter(*pool_, out, stmt.where);
  if (const For* loop = stmt.as<For>()) {
    copy_loop(*loop, emitter);
  } else if (const While* repeated = stmt.as<While>()) {
    Block body = (*this)(repeated->body);
    const Expr again = (*this)(repeated->again);
    if (again.is_constant(0))
      append(out, std::move(body));
    else
      emitter.add(While{std::move(body), again});
  } else if (const If* branch = stmt.as<If>()) {
    emitter.when((*this)(branch->condition), [&](Emitter& inside) { copy(branch->then, inside.block()); },
                 [&](Emitter& inside) { copy(branch->otherwise, inside.block()); });
  } else if (const auto* declare = stmt.as<Declare>()) {
    replace(declare->buffer, emitter.declare(pool_->copy_of(*declare->buffer)));
  } else {
    copy_simple(stmt, out);
  }
}

void Cloner::copy_loop(const For& loop, Emitter& out) {
  const Expr extent = (*this)(loop.extent);
  if (extent.range().high <= 0) return;
  out.loop(loop.kind, extent, [&](Emitter& inside, Expr index) {
    replace(loop.index, extent.range().high == 1 ? like(index, 0) : index);
    copy(loop.body, inside.block());
  });
}

void Cloner::copy_simple(Stmt stmt, Block& out) {
  for_each_operand(stmt, [&](Expr& operand) { operand = (*this)(operand); });
  for_each_access(stmt, [&](Access& access, Type) { access.buffer = (*this)(access.buffer); });
  const std::vector<Use> uses = own_uses(stmt);
  const bool happens = uses.empty() || !uses[0].access->mask.is_constant(0);
  if (Expr* result = definition_of(stmt)) {
    const Expr fresh = happens ? pool_->variable(result->type(), result->range()) : like(*result, 0);
    replace(*result, fresh);
    *result = fresh;
  }
  if (happens) out.push_back(std::move(stmt));
}

}  // namespace gale::ir
