#pragma once

#include "passes/nest.hpp"

namespace gale::passes {

/// For a CPU: makes a group's threads a loop, and its lanes a lane loop, around each stretch of code between
/// barriers. What lives across a barrier moves to group memory. A stretch that is the same for all runs once. Needs
/// uniform barriers and no accumulations.
void serialise_threads(Kernel& kernel, Pool& pool);

}  // namespace gale::passes
