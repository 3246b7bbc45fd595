#pragma once

#include "passes/schedule.hpp"

#include <vector>

namespace gale::passes {

/// Schedules worth trying for a nest with resolved accumulations, the likely best first. There is at least one.
std::vector<Schedule> rank_schedules(const Nest& nest, Context& context);

}  // namespace gale::passes
