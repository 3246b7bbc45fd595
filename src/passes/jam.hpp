#pragma once

#include "passes/passes.hpp"

#include <span>

namespace gale::passes {

/// Unroll and jam: one copy of `body` for each value of the `unrolled` indices, which must be independent. The copies
/// are interleaved, and share the loops, branches and loads that they agree on.
Block jam(const Block& body, std::span<const Axis> unrolled, Pool& pool);

}  // namespace gale::passes
