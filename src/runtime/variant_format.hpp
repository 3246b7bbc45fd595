#pragma once

#include "runtime/variants.hpp"

#include <string>
#include <string_view>

// A compiled variant as bytes for the disk cache. Only the same build of Gale reads them.

namespace gale::runtime {

std::string encode(const Variant& variant);

/// Fills in a variant whose device, options, leaders and ranges are set. Throws where the driver refuses its code.
void decode(std::string_view bytes, Variant& variant);

}  // namespace gale::runtime
