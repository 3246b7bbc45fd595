#pragma once

#include "ir/function.hpp"

#include <string>
#include <vector>

// Kernels outside the runtime: for reading, and for tool chains that build OpenCL C offline, as FPGAs' do.

namespace gale::runtime {

struct EmbeddedKernel {
  std::string name;
  std::string text;
};

/// The kernels that the plugin left in a program, library or object file.
std::vector<EmbeddedKernel> kernels_in(const std::string& path);

/// One self-contained OpenCL C kernel, for any sizes and distinct arrays. Its opening comment says how to launch it.
std::string export_opencl(const EmbeddedKernel& kernel);

}  // namespace gale::runtime
