#pragma once

#include "passes/passes.hpp"
#include "passes/tile.hpp"

#include <optional>
#include <span>

// Loops over a triangle, as in `for (j = 0; j <= i; ++j)`, become loops over a rectangle with a test, which can be
// tiled. That needs constant sizes, and a shape that fills a good part of its rectangle.

namespace gale::passes {

/// Over a sample of the iterations; nothing unless the axes alone decide the value.
std::optional<double> mean_of(Expr value, std::span<const Axis> axes);

/// The same steps as a loop of constant length around an `if`, where the `axes` alone decide the loop's extent.
std::optional<For> as_rectangle(const For& loop, std::span<const Axis> axes, Pool& pool);

/// A nest's body in which all iterations go through the same loops. Effects are masked; loads are not, where they are
/// certain to be inside their arrays.
struct Squared {
  Block body;
  Expr has_work;  ///< False only for a tile that may be skipped.
};

/// Loops are cut to what the `tile` needs; with none, they serve the whole nest.
Squared square_up(Block body, std::span<const Axis> axes, std::span<const TileAxis> tile, Pool& pool);

/// Whether the axes decide an innermost loop's extent, and neighbouring iterations have most of their steps in common.
bool is_long_triangle(const For& loop, std::span<const Axis> axes);

/// Gives those common steps a loop of their own, which a thread's lanes and copies then run together, without masks.
void split_common_steps(Block& body, std::span<const TileAxis> tile, Pool& pool);

}  // namespace gale::passes
