#pragma once

#include "passes/nest.hpp"

#include <optional>

// The parts of a kernel before and after its iterations. Totals are combined in a fixed order that does not depend on
// which core runs which group, so a sum has the same bits every time.

namespace gale::passes {

/// Declares each thread's accumulators and each group's private copies.
void start_reductions(const Nest& nest, const Kernel& kernel, Emitter& out);

/// Combines them within the group. A lone group updates the targets; otherwise the nest returned does, from the
/// groups' totals.
std::optional<Nest> finish_reductions(const Nest& nest, const Kernel& kernel, Context& context, Emitter& out);

/// Group memory that finish_reductions needs.
std::int64_t reduction_bytes(const Nest& nest, int members);

}  // namespace gale::passes
