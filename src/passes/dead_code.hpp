#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

/// Removes what no store to shared memory, atomic, barrier or report depends on, and stores that are overwritten
/// unread. Moves each declaration down to its first use.
void remove_dead_code(Block& block);

}  // namespace gale::passes
