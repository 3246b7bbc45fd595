#pragma once

#include "passes/nest.hpp"
#include "passes/tile.hpp"

#include <span>
#include <vector>

// Staging: shared tiles on a GPU and packed panels on a CPU. A footprint is taken in iteration space, as the values
// of one load over two loops, so it works for any index at all.

namespace gale::passes {

/// A load of unchanging memory that a group could make together.
struct Stageable {
  const Load* load;
  const For* loop;                ///< The inner loop that its index uses, which all iterations run alike; or none.
  std::vector<std::size_t> axes;  ///< The axes that its index uses.
};

/// `excused` are terms that a load's mask may have.
std::vector<Stageable> find_stageable(const Block& body, std::span<const Axis> axes, const ExprSet& excused = {});

/// The body for a whole tile, in range or not. Loads over an inner loop and one tiled axis are staged `depth`
/// iterations at a time. Loads outside loops are staged if they run across the threads' direction, as in a transpose.
Block stage_tiles(const Block& body, std::span<const TileAxis> axes, int depth, const Kernel& kernel, Context& context);

}  // namespace gale::passes
