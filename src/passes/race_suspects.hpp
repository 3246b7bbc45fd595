#pragma once

#include "passes/passes.hpp"

#include <cstdint>
#include <unordered_map>

// Which accesses cannot be proved free of races, and so must be watched as the kernel runs.

namespace gale::passes {

/// Two accesses to one element conflict unless they have the same role, and that is not `write`.
enum class Role : std::uint8_t {
  read,
  write,
  update,  ///< From here to `last`, each is a set of accumulations that commute.
  last = 7,
};

using Suspects = std::unordered_map<const Access*, Role>;

/// Runners that go side by side: one for each value of the axes.
struct Runners {
  const Block& body;
  std::vector<Axis> axes;
  std::vector<Axis> inner_axes{};  ///< Further loops around the body, within each runner.
  std::function<bool(const Buffer*)> is_shared;
  ExprSet loaded{};  ///< An update through an index that uses one of these is atomic in effect.
  bool heeds_barriers = false;
  bool retries_stores = false;  ///< That holds for any such update, and not only for an accumulation.
};

Suspects find_suspects(const Runners& runners, Facts& facts);

/// The old values that updates through a loaded index start from.
ExprSet loads_of_updates(const Block& body);

}  // namespace gale::passes
