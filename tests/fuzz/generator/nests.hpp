#pragma once

#include <cstddef>
#include <vector>

#include "draft.hpp"
#include "elements.hpp"

// Loop nests with independent iterations. Each writes only the outputs it is given, and gives each of them one role:
// either every iteration has its own elements, or all of them accumulate with one operation. No input that overlaps
// such an output may be readable.

namespace gale::fuzz {

/// One to three parallel loops, with code before, between and after them. Its accumulators end up in scope.
void parallel_nest(Draft& draft, std::vector<std::size_t> outputs);
/// A relative of the matrix product: output(i, j) accumulates a function of left(i, k) and right(k, j).
void contraction(Draft& draft, std::size_t output);
/// Each iteration goes through a row or a window, whose bounds, tests and borders are comparisons between positions.
/// It reads all the inputs, so none may overlap the output.
void windows(Draft& draft, std::size_t output);
/// The same, in several passes over a row: an array that each iteration declares, or its part of the output.
void row_buffers(Draft& draft, std::size_t output);

/// Neighbouring nests over the same one or two extents, which fusion may or may not join.
struct Chain {
  std::vector<Extent> extents;
  std::vector<Cell> cells;  ///< What its links have written.
};
/// Outside all parallel loops.
Chain start_chain(Draft& draft);
/// Its loops are nested either way, flat, guarded or by rows. It reads what earlier links wrote, other than `output`.
void chain_link(Draft& draft, Chain& chain, std::size_t output);

}  // namespace gale::fuzz
