#pragma once

#include "passes/nest.hpp"

namespace gale::passes {

/// Where a loop only accumulates into an element, does that in a variable and updates the element once. On a GPU a
/// float minimum or maximum gets such a variable too: one that starts as a number may use the fmin instruction. Needs
/// resolved accumulations.
void promote_accumulators(Block& body, Context& context);

}  // namespace gale::passes
