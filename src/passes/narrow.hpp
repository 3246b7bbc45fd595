#pragma once

#include "passes/nest.hpp"

namespace gale::passes {

/// Does in 32 bits the loop counting, comparisons, divisions and indexing that provably fit.
void narrow_integers(Kernel& kernel, Pool& pool);

/// The low 32 bits of an integer, computed in 32 bits as far as possible.
Expr low_half(Expr value);

}  // namespace gale::passes
