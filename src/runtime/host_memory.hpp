#pragma once

#include "runtime/device.hpp"

#include <gale/array.hpp>

namespace gale::runtime {

/// Aligned to 256 bytes. Throws gale::Error if there is not that much.
Allocation allocate_host(std::int64_t bytes, detail::Fill fill);

}  // namespace gale::runtime
