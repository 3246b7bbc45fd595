#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

/// One array that holds a private array for each of several threads or lanes.
class Interleaved {
 public:
  /// `statements` hold all accesses to `original`.
  Interleaved(const Buffer* original, Statements statements, std::int64_t copies, Space space, Pool& pool)
      : copies_(copies) {
    int width = 0;
    for (const Use& use : uses_in(statements))
      if (use.buffer() == original) width |= use.type.bytes();
    // Equal indices of neighbours can be adjacent only if all elements have one size.
    pitch_ = (width & (width - 1)) == 0 ? 0 : round_up(original->constant_bytes(), 8);
    buffer_ = pool.array(space, round_up(original->constant_bytes(), 8) * copies);
  }

  const Buffer* buffer() const { return buffer_; }

  Access place(const Access& original, Type type, Expr copy) const {
    const Expr index = resize(original.index, i64), which = resize(copy, i64);
    return {buffer_, pitch_ == 0 ? index * copies_ + which : which * (pitch_ / type.bytes()) + index, original.mask};
  }

 private:
  const Buffer* buffer_;
  std::int64_t copies_, pitch_;
};

}  // namespace gale::passes
