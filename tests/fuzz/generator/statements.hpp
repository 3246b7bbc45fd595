#pragma once

#include <functional>

#include "draft.hpp"

// Random sequential code. It writes only variables and private arrays, and all its loops end within a few trips.

namespace gale::fuzz {

/// Declares a few variables, and computes with them under control flow nested at most `depth` deep.
void private_code(Draft& draft, int depth);
/// Writes a statement as it is, under a condition, or in a loop of at most four trips.
void guarded(Draft& draft, const std::function<void()>& statement);
/// Writes a function of scalars with early returns, which later expressions may call.
void helper_function(Draft& draft, const std::string& name);

}  // namespace gale::fuzz
