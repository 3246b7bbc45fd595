#include "backends/cuda/nvrtc.hpp"

#include "runtime/shared_library.hpp"

#include <filesystem>
#include <memory>
#include <sstream>
#include <vector>

namespace gale::cuda {
namespace {

struct Nvrtc {
  using Program = void*;

  runtime::SharedLibrary library{"libnvrtc.so.13", "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so"};
  int (*create)(Program*, const char*, const char*, int, const char* const*,
                const char* const*) = find(create, "nvrtcCreateProgram");
  int (*destroy)(Program*) = find(destroy, "nvrtcDestroyProgram");
  int (*compile)(Program, int, const char* const*) = find(compile, "nvrtcCompileProgram");
  int (*version)(int*, int*) = find(version, "nvrtcVersion");
  int (*add_name)(Program, const char*) = find(add_name, "nvrtcAddNameExpression");
  int (*lowered_name)(Program, const char*, const char**) = find(lowered_name, "nvrtcGetLoweredName");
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
    fail("NVRTC is missing ({}): install the CUDA toolkit, or put the folder of libnvrtc.so on LD_LIBRARY_PATH",
         error.what());
  }
}

}  // namespace

std::string nvrtc_version() {
  int major = 0, minor = 0;
  nvrtc().version(&major, &minor);
  return fmt::format("NVRTC {}.{}", major, minor);
}

Compiled compile_source(const std::string& source, int architecture, const passes::Options& options,
                        const std::string& path, const std::string& entry) {
  constexpr int invalid_option = 5;
  const Nvrtc& api = nvrtc();
  Nvrtc::Program program = nullptr;
  require(api.create(&program, source.c_str(), path.empty() ? "gale.cu" : path.c_str(), 0, nullptr, nullptr) == 0,
          "NVRTC could not start");
  const std::unique_ptr<Nvrtc::Program, int (*)(Nvrtc::Program*)> owner(&program, api.destroy);
  if (!entry.empty()) api.add_name(program, entry.c_str());

  std::vector<std::string> flags{fmt::format("--gpu-architecture=sm_{}", architecture), "--disable-warnings"};
  if (options.math == Math::strict) flags.emplace_back("--fmad=false");
  if (options.math == Math::fast) flags.insert(flags.end(), {"--prec-div=false", "--prec-sqrt=false", "--ftz=true"});
  if (!path.empty()) flags.push_back("--include-path=" + std::filesystem::absolute(path).parent_path().string());
  std::istringstream users_flags(options.compiler_flags);
  for (std::string flag; users_flags >> flag;) flags.push_back(flag);
  std::vector<const char*> arguments;
  for (const std::string& flag : flags) arguments.push_back(flag.c_str());
  const int status = api.compile(program, static_cast<int>(arguments.size()), arguments.data());

  std::size_t size = 0;
  (status == 0 ? api.binary_size : api.log_size)(program, &size);
  std::string output(size, '\0');
  (status == 0 ? api.binary : api.log)(program, output.data());
  if (status != 0 && (status == invalid_option || !path.empty() || !options.compiler_flags.empty()))
    fail("NVRTC refused {} for sm_{}:\n{}",
         path.empty() ? "the flags" : fmt::format("'{}' with its kernel '{}'", path, entry), architecture,
         output.c_str());
  if (status != 0) internal_error("NVRTC refused the generated code: " + output);
  const char* lowered = "";
  if (!entry.empty()) api.lowered_name(program, entry.c_str(), &lowered);
  return {std::move(output), lowered};
}

passes::Target target_with(int multiprocessors, int architecture) {
  return {.units = multiprocessors,
          .shuffle_width = 32,
          .takes_occupancy = true,
          .has_tensor_cores = architecture >= 80,
          .has_float_atomic_add = true,
          .float_atomics_flush = true};
}

}  // namespace gale::cuda
