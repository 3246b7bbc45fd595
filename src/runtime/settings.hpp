#pragma once

#include <string>

namespace gale::runtime {

/// The environment variables, as they are now.
struct Settings {
  std::string device;     ///< GALE_DEVICE
  bool print_kernel;      ///< GALE_PRINT_KERNEL
  bool print_ir;          ///< GALE_PRINT_IR
  std::string cpu_model;  ///< GALE_CPU_MODEL
};

Settings read_settings();

}  // namespace gale::runtime
