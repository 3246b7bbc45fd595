#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

/// Brings lifted code to the form that analysis expects, with every accumulation explicit. It changes no result, and
/// takes distinct buffers not to overlap.
void canonicalise(Block& block, Pool& pool);

/// Forwards values and removes dead code: the clean-up after a transformation.
void tidy(Block& block, Pool& pool);

}  // namespace gale::passes
