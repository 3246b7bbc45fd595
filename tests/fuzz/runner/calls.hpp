#pragma once

#include <gale/task_graph.hpp>

#include "case.hpp"
#include "data.hpp"

// Gives a case's kernel its type back, and its arguments.

namespace gale::fuzz {

void call_on_host(const Case& fuzz_case, const Data& data);
/// With `by_reference`, the scalars go through std::ref, so the kernel is not specialised for them.
TaskGraph graph_of(const Case& fuzz_case, const Data& data, bool by_reference);

}  // namespace gale::fuzz
