#pragma once

#include "ir/evaluate.hpp"
#include "ir/expr.hpp"

#include <optional>
#include <vector>

namespace gale::ir {

/// What is known of the symbols beyond their ranges. A pass may assume what holds for the values that the task has as
/// it is compiled; each answer becomes a guard, and the compiled code is used only while all its guards hold.
class Facts {
 public:
  void add_symbol(Expr symbol, Bits value_now);

  /// The value now, if `expr` uses only symbols. For choosing among correct things.
  std::optional<Bits> peek(Expr expr);
  /// Whether the compiled code may rely on `condition`.
  bool assume(Expr condition);

  const std::vector<Expr>& guards() const { return guards_; }

 private:
  ExprSet symbols_;
  Evaluator now_;
  std::vector<Expr> guards_;
};

}  // namespace gale::ir
