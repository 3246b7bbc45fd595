#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

/// Makes an inner loop's `if (v > best) { best = v; at = j; }` one accumulation with followers, which a team can
/// share; likewise with `>=`, or as `if (a[j] > a[at]) at = j`. The result is the same.
void join_searches(Block& body, Pool& pool);

/// Does so for `if (a[i] > a[at]) at = i` in a parallel loop, which would otherwise read the running `at`.
void hold_best_elements(Block& body, Pool& pool);

}  // namespace gale::passes
