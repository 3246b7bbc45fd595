#include "passes/canonicalise.hpp"

#include "passes/dead_code.hpp"
#include "passes/flatten_branches.hpp"
#include "passes/forward_values.hpp"
#include "passes/unroll.hpp"

namespace gale::passes {

void tidy(Block& block, Pool& pool) {
  forward_values(block, pool, Recognise::nothing);
  remove_dead_code(block);
}

void canonicalise(Block& block, Pool& pool) {
  tidy(block, pool);
  unroll_small_loops(block, pool);
  split_local_arrays(block, pool);
  tidy(block, pool);
  flatten_branches(block, pool);
  forward_values(block, pool, Recognise::accumulations);
  remove_dead_code(block);
}

}  // namespace gale::passes
