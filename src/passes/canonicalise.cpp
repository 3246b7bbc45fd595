#include "passes/canonicalise.hpp"

#include "passes/dead_code.hpp"
#include "passes/flatten_branches.hpp"
#include "passes/forward_values.hpp"
#include "passes/unroll.hpp"

namespace gale::passes {
namespace {

void forward_and_sweep(Block& block, Pool& pool, Recognise recognise) {
  forward_values(block, pool, recognise);
  remove_dead_code(block);
}

}  // namespace

void tidy(Block& block, Pool& pool) { forward_and_sweep(block, pool, Recognise::nothing); }

void canonicalise(Block& block, Pool& pool) {
  forward_and_sweep(block, pool, Recognise::not_yet);
  // Flattening one branch can show that the next tests the running value too.
  while (flatten_branches(block, pool)) forward_and_sweep(block, pool, Recognise::not_yet);
  // Before unrolling, which would let one update's expression swallow another's; and again for what it leaves.
  forward_and_sweep(block, pool, Recognise::accumulations);
  unroll_small_loops(block, pool);
  split_local_arrays(block, pool);
  forward_and_sweep(block, pool, Recognise::accumulations);
}

}  // namespace gale::passes
