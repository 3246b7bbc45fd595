#pragma once

#include "passes/nest.hpp"

#include <vector>

namespace gale::passes {

/// Joins launches of a single group, such as a reduction's last step and the sequential code around it, moving them
/// down past launches that they have nothing to do with. A kernel that was joined to another is left empty.
void merge_launches(Block& host, std::vector<Kernel>& kernels, const Buffer* log, Pool& pool);

}  // namespace gale::passes
