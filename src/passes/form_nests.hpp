#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

/// Makes as many loops as it can part of a perfect nest of parallel loops. A loop moves outwards past loads, past
/// sequential loops and together with its siblings, and a plain loop becomes parallel, wherever that is proved safe.
void form_nests(Block& block, Pool& pool, Facts& facts);

}  // namespace gale::passes
