#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

/// Turns a branch that tests what a parallel loop is accumulating (`if (v > best)`, `any || c`) into masked stores, so
/// that the accumulation can be recognised. Loads in it then always happen, as they might in some order of iterations.
/// Returns whether there was such a branch.
bool flatten_branches(Block& block, Pool& pool);

}  // namespace gale::passes
