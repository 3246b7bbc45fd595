#pragma once

#include "passes/nest.hpp"

namespace gale::passes {

/// Global memory with a row for each iteration of a nest.
class Rows {
 public:
  Rows(std::span<const Axis> axes, Pool& pool);

  /// Returns the start of this iteration's row in a new buffer.
  Access add(std::int64_t length, Type type);
  const BufferSet& buffers() const { return buffers_; }

 private:
  Pool& pool_;
  Expr row_, count_;
  BufferSet buffers_;
};

/// Where each step of a loop starts with a sum that would be tiled, were that loop an axis, a loop of its own first
/// puts all those sums in a row.
void separate_products(Nest& nest, Rows& rows, Pool& pool);

/// Several nests, such that a loop around another has one to itself where it can. Variables pass through rows.
Block cut_around_products(const Nest& nest, Rows& rows, Pool& pool);

}  // namespace gale::passes
