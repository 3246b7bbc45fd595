#pragma once

#include "ir/walk.hpp"

#include <unordered_map>
#include <unordered_set>

namespace gale::ir {

/// Which values and private buffers can differ between threads or lanes that run a block side by side, and which are
/// uniform. `seeds` are the values that tell them apart. The block must outlive the analysis, unchanged.
class Divergence {
 public:
  /// `width` is how many run side by side.
  Divergence(const Block& block, ExprSet seeds, int width);

  bool varies(Expr expr) const;
  bool varies(const Buffer* buffer) const { return buffers_.contains(buffer); }
  /// Whether a loop or branch is taken differently.
  bool diverges(const Stmt& control) const;
  /// Whether all that will ever read the variable again reach this store, so that it may ignore which are active.
  bool reaches_all_readers(const Stmt& store) const { return unconditional_.contains(&store); }

  const ExprSet& varying_values() const { return values_; }

 private:
  void find_loop_state(const Block& block);
  void visit(const Block& block, const Stmt* region);
  void visit_access(const Stmt& stmt, const Stmt* region);

  ExprSet values_;
  int width_;
  std::unordered_set<const Buffer*> buffers_;
  mutable std::unordered_map<Expr, bool> known_;
  /// The innermost divergent statement around each declaration.
  std::unordered_map<const Buffer*, const Stmt*> home_;
  /// For a variable that only one loop reads, and that is set up just before it: that loop.
  std::unordered_map<const Buffer*, const Stmt*> only_reader_;
  std::unordered_map<const Buffer*, int> reads_;
  std::unordered_set<const Stmt*> unconditional_;
};

}  // namespace gale::ir
