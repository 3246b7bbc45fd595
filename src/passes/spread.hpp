#pragma once

#include "passes/nest.hpp"

#include <vector>

namespace gale::passes {

/// The amounts of the actions spread, spread_width, spread_depth (0 without one) and keep.
struct Spreading {
  int size, width, depth, most_kept;
};

/// The inner loops that a team could divide among its members: those whose iterations are independent apart from
/// accumulation. None if the rest of the body could not then be run by all members alike.
std::vector<const For*> find_spreadable(const Nest& nest, Context& context);

/// Lets a team of `size`, in which this thread or lane is `member`, share each iteration. Members take `width`
/// consecutive inner iterations at a time and combine their totals by shuffles; the first makes all other effects.
void spread_loops(Nest& nest, Expr member, Spreading how, Context& context);

}  // namespace gale::passes
