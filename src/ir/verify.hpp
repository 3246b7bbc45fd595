#pragma once

#include "ir/function.hpp"

#include <span>
#include <string>

// The rules of the IR, executable.

namespace gale::ir {

bool is_well_typed(const Node& node);

/// The first rule that is broken, or nothing. `symbols` are the values defined outside; global buffers always are.
std::string find_fault(const Block& block, std::span<const Expr> symbols);
std::string find_fault(const Function& function);

}  // namespace gale::ir
