#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

/// Turns each lane loop into SIMD code. Uniform values stay scalar, control flow that differs between lanes becomes
/// masks, and accesses become contiguous, strided or gathered as their indices show. Needs no accumulations or
/// barriers.
void vectorise(Block& block, Pool& pool);

}  // namespace gale::passes
