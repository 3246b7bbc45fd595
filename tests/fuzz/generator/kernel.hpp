#pragma once

#include <cstdint>
#include <string>

namespace gale::fuzz {

struct KernelSource {
  std::string functions;  ///< The kernel, after its helpers.
  std::string entry;      ///< The initializer of its Case.
};

/// Depends on nothing but the seed.
KernelSource generate_kernel(std::uint64_t seed);

}  // namespace gale::fuzz
