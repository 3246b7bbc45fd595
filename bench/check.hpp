#pragma once

#include "problem.hpp"

#include <string_view>
#include <vector>

namespace bench {

/// Throws, naming the first wrong element, unless each array of `actual` agrees with its twin in `expected`.
void check_results(std::string_view actual_name, const std::vector<Data>& actual, std::string_view expected_name,
                   const std::vector<Data>& expected, Tolerance tolerance);

}  // namespace bench
