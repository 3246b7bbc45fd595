#pragma once

#include "passes/nest.hpp"

#include <functional>

namespace gale::passes {

/// Splits a task at its outermost parallel loops, and returns the part that the host runs. Loops and branches around
/// launches stay with the host, as does arithmetic on values that it knows. All else becomes nests, which `launch`
/// turns into Launch statements. Values that flow between launches stay on the device unless they steer the host.
Block split_launches(const Block& block, Context& context, const std::function<void(Nest, Emitter&)>& launch);

}  // namespace gale::passes
