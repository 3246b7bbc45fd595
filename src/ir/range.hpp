#pragma once

#include "ir/expr.hpp"

namespace gale::ir {

/// Sets the node's `range` and `exact` from the ranges of its operands.
void infer_range(Node& node);

}  // namespace gale::ir
