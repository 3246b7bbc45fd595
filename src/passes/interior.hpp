#pragma once

#include "passes/tile.hpp"

#include <span>

namespace gale::passes {

struct Interior {
  Block body;      ///< With its clamps and tests for borders decided as they are in the middle of the range.
  Expr condition;  ///< That they are so for all that one thread does side by side.
};

/// The condition is the same for all `members` of a team, whose shuffles would otherwise miss each other.
Interior find_interior(const Block& body, std::span<const TileAxis> axes, const ExprSet& members, Facts& facts,
                       Pool& pool);

}  // namespace gale::passes
