#pragma once

#include "passes/passes.hpp"

#include <optional>
#include <vector>

namespace gale::passes {

inline bool is_extremum(Op op) { return op == Op::min || op == Op::max || op == Op::umin || op == Op::umax; }

struct Contest {
  Op op;
  bool wins_ties;
};

/// What a test says, if it says that `value` beats `old`.
std::optional<Contest> as_contest(Expr test, Expr old, Expr value);

/// `expr` for a `value` that counts as true, or as false.
Expr assuming_truth(Expr expr, Expr value, bool is_true);

/// Finds the accumulations of one block. The rewrite keeps the order of operations, so it is exact: whether an
/// accumulation may be reordered shows afterwards, in whether anything still loads its running value.
class Recogniser {
 public:
  /// Emits `store` as updates of the value `old` that is there now, if it is such. `is_contended` says that parallel
  /// iterations share the place, where a minimum or maximum skips NaN however it is written.
  bool replace(const Store& store, Expr old, bool is_contended, Emitter& out);

  /// Joins `at = i` to the `best = v` that happens under the same comparison.
  void attach_followers(Block& block);

 private:
  struct Extremum {
    std::size_t position;
    Expr before;
  };

  static bool attach(Block& block, Extremum& extremum, std::size_t follower);

  std::vector<Extremum> extrema_;
};

}  // namespace gale::passes
