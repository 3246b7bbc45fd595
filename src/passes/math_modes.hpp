#pragma once

#include "passes/nest.hpp"

namespace gale::passes {

/// Makes the rewrites that the Math mode allows and that change rounding.
void apply_math_mode(Block& body, Context& context);

}  // namespace gale::passes
