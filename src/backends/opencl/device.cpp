#include "runtime/device.hpp"

#include "codegen/c_source.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <mutex>

namespace gale::opencl {
namespace {

void check(cl_int status, std::string_view call) {
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) fail("the OpenCL device is out of memory (error {} from {})", status, call);
  if (status != CL_SUCCESS) fail("OpenCL reports error {} from {}", status, call);
}

/// Calls a function that returns an object and reports through its last parameter.
template <class Object, class Create, class... Arguments>
std::shared_ptr<Object> create(std::string_view call, cl_int (*release)(Object*), Create function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Object* object = function(arguments..., &status);
  check(status, call);
  return {object, release};
}

template <class Query, class... Arguments>
std::string text_of(Query query, Arguments... arguments) {
  std::size_t size = 0;
  check(query(arguments..., 0, nullptr, &size), "a query");
  std::string text(size, '\0');
  check(query(arguments..., size, text.data(), nullptr), "a query");
  return text.substr(0, text.find('\0'));
}

template <class T>
T property(cl_device_id device, cl_device_info name) {
  T value{};
  check(clGetDeviceInfo(device, name, sizeof(T), static_cast<void*>(&value), nullptr), "clGetDeviceInfo");  // NOLINT(bugprone-sizeof-expression)
  return value;
}

cl_mem buffer_of(runtime::Address address) { return reinterpret_cast<cl_mem>(address.allocation); }  // NOLINT(performance-no-int-to-ptr)

class OpenClExecutable : public runtime::Executable {
 public:
  OpenClExecutable(cl_command_queue queue, cl_program program, std::span<const passes::LoweredKernel> kernels) : queue_(queue) {
    for (const passes::LoweredKernel& kernel : kernels) {
      Function& function = functions_.emplace_back(Function{create("clCreateKernel", clReleaseKernel, clCreateKernel, program, kernel.name.c_str()), static_cast<std::size_t>(kernel.code.threads), {}});
      for (const ir::Expr value : kernel.values) function.value_bytes.push_back(static_cast<std::size_t>(value.type().bytes()));
    }
  }

  void launch(const runtime::LaunchArguments& launch) const override {
    const Function& function = functions_[launch.kernel];
    const std::scoped_lock lock(mutex_);  // A kernel's arguments are shared state until it is enqueued.
    cl_uint position = 0;
    const auto pass = [&](std::size_t bytes, const void* value) { check(clSetKernelArg(function.kernel.get(), position++, bytes, value), "clSetKernelArg"); };
    for (const runtime::Address& buffer : launch.buffers) {
      pass(sizeof buffer.allocation, &buffer.allocation);
      pass(sizeof buffer.offset, &buffer.offset);
    }
    for (std::size_t i = 0; i < launch.values.size(); ++i) pass(function.value_bytes[i], &launch.values[i]);
    const std::size_t items = static_cast<std::size_t>(launch.groups) * function.threads;
    check(clEnqueueNDRangeKernel(queue_, function.kernel.get(), 1, nullptr, &items, &function.threads, 0, nullptr, nullptr), "clEnqueueNDRangeKernel");
  }

 private:
  struct Function {
    std::shared_ptr<_cl_kernel> kernel;
    std::size_t threads;
    std::vector<std::size_t> value_bytes;
  };

  cl_command_queue queue_;
  std::vector<Function> functions_;
  mutable std::mutex mutex_;
};

runtime::Device::Description describe(cl_device_id device, std::size_t index) {
  const std::string platform = text_of(clGetPlatformInfo, property<cl_platform_id>(device, CL_DEVICE_PLATFORM), CL_PLATFORM_NAME);
  const bool is_nvidia = text_of(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS).find("cl_nv_device_attribute_query") != std::string::npos && platform == "NVIDIA CUDA";
  const auto floats = property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  return {.backend = Backend::opencl,
          .id = fmt::format("opencl:{}", index),
          .name = fmt::format("{}, on {}", text_of(clGetDeviceInfo, device, CL_DEVICE_NAME), platform == "Portable Computing Language" ? "PoCL" : platform),
          .is_gpu = (property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0,
          .memory_bytes = static_cast<std::int64_t>(property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE)),
          .target = {.units = static_cast<int>(property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS)),
                     .max_threads = static_cast<int>(std::min<std::size_t>(property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE), 1024)),
                     // Drivers keep a few bytes of it for themselves.
                     .group_bytes = static_cast<std::int64_t>(std::min<cl_ulong>(property<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE), 64 << 10)) - 16,
                     .shuffle_width = is_nvidia ? 32 : 0,
                     .has_double = property<cl_device_fp_config>(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
                     .has_exact_float = (floats & CL_FP_DENORM) != 0 && (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0}};
}

class OpenClDevice : public runtime::Device {
 public:
  OpenClDevice(cl_device_id device, std::size_t index) : Device(describe(device, index)), device_(device) {}

  std::string listing(std::span<const passes::LoweredKernel> kernels, Math math) override { return c_source(kernels, codegen::opencl_dialect(), math); }

  std::unique_ptr<runtime::Executable> compile(std::span<const passes::LoweredKernel> kernels, Math math) override {
    const std::string source = listing(kernels, math);
    const char* text = source.c_str();
    const auto program = create("clCreateProgramWithSource", clReleaseProgram, clCreateProgramWithSource, context(), 1U, &text, nullptr);
    const char* options = math == Math::fast ? "-cl-std=CL1.2 -w -cl-mad-enable -cl-denorms-are-zero"
                          : description().target.has_exact_float ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt" : "-cl-std=CL1.2 -w";
    if (clBuildProgram(program.get(), 1, &device_, options, nullptr, nullptr) != CL_SUCCESS)
      internal_error("the OpenCL compiler refused the generated code: " + text_of(clGetProgramBuildInfo, program.get(), device_, CL_PROGRAM_BUILD_LOG));
    return std::make_unique<OpenClExecutable>(queue(), program.get(), kernels);
  }

  runtime::Allocation allocate(std::int64_t bytes) override {
    if (const auto most = property<cl_ulong>(device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE); static_cast<cl_ulong>(bytes) > most)
      fail("an array of {} bytes is too large for {}, which allows {} in one piece", bytes, description().id, most);
    const auto buffer = create("clCreateBuffer", clReleaseMemObject, clCreateBuffer, context(), cl_mem_flags{CL_MEM_READ_WRITE}, static_cast<std::size_t>(bytes), nullptr);
    return {buffer, {reinterpret_cast<std::uintptr_t>(buffer.get()), 0}};
  }

  void upload(runtime::Address to, const void* from, std::int64_t bytes) override {
    check(clEnqueueWriteBuffer(queue(), buffer_of(to), CL_FALSE, static_cast<std::size_t>(to.offset), static_cast<std::size_t>(bytes), from, 0, nullptr, nullptr), "clEnqueueWriteBuffer");
  }

  void download(void* to, runtime::Address from, std::int64_t bytes) override {
    check(clEnqueueReadBuffer(queue(), buffer_of(from), CL_TRUE, static_cast<std::size_t>(from.offset), static_cast<std::size_t>(bytes), to, 0, nullptr, nullptr), "clEnqueueReadBuffer");
  }

  void finish() override { check(clFinish(queue()), "clFinish"); }

 private:
  void start() {
    std::call_once(started_, [&] {
      context_ = create("clCreateContext", clReleaseContext, clCreateContext, nullptr, 1U, &device_, nullptr, nullptr);
      queue_ = create("clCreateCommandQueue", clReleaseCommandQueue, clCreateCommandQueue, context_.get(), device_, cl_command_queue_properties{0});
    });
  }
  cl_context context() {
    start();
    return context_.get();
  }
  cl_command_queue queue() {
    start();
    return queue_.get();
  }

  cl_device_id device_;
  std::once_flag started_;
  std::shared_ptr<_cl_context> context_;
  std::shared_ptr<_cl_command_queue> queue_;
};

/// The two-call pattern of OpenCL's lists. `nothing` is the status that stands for an empty one.
template <class Item, class List, class... Arguments>
std::vector<Item> list_of(List list, cl_int nothing, Arguments... arguments) {
  cl_uint count = 0;
  if (const cl_int status = list(arguments..., 0, nullptr, &count); status != nothing) check(status, "listing devices");
  std::vector<Item> items(count);
  if (count > 0) check(list(arguments..., count, items.data(), nullptr), "listing devices");
  return items;
}

}  // namespace
}  // namespace gale::opencl

void gale_find_devices(gale::runtime::DeviceList& devices) {
  using gale::opencl::list_of;
  for (cl_platform_id platform : list_of<cl_platform_id>(clGetPlatformIDs, CL_PLATFORM_NOT_FOUND_KHR))
    for (cl_device_id device : list_of<cl_device_id>(clGetDeviceIDs, CL_DEVICE_NOT_FOUND, platform, cl_device_type{CL_DEVICE_TYPE_ALL}))
      devices.push_back(std::make_unique<gale::opencl::OpenClDevice>(device, devices.size()));
  if (devices.empty()) gale::fail("no OpenCL driver is installed; pocl-opencl-icd is one for the CPU");
}
