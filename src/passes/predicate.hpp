#pragma once

#include "passes/passes.hpp"

#include <functional>

namespace gale::passes {

/// Makes `if (mask) block` into code that all threads go through, so that it can hold barriers: effects are masked,
/// and what only the block itself sees is computed regardless. `enters` picks the loops and branches that stay
/// common to all threads; the others go under the mask whole. `load_mask` may give a weaker mask for a load.
void predicate(Block& block, Expr mask, const std::function<bool(const Stmt&)>& enters = {},
               const std::function<Expr(const Load&)>& load_mask = {});

}  // namespace gale::passes
