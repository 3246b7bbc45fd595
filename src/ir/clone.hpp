#pragma once

#include "ir/walk.hpp"

#include <unordered_map>

namespace gale::ir {

/// Copies statements with values and buffers replaced. What a copy defines or declares is new, and control flow that
/// the replacements decide is folded away.
class Cloner {
 public:
  explicit Cloner(Pool& pool) : pool_(&pool) {}

  /// Before any expression that uses `from` has been copied.
  Cloner& replace(Expr from, Expr to);
  Cloner& replace(const Buffer* from, const Buffer* to);

  Expr operator()(Expr expr) { return substitute(expr, values_); }
  const Buffer* operator()(const Buffer* buffer) const;
  Access operator()(const Access& access);
  Block operator()(Statements statements);

  void copy(const Stmt& stmt, Block& out);
  void copy(Statements statements, Block& out);

 private:
  void copy_loop(const For& loop, Emitter& out);
  void copy_simple(Stmt stmt, Block& out);

  Pool* pool_;
  ExprMap values_;
  std::unordered_map<const Buffer*, const Buffer*> buffers_;
};

}  // namespace gale::ir
