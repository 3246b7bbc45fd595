#pragma once

#include "passes/nest.hpp"

namespace gale::passes {

/// Does through group memory the shuffles that the target has no instruction for.
void emulate_shuffles(Kernel& kernel, Context& context);

/// Makes every thread of a group reach every barrier, by masking the code around a barrier instead of skipping it.
/// An early return or an uneven loop then cannot hang any device.
void make_barriers_uniform(Kernel& kernel, Pool& pool);

}  // namespace gale::passes
