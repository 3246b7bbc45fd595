#pragma once

#include <functional>

#include "draft.hpp"

namespace gale::fuzz {

/// A loop that visits positions of an extent, each at most once.
struct Loop {
  Extent extent;
  bool is_parallel;
  int irregular_percent = 40;  ///< The chance of other bounds or another step than 0, the extent and 1.
  int lowest = 0;              ///< It visits no position below this.
  std::string begin{}, end{};  ///< Where one is given, it bounds an otherwise regular loop.
};

/// An extent that keeps the trips of a loop at this point affordable.
Extent random_extent(Draft& draft);
/// In the body, the loop's position is the last axis of the scope.
void write_loop(Draft& draft, const Loop& loop, const std::function<void()>& body);

}  // namespace gale::fuzz
