#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

enum class Recognise : std::uint8_t { nothing, not_yet, accumulations };

/// Replaces loads by values already known to be there, drops stores that change nothing, and puts indices in canonical
/// form. Knowing what each place holds is also what shows a store to be an accumulation.
void forward_values(Block& block, Pool& pool, Recognise recognise);

}  // namespace gale::passes
