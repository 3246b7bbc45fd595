#pragma once

#include "row.hpp"

#include <vector>

namespace bench {

/// Fills and reads an array on the host: through span() beside std::vector, and through a[i] beside std::vector with
/// one predictable branch for each element. The rows are filled-in copies of `row`.
std::vector<Row> measure_host_access(const Row& row);

}  // namespace bench
