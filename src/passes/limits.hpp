#pragma once

#include "passes/nest.hpp"

// Refusals of what a target cannot run. Each throws gale::Error.

namespace gale::passes {

/// For one iteration's local arrays together.
inline constexpr std::int64_t largest_local_bytes = 128 << 10;

void check_floats(const Block& body, const Context& context);
/// Bounds that come from arrays are tested by the host program.
void check_iterations(const Nest& nest, Context& context, Emitter& host);
std::int64_t declared_bytes(const Block& body, Space space);
/// Before a schedule makes copies of the body.
void check_own_arrays(const Block& body);
void check_group_memory(const Kernel& kernel, const Context& context);

}  // namespace gale::passes
