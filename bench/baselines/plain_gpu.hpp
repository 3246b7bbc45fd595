#pragma once

#include "baselines/platform.hpp"

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// What plain CUDA and plain OpenCL share. A workload's GPU text is C with CUDA's names for math functions, and:
//
//   KERNEL(name)(IN(float) a, OUT(float) b)   a kernel and its buffers
//   M, N, K                                   the shape, as constants
//   X, Y, Z                                   the global position; the grid is rounded up to whole blocks
//   LOCAL_X, LOCAL_Y, LOCAL_SIZE, GROUP       the position in the block, its width, and its position along x
//   FUNCTION, SHARED, BARRIER, ATOMIC_INCREMENT(pointer)
//   STORE_GROUP_SUM(value, sums)              the body of a step with partial sums

namespace bench {

struct Launch {
  std::string entry;
  std::vector<std::size_t> buffers;
  Extent groups;
};

/// The launches of a whole program for one block shape.
struct LaunchList {
  std::string label;
  Extent block;
  std::vector<Launch> launches;
};

/// `prelude` defines the macros that differ between the dialects.
std::string gpu_source(const Program& program, std::string_view prelude);

std::vector<LaunchList> launch_lists(const Program& program);

}  // namespace bench
