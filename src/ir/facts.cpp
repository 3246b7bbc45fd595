#include "ir/facts.hpp"

#include <algorithm>

namespace gale::ir {

void Facts::add_symbol(Expr symbol, Bits value_now) {
  symbols_.insert(symbol);
  now_.set(symbol, value_now);
}

std::optional<Bits> Facts::peek(Expr expr) {
  if (contains(expr, [&](Expr node) { return node.is(Op::variable) && !symbols_.contains(node); })) return std::nullopt;
  return now_(expr);
}

bool Facts::assume(Expr condition) {
  if (peek(condition) != 1) return false;
  if (!condition.is(Op::constant) && !std::ranges::contains(guards_, condition)) guards_.push_back(condition);
  return true;
}

}  // namespace gale::ir
