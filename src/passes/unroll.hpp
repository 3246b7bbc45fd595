#pragma once

#include "passes/passes.hpp"

namespace gale::passes {

/// Appends a copy of the body for each step of a loop whose extent is a constant.
void unroll(const For& loop, Block& out, Pool& pool);

/// Unrolls short sequential loops completely, so that their elements become fixed ones and neighbours can share loads.
/// Returns whether there was one.
bool unroll_small_loops(Block& block, Pool& pool);

/// Statements and operations: a measure of compile time, and of the work in one pass through.
std::int64_t code_size(Statements statements);

}  // namespace gale::passes
