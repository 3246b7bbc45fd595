#pragma once

#include "../support/compare.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>

namespace gale::test {

/// A language of prebuilt kernels. Its prelude lets one text serve them all.
struct Language {
  const char* name;
  Backend backend;
  const char* extension;
  std::string prelude;
};

inline Language opencl_c() {
  return {"OpenClC", Backend::opencl, ".cl", R"(
#define KERNEL __kernel
#define GLOBAL __global
#define X get_global_id(0)
#define Y get_global_id(1)
#define WIDTH get_global_size(0)
#define GROUP_HEIGHT get_local_size(1)
#define ATOMIC_ADD atomic_add
)"};
}

inline Language cuda_cpp(const char* name, const std::string& linkage) {
  return {name, Backend::cuda, ".cu", "#define KERNEL " + linkage + R"( __global__
#define GLOBAL
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define WIDTH (gridDim.x * blockDim.x)
#define GROUP_HEIGHT blockDim.y
#define ATOMIC_ADD atomicAdd
)"};
}

/// The fixture of tests that write kernels into files. Each test has a folder of its own.
class WithFiles : public OnDevice {
 protected:
  WithFiles() {
    if (mkdtemp(folder_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), folder_);
  }
  ~WithFiles() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::string path_of(const std::string& name) const { return folder_ + "/" + name; }

  std::string write_file(const std::string& name, std::string_view contents) const {
    std::ofstream(path_of(name), std::ios::binary) << contents;
    return path_of(name);
  }

 private:
  std::string folder_ = (std::filesystem::temp_directory_path() / "gale-XXXXXX").string();
};

/// Runs once for each language, and skips those that the tested device does not take.
class InEachLanguage : public WithFiles, public testing::WithParamInterface<Language> {
 public:
  static auto languages() {
    return testing::Values(opencl_c(), cuda_cpp("CudaCpp", ""), cuda_cpp("CudaExternC", "extern \"C\""));
  }
  static std::string name_of(const testing::TestParamInfo<Language>& instance) { return instance.param.name; }

 protected:
  static constexpr int elements = 1000;

  void SetUp() override {
    if (tested_device().backend() != GetParam().backend) GTEST_SKIP() << "the device takes another language";
  }

  static std::string file_name() { return std::string("source") + GetParam().extension; }
  static std::string source_of(const char* kernels) { return GetParam().prelude + kernels; }
  std::string write_source(const char* kernels) const { return write_file(file_name(), source_of(kernels)); }

  static constexpr const char* add_offset = R"(
KERNEL void add_offset(GLOBAL const int* in, GLOBAL int* out, int offset) { out[X] = in[X] + offset; }
)";

  /// Runs a file that should have the signature of `add_offset`.
  ExecutionPlan offset_plan(const std::string& file, const char* entry = "add_offset") const {
    return plan_for(
        TaskGraph("loaded").prebuilt_task("foreign", entry, file, Grid({elements}), reads(in), writes(out), 5));
  }

  IntArray in = filled(elements, 1), out = filled(elements, -1);
};

inline std::ostream& operator<<(std::ostream& stream, const Language& language) { return stream << language.name; }

}  // namespace gale::test
