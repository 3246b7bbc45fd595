#include "doctor.hpp"

#include "runtime/device.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/settings.hpp"
#include "runtime/shared_library.hpp"

#include <gale/gale.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace {

using namespace gale;
namespace fs = std::filesystem;

class Report {
 public:
  void works(std::string_view part, std::string_view what) const { print("ok", part, what); }
  void is_unneeded(std::string_view part, std::string_view why) const { print("-", part, why); }
  void is_missing(std::string_view part, std::string_view why, std::string_view fix) const {
    print("missing", part, why);
    print("", "fix:", fix);
  }
  void is_broken(std::string_view part, std::string_view why, std::string_view fix) {
    print("BROKEN", part, why);
    print("", "fix:", fix);
    is_healthy_ = false;
  }

  bool is_healthy() const { return is_healthy_; }

 private:
  static void print(std::string_view state, std::string_view part, std::string_view text) {
    fmt::print("{:<8} {:<16} {}\n", state, part, text.substr(0, text.find('\n')));
    std::fflush(stdout);
  }

  bool is_healthy_ = true;
};

/// What the action throws, or nothing.
template <class Action>
std::string problem_of(Action action) {
  try {
    action();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

std::string install(std::string_view packages) {
  const bool is_nvidias = packages.starts_with("cud") || packages.starts_with("libnccl");
  return fmt::format("sudo apt install {}{}", packages, is_nvidias ? "  # from NVIDIA's package repository" : "");
}

void examine_compiler(const fs::path& prefix, Report& report) {
  setenv("GALE_COMPILER", (prefix / "bin/gale++").c_str(), 1);
  std::FILE* compiler =
      // NOLINTNEXTLINE(bugprone-command-processor): the command is a constant
      popen(R"(echo '#include <gale/gale.hpp>' | "$GALE_COMPILER" -x c++ -S -o - - 2>&1 >/dev/null)", "r");
  if (compiler == nullptr) fail("cannot start gale++");
  std::string complaint;
  for (int c = 0; (c = std::fgetc(compiler)) != EOF;) complaint += static_cast<char>(c);
  if (pclose(compiler) == 0) return report.works("gale++", "compiles with Clang 22 and the plugin");
  report.is_broken("gale++", complaint,
                   !complaint.contains("needs Clang 22")  ? "install Gale again"
                   : std::getenv("GALE_CLANG") != nullptr ? "unset GALE_CLANG"
                                                          : install("clang-22"));
}

void sum_up_to(IntArray& sum, int n) {
  for (int i : parallel(n)) sum[0] += i;
}

void run_a_kernel(const Device& device) {
  constexpr int n = 10000, expected = n * (n - 1) / 2;
  const IntArray sum(1);
  ExecutionPlan(TaskGraph("doctor").task("sum", sum_up_to, sum, n).snapshot()).with_device(device).execute();
  if (sum[0] != expected) fail("a kernel gave {} for {}", sum[0], expected);
}

bool has_nvidia_gpu() {
  const auto word_in = [](const fs::path& file) {
    std::string word;
    std::ifstream(file) >> word;
    return word;
  };
  std::error_code none;
  return std::ranges::any_of(fs::directory_iterator("/sys/bus/pci/devices", none), [&](const fs::path& device) {
    return word_in(device / "vendor") == "0x10de" && word_in(device / "class").starts_with("0x03");
  });
}

void examine_devices(Report& report) {
  for (const Device& device : devices()) {
    const std::string problem = problem_of([&] { run_a_kernel(device); });
    if (problem.empty())
      report.works(device.id(), device.name());
    else
      report.is_broken(device.id(), problem,
                       problem.contains("NVRTC is missing")
                           ? install("cuda-toolkit")
                           : "follow that message, or set GALE_DEVICE to another device");
  }
  if (const std::string why = why_unavailable(Backend::cpu); !why.empty())
    report.is_broken("cpu", why, install("libllvm22 libtbb12") + ", or install Gale again");
  if (const std::string why = why_unavailable(Backend::cuda); !why.empty())
    has_nvidia_gpu() ? report.is_missing("cuda", why, install("cuda-drivers") + "; then restart")
                     : report.is_unneeded("cuda", "there is no NVIDIA GPU");
  if (const std::string why = why_unavailable(Backend::opencl); !why.empty())
    report.is_missing("opencl", why, install("ocl-icd-libopencl1 pocl-opencl-icd") + "  # or your GPU's OpenCL driver");
}

struct Provider {
  Backend backend;
  const char *tasks, *library, *module, *packages;
};

constexpr std::array providers{
    Provider{Backend::cpu, "fft", "FFTW", "fftw", "libfftw3-dev"},
    Provider{Backend::cpu, "blas", "OpenBLAS", "openblas", "libopenblas-dev"},
    Provider{Backend::cpu, "algorithm", "oneTBB", "algorithm_tbb", "libtbb-dev"},
    Provider{Backend::cpu, "mpi", "MPI", "mpi", "libopenmpi-dev"},
    Provider{Backend::opencl, "fft", "VkFFT", "vkfft", "libvkfft-dev"},
    Provider{Backend::opencl, "blas", "CLBlast", "clblast", "libclblast-dev"},
    Provider{Backend::cuda, "fft", "cuFFT", "cufft", "cuda-toolkit"},
    Provider{Backend::cuda, "blas", "cuBLAS", "cublas", "cuda-toolkit"},
    Provider{Backend::cuda, "algorithm", "CUB", "algorithm_cub", "cuda-toolkit"},
    Provider{Backend::cuda, "sparse", "cuSPARSE", "sparse_cusparse", "cuda-toolkit"},
    Provider{Backend::cuda, "nn", "cuDNN", "nn_cudnn", "cudnn"},
    Provider{Backend::cuda, "mpi", "NCCL", "nccl", "libnccl-dev"},
    Provider{Backend::cuda, "cutlass", "CUTLASS", "cutlass_cuda", "cuda-toolkit"},
};

/// Those of the back ends that have a device.
void examine_providers(const Report& report) {
  for (const Provider& provider : providers) {
    if (!why_unavailable(provider.backend).empty()) continue;
    const std::string path = runtime::module_path(provider.module), fix = install(provider.packages);
    const std::string part = fmt::format("{} tasks", provider.tasks);
    const std::string what = fmt::format("{} for {}", provider.library, device(provider.backend).id());
    if (!fs::exists(path))
      report.is_missing(part, "Gale was built without " + what,
                        provider.module == std::string_view("cutlass_cuda")
                            ? "build Gale again as docs/tensor_cores.md says"
                            : "build Gale again after: " + fix);
    else if (const std::string problem = problem_of([&] { return runtime::SharedLibrary{path}; }); !problem.empty())
      report.is_missing(part, fmt::format("{}: {}", what, problem), fix);
    else
      report.works(part, what);
  }
}

void examine_settings(Report& report) {
  if (const std::string problem = problem_of([&] { report.works("default device", default_device().id()); });
      !problem.empty())
    report.is_broken("default device", problem, "unset GALE_DEVICE");
  const std::string folder = runtime::read_settings().cache_folder;
  if (folder.empty())
    report.is_unneeded("kernel cache", "is off");
  else if (runtime::has_disk_cache())
    report.works("kernel cache", folder);
  else
    report.is_missing("kernel cache", folder + " cannot be made, is another user's, or is open to everyone",
                      "export GALE_CACHE_DIR=$HOME/.gale-cache");
}

}  // namespace

bool examine_installation() {
  const fs::path prefix = fs::canonical(runtime::library_path()).parent_path().parent_path();
  fmt::print("Gale {} in {}\n", GALE_VERSION, prefix.string());
  Report report;
  examine_compiler(prefix, report);
  examine_devices(report);
  examine_providers(report);
  examine_settings(report);
  return report.is_healthy();
}
