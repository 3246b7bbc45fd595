#pragma once

#include "passes/nest.hpp"

namespace gale::passes {

/// What an iteration keeps for a whole row, an array or a total, stops the loops along the row from becoming axes.
/// Where those loops can be one axis, the array becomes a variable. Otherwise, if a product then gets an axis, the nest
/// is cut around it, and the rows pass through scratch memory.
void open_row_buffers(Block& block, Context& context);

}  // namespace gale::passes
