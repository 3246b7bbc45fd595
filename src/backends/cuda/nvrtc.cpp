#include "backends/cuda/nvrtc.hpp"

#include "runtime/shared_library.hpp"

#include <memory>
#include <vector>

namespace gale::cuda {
namespace {

struct Nvrtc {
  using Program = void*;

  runtime::SharedLibrary library{"libnvrtc.so.13", "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so"};
  int (*create)(Program*, const char*, const char*, int, const char* const*, const char* const*) = find(create, "nvrtcCreateProgram");
  int (*destroy)(Program*) = find(destroy, "nvrtcDestroyProgram");
  int (*compile)(Program, int, const char* const*) = find(compile, "nvrtcCompileProgram");
  int (*log_size)(Program, std::size_t*) = find(log_size, "nvrtcGetProgramLogSize");
  int (*log)(Program, char*) = find(log, "nvrtcGetProgramLog");
  int (*binary_size)(Program, std::size_t*) = find(binary_size, "nvrtcGetCUBINSize");
  int (*binary)(Program, char*) = find(binary, "nvrtcGetCUBIN");

  template <class Function>
  Function* find(Function* const& /*type*/, const char* name) const {
    return library.function<Function>(name);
  }
};

const Nvrtc& nvrtc() {
  try {
    static const Nvrtc loaded;
    return loaded;
  } catch (const Error& error) {
    fail("NVRTC is missing ({}): install the CUDA toolkit, or put the folder of libnvrtc.so on LD_LIBRARY_PATH", error.what());
  }
}

}  // namespace

void require_nvrtc() { nvrtc(); }

std::string compile_to_binary(const std::string& source, int architecture, Math math) {
  constexpr int invalid_option = 5;
  const Nvrtc& api = nvrtc();
  Nvrtc::Program program = nullptr;
  require(api.create(&program, source.c_str(), "gale.cu", 0, nullptr, nullptr) == 0, "NVRTC could not start");
  const std::unique_ptr<Nvrtc::Program, int (*)(Nvrtc::Program*)> owner(&program, api.destroy);
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  std::vector<const char*> options{target.c_str(), "--disable-warnings", math == Math::strict ? "--fmad=false" : "--fmad=true"};
  if (math == Math::fast) options.insert(options.end(), {"--prec-div=false", "--prec-sqrt=false", "--ftz=true"});
  const int status = api.compile(program, static_cast<int>(options.size()), options.data());
  if (status == invalid_option) fail("this NVRTC does not know the GPU's architecture, sm_{}: install a CUDA toolkit that does", architecture);

  std::size_t size = 0;
  (status == 0 ? api.binary_size : api.log_size)(program, &size);
  std::string output(size, '\0');
  (status == 0 ? api.binary : api.log)(program, output.data());
  if (status != 0) internal_error("NVRTC refused the generated code: " + output);
  return output;
}

passes::Target target_with(int multiprocessors) {
  return {.units = multiprocessors, .shuffle_width = 32, .has_float_atomic_add = true, .float_atomics_flush = true};
}

}  // namespace gale::cuda
