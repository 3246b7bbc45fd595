#pragma once

#include "runtime/plan.hpp"

namespace gale::runtime {

/// Times one execution on each device, from the host's arrays back to the host's, on copies of them; or recalls the
/// winner. The plan's std::ref values must be ready to be read.
Device& fastest_device(Plan& plan);

}  // namespace gale::runtime
