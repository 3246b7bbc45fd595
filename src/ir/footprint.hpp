#pragma once

#include "ir/access.hpp"

#include <optional>

// Boxes around the accesses to one buffer. `inner` values change within one iteration: only the `loops` among them,
// outermost first, can be analysed.

namespace gale::ir {

Polynomial byte_offset(const Access& access, Type type);
std::int64_t width(Type type);

/// One loop's share of an index.
struct Dimension {
  Expr stride, extent;
};

/// `origin + sum of stride * index + [0, bytes)`.
struct Footprint {
  Polynomial origin;
  std::int64_t bytes;
  std::vector<Dimension> dimensions;  ///< By increasing size of stride.
};

/// Of accesses that differ only by constants.
std::optional<Footprint> footprint(std::span<const Use> uses, std::span<const Axis> loops, const ExprSet& inner,
                                   Facts& facts);

/// Of accesses in different loops, such as one that clears a block and one that adds to it. Apart from the `axes`, all
/// loops of one stride count as a single one that is as long as any of them.
std::optional<Footprint> footprint_by_strides(std::span<const Use> uses, std::span<const Axis> loops,
                                              std::span<const Axis> axes, const ExprSet& inner, Facts& facts);

/// Of accesses that move in any linear way, as over a triangle. Apart from the `axes`, all loops count as a single one
/// from the first element that they reach to the last.
std::optional<Footprint> footprint_by_ends(std::span<const Use> uses, std::span<const Axis> loops,
                                           std::span<const Axis> axes, const ExprSet& inner, Facts& facts);

}  // namespace gale::ir
