#pragma once

#include "runtime/shared_library.hpp"

#include <cstddef>
#include <cstdint>

// The part of the CUDA driver API that Gale uses, declared here so that it builds without a toolkit.

namespace gale::cuda {

using Handle = void*;
using DevicePointer = unsigned long long;

enum class Attribute : int {  // NOLINT(performance-enum-size): the driver's
  multiprocessors = 16,
  major = 75,
  minor = 76,
};

class Driver {
  runtime::SharedLibrary library_{"libcuda.so.1"};

  template <class... Parameters>
  struct Call {
    const char* name;
    const Driver* driver;
    int (*unchecked)(Parameters...) = driver->library_.function<int(Parameters...)>(name);

    void operator()(Parameters... arguments) const { driver->check(unchecked(arguments...), name); }
  };

 public:
  void check(int status, const char* call) const {
    if (status == 0) return;
    const char* text = "an unknown error";
    error_text.unchecked(status, &text);
    fail("CUDA reports: {} (error {} from {})", text != nullptr ? text : "an unknown error", status, call);
  }

  static constexpr int out_of_memory = 2;
  static constexpr unsigned non_blocking_stream = 1, pin_for_all_contexts = 1;

  Call<int, const char**> error_text{"cuGetErrorString", this};
  Call<unsigned> init{"cuInit", this};
  Call<int*> device_count{"cuDeviceGetCount", this};
  Call<int*, int> device{"cuDeviceGet", this};
  Call<char*, int, int> device_name{"cuDeviceGetName", this};
  Call<std::size_t*, int> device_memory{"cuDeviceTotalMem_v2", this};
  Call<int*, Attribute, int> device_attribute{"cuDeviceGetAttribute", this};
  Call<Handle*, int> retain_context{"cuDevicePrimaryCtxRetain", this};
  Call<Handle> push_context{"cuCtxPushCurrent_v2", this};
  Call<Handle*> pop_context{"cuCtxPopCurrent_v2", this};
  Call<Handle*, unsigned> create_stream{"cuStreamCreate", this};
  Call<Handle> synchronise{"cuStreamSynchronize", this};
  Call<DevicePointer*, std::size_t> allocate{"cuMemAlloc_v2", this};
  Call<DevicePointer> free{"cuMemFree_v2", this};
  Call<void*, std::size_t, unsigned> pin{"cuMemHostRegister_v2", this};
  Call<void*> unpin{"cuMemHostUnregister", this};
  Call<DevicePointer, const void*, std::size_t, Handle> upload{"cuMemcpyHtoDAsync_v2", this};
  Call<void*, DevicePointer, std::size_t, Handle> download{"cuMemcpyDtoHAsync_v2", this};
  Call<Handle*, const void*> load_module{"cuModuleLoadData", this};
  Call<Handle> unload_module{"cuModuleUnload", this};
  Call<Handle*, Handle, const char*> module_function{"cuModuleGetFunction", this};
  Call<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**> launch{"cuLaunchKernel", this};
};

}  // namespace gale::cuda
