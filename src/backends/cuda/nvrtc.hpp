#pragma once

#include "passes/target.hpp"

#include <string>

namespace gale::cuda {

/// Throws gale::Error, saying what to install, if NVRTC cannot be loaded.
void require_nvrtc();

/// A device binary for compute capability `architecture`, such as 90.
std::string compile_to_binary(const std::string& source, int architecture, Math math);

passes::Target target_with(int multiprocessors);

}  // namespace gale::cuda
