#pragma once

#include "ir/expr.hpp"

namespace gale::ir {

/// A simpler expression with exactly the node's value, or nothing. The node has its range, and is not yet in a pool.
Expr simplify(const Node& node);

}  // namespace gale::ir
