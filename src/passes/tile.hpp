#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

/// One axis of the tile that a group works on.
struct TileAxis {
  Axis axis;
  Expr origin;        ///< The same for the whole group.
  std::int64_t size;  ///< Of the tile.
  Expr offset;        ///< Within the tile, in terms of the indices of threads, lanes and inner loops.
  Expr first, last;   ///< The least and greatest offset that one thread's lanes and unrolled copies reach.
  std::int64_t run;   ///< How many consecutive offsets that is, if the axis has lanes; else 1.

  Expr position() const { return origin + offset; }
  /// Whether the last tile can reach past the end.
  bool overshoots() const { return size > 1 && Polynomial::of(axis.extent).divisor() % size != 0; }
};

}  // namespace gale::passes
