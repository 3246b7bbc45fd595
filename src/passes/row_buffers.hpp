#pragma once

#include "passes/nest.hpp"

namespace gale::passes {

/// An array that each iteration declares keeps the loops over it from becoming axes. Where those loops can be one axis,
/// the array becomes a variable. Otherwise, if a product then gets one, it moves to scratch memory and the nest is cut
/// between the loops.
void open_row_buffers(Block& block, Context& context);

}  // namespace gale::passes
