#pragma once

#include "ir/text.hpp"

#include <gale/error.hpp>

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace gale::ir {

inline std::string with_heading(std::string_view lines) {
  return fmt::format("gale {} \"test\"\n{}", text_version, lines);
}

/// Why the text does not parse, or nothing.
inline std::string parse_error(std::string_view text) {
  try {
    parse(text);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace gale::ir
