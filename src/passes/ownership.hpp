#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

/// Whether an iteration of a parallel loop with this `body` also assigns to each element that `use` touches. No other
/// iteration may then touch it, however the index is computed.
bool is_also_assigned(const Use& use, const Block& body);

}  // namespace gale::passes
