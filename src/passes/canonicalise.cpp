#include "passes/canonicalise.hpp"

#include "passes/dead_code.hpp"
#include "passes/flatten_branches.hpp"
#include "passes/forward_values.hpp"
#include "passes/local_arrays.hpp"
#include "passes/searches.hpp"
#include "passes/unroll.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

void forward_and_sweep(Block& block, Pool& pool, Recognise recognise) {
  forward_values(block, pool, recognise);
  remove_dead_code(block);
}

bool indexes_local_arrays(const Block& block) {
  return std::ranges::any_of(uses_in(block), [](const Use& use) {
    return use.buffer()->space == Space::local && !use.access->index.is(Op::constant);
  });
}

}  // namespace

void tidy(Block& block, Pool& pool) { forward_and_sweep(block, pool, Recognise::nothing); }

void canonicalise(Block& block, Pool& pool) {
  forward_and_sweep(block, pool, Recognise::not_yet);
  // Flattening one branch can show that the next tests the running value too.
  while (flatten_branches(block, pool)) forward_and_sweep(block, pool, Recognise::not_yet);
  hold_best_elements(block, pool);
  // Before unrolling, which would let one update's expression swallow another's; and again for what it leaves.
  forward_and_sweep(block, pool, Recognise::accumulations);
  // The indices of a local array may pass from one copy to the next through variables.
  if (unroll_small_loops(block, pool) && indexes_local_arrays(block))
    forward_and_sweep(block, pool, Recognise::not_yet);
  split_local_arrays(block, pool);
  forward_and_sweep(block, pool, Recognise::accumulations);
}

}  // namespace gale::passes
