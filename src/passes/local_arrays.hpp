#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

/// Turns a local array into variables if each of its indices is a constant, or a choice among a few constants.
void split_local_arrays(Block& block, Pool& pool);

}  // namespace gale::passes
