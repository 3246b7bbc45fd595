#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <stdexcept>
#include <string>

namespace bench {

/// A shared library whose symbols stay out of the global scope, so that two OpenMP runtimes can live in one process.
/// It is never unloaded: its threads outlive its calls.
class Module {
 public:
  explicit Module(const std::string& file) : handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw std::runtime_error(std::string("cannot load a baseline: ") + dlerror());
  }

  /// One of the modules that are built with the benchmark.
  static Module built(const std::string& name) {
    const auto root = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    return Module(root / "lib" / "gale_bench" / ("libgale_bench_" + name + ".so"));
  }

  template <class Function>
  Function* function(const char* name) const {
    void* const address = dlsym(handle_, name);
    if (address == nullptr) throw std::runtime_error(std::string("a baseline lacks the function ") + name);
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_;
};

}  // namespace bench
