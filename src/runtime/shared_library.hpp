#pragma once

#include "ir/support.hpp"

#include <dlfcn.h>

#include <initializer_list>
#include <string>

namespace gale::runtime {

/// A library that stays loaded until the process ends: drivers do not survive being unloaded.
class SharedLibrary {
 public:
  /// Opens the first of the names that can be.
  SharedLibrary(std::initializer_list<std::string> names) {
    std::string first_problem;
    for (const std::string& name : names) {
      handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (first_problem.empty()) first_problem = dlerror();
    }
    fail("{}", first_problem);
  }

  template <class Function>
  Function* function(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) fail("{}", dlerror());
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace gale::runtime
