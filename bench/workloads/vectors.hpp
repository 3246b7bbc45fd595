#pragma once

#include "problem.hpp"

#include <gale/array.hpp>

#include <string_view>

// Operations on `shape.n` elements that several workloads use. Each adds one task and one step.

namespace bench {

/// The GPU text of the steps below.
extern const std::string_view vector_gpu_text;

/// y += x / 2
void add_axpy(Problem& problem, const gale::FloatArray& x, const gale::FloatArray& y);
void add_dot(Problem& problem, const gale::FloatArray& x, const gale::FloatArray& y, const gale::FloatArray& result);

}  // namespace bench
