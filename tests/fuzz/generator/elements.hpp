#pragma once

#include <cstddef>
#include <vector>

#include "draft.hpp"

// Elements of the kernel's arrays. Naming one grows its array to hold it.

namespace gale::fuzz {

/// An element for each combination of positions on the axes, and a different one for each.
struct Cell {
  std::size_t array;
  std::vector<Axis> axes;
  std::vector<std::size_t> order;  ///< Indices into `axes`, slowest first.
  bool reversed = false;
  int stride = 1;
  int offset = 0;
};

/// Usually row-major and dense; sometimes transposed, reversed or strided.
Cell random_cell(Draft& draft, std::size_t array, const std::vector<Axis>& axes);
/// The row-major index of a combination of positions.
Axis flattened(const std::vector<Axis>& axes);

Expression element(Draft& draft, const Cell& cell);
Expression element(Draft& draft, std::size_t array, std::string index);
/// Makes a cell that this iteration alone writes readable, also through an input that overlaps it.
void own(Draft& draft, const Cell& cell);

/// Assigns any value to a cell of an output.
void store(Draft& draft, const Cell& cell, const Expression& value);
/// The greatest magnitude that may be stored in an output.
double limit_of(const Draft& draft, const ArrayParameter& output);

}  // namespace gale::fuzz
