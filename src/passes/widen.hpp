#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

/// Merges one thread's accesses to neighbouring elements into aligned vector accesses of up to 16 bytes.
void widen_accesses(Block& block, Pool& pool);

}  // namespace gale::passes
