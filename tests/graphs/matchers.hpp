#pragma once

#include <gmock/gmock.h>

namespace gale::test {

/// Matches a text that contains every one of the parts.
template <class... Parts>
auto mentions(const Parts&... parts) {
  return testing::AllOf(testing::HasSubstr(parts)...);
}

}  // namespace gale::test
