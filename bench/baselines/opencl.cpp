#include "baselines/plain_gpu.hpp"
#include "baselines/platform.hpp"

#include <CL/cl.h>
#include <fmt/core.h>

#include <array>
#include <stdexcept>
#include <type_traits>

namespace bench {
namespace {

constexpr std::string_view prelude = R"(
#define ENTRY __kernel
#define FUNCTION static inline
#define IN(T) __global const T* restrict
#define OUT(T) __global T* restrict
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#define Z ((int)get_global_id(2))
#define LOCAL_X ((int)get_local_id(0))
#define LOCAL_Y ((int)get_local_id(1))
#define LOCAL_SIZE ((int)get_local_size(0))
#define GROUP ((int)get_group_id(0))
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_INCREMENT(pointer) atomic_inc(pointer)
#define cosf cos
#define expf exp
#define fabsf fabs
#define fmaxf fmax
#define fminf fmin
#define logf log
#define rsqrtf rsqrt
#define sinf sin
#define sqrtf sqrt
)";

void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS) throw std::runtime_error(fmt::format("OpenCL could not {}: error {}", action, status));
}

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// Calls a clCreate function, all of which take the status last.
template <class Create, class Release, class... Arguments>
auto create(const char* action, Create function, Release release, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto* const handle = function(arguments..., &status);
  check(status, action);
  return Owned<std::remove_const_t<decltype(handle)>>(handle, release);
}

/// Calls a clGet...Info function for a text.
template <class Query, class... Arguments>
std::string text_of(Query query, Arguments... arguments) {
  std::size_t size = 0;
  check(query(arguments..., 0, nullptr, &size), "answer a query");
  std::string text(size, '\0');
  check(query(arguments..., size, text.data(), nullptr), "answer a query");
  text.erase(text.find_last_not_of(std::string_view(" \0", 2)) + 1);
  return text;
}

std::string name_of(cl_device_id device) { return text_of(clGetDeviceInfo, device, CL_DEVICE_NAME); }

std::vector<cl_device_id> devices_of_type(cl_device_type type) {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "list platforms");

  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, type, 0, nullptr, &count) != CL_SUCCESS || count == 0) continue;
    devices.resize(devices.size() + count);
    check(clGetDeviceIDs(platform, type, count, &devices[devices.size() - count], nullptr), "list devices");
  }
  return devices;
}

using WorkSize = std::array<std::size_t, 3>;

WorkSize work_size(Extent block, Extent groups = {}) {
  return {static_cast<std::size_t>(block.x) * groups.x, static_cast<std::size_t>(block.y) * groups.y,
          static_cast<std::size_t>(block.z) * groups.z};
}

struct BoundLaunch {
  Owned<cl_kernel> kernel;
  WorkSize global;
};

class OpenCl final : public Platform {
 public:
  explicit OpenCl(cl_device_id device)
      : device_(device),
        context_(create("open the device", clCreateContext, clReleaseContext, nullptr, 1, &device_, nullptr, nullptr)),
        queue_(create("create a queue", clCreateCommandQueue, clReleaseCommandQueue, context_.get(), device_, 0)) {}

  std::string name() const override { return "plain OpenCL"; }

  std::string description() override {
    return fmt::format("{}, driver {}", name_of(device_), text_of(clGetDeviceInfo, device_, CL_DRIVER_VERSION));
  }

  Memory allocate(std::size_t bytes) override {
    return create("allocate memory", clCreateBuffer, clReleaseMemObject, context_.get(), CL_MEM_READ_WRITE, bytes,
                  nullptr);
  }

  void upload(const Memory& target, const void* source, std::size_t bytes) override {
    check(clEnqueueWriteBuffer(queue_.get(), handle_of(target), CL_TRUE, 0, bytes, source, 0, nullptr, nullptr),
          "copy to the device");
  }

  void download(void* target, const Memory& source, std::size_t bytes) override {
    check(clEnqueueReadBuffer(queue_.get(), handle_of(source), CL_TRUE, 0, bytes, target, 0, nullptr, nullptr),
          "copy to the host");
  }

  std::vector<Candidate> plain(const Program& program, const std::vector<Memory>& buffers) override {
    const Owned<cl_program> built = build(gpu_source(program, prelude));
    std::vector<Candidate> candidates;
    for (const LaunchList& list : launch_lists(program)) {
      std::vector<BoundLaunch> launches;
      launches.reserve(list.launches.size());
      for (const Launch& launch : list.launches)
        launches.push_back({bind(built.get(), launch, buffers), work_size(list.block, launch.groups)});
      candidates.push_back({list.label, [this, launches, local = work_size(list.block)] { run(launches, local); }});
    }
    return candidates;
  }

  std::optional<Candidate> library(const MatrixProduct&, const std::vector<Memory>&) override { return std::nullopt; }

 private:
  static cl_mem handle_of(const Memory& memory) { return static_cast<cl_mem>(memory.get()); }

  static Owned<cl_kernel> bind(cl_program program, const Launch& launch, const std::vector<Memory>& buffers) {
    auto kernel = create("find a kernel", clCreateKernel, clReleaseKernel, program, launch.entry.c_str());
    cl_uint position = 0;
    for (const std::size_t buffer : launch.buffers) {
      cl_mem handle = handle_of(buffers.at(buffer));
      check(clSetKernelArg(kernel.get(), position++, sizeof(cl_mem), static_cast<const void*>(&handle)),
            "pass an argument");
    }
    return kernel;
  }

  Owned<cl_program> build(const std::string& source) const {
    const char* text = source.c_str();
    auto program =
        create("create a program", clCreateProgramWithSource, clReleaseProgram, context_.get(), 1, &text, nullptr);
    if (clBuildProgram(program.get(), 1, &device_, "-cl-std=CL1.2", nullptr, nullptr) != CL_SUCCESS)
      throw std::runtime_error("OpenCL rejected the plain kernel:\n" +
                               text_of(clGetProgramBuildInfo, program.get(), device_, CL_PROGRAM_BUILD_LOG));
    return program;
  }

  void run(const std::vector<BoundLaunch>& launches, const WorkSize& local) const {
    for (const auto& [kernel, global] : launches)
      check(clEnqueueNDRangeKernel(queue_.get(), kernel.get(), 3, nullptr, global.data(), local.data(), 0, nullptr,
                                   nullptr),
            "launch a kernel");
    check(clFinish(queue_.get()), "finish its work");
  }

  cl_device_id device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
};

}  // namespace

std::unique_ptr<Platform> opencl_platform(const std::optional<std::string>& device_name) {
  for (cl_device_id device : devices_of_type(device_name ? CL_DEVICE_TYPE_ALL : CL_DEVICE_TYPE_CPU))
    if (!device_name || device_name->contains(name_of(device))) return std::make_unique<OpenCl>(device);
  throw std::runtime_error("OpenCL offers no " + device_name.value_or("CPU device") + " for the baseline");
}

}  // namespace bench
