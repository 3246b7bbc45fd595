#pragma once

#include "shape.hpp"

namespace bench {

using Loops = void(Shape shape, void* const* buffers);

/// Exported by each OpenMP module. Returns the loops for a step's kernel, or null.
extern "C" [[gnu::visibility("default")]] Loops* gale_bench_find_loops(const char* name);

}  // namespace bench
