#pragma once

#include <gale/error.hpp>

#include <fmt/core.h>

#include <cstdint>
#include <string_view>
#include <utility>

namespace gale {

/// Reports something that the user can put right.
template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

[[noreturn]] inline void internal_error(std::string_view what) {
  throw InternalError(fmt::format("internal error in Gale: {}", what));
}

inline void require(bool holds, std::string_view what) {
  if (!holds) internal_error(what);
}

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

/// For a non-negative value and a positive divisor.
constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) { return divide_up(value, unit) * unit; }

}  // namespace gale
