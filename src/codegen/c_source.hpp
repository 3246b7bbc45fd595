#pragma once

#include "codegen/dialect.hpp"
#include "passes/pipeline.hpp"

#include <span>
#include <string>

namespace gale::codegen {

/// One translation unit with all the kernels. Every name in it is Gale's own: nothing of the user's gets in, apart
/// from source positions in comments.
std::string c_source(std::span<const passes::LoweredKernel> kernels, const Dialect& dialect, Math math);

/// A one-line comment, whatever the text holds.
std::string as_comment(std::string_view text);

}  // namespace gale::codegen
