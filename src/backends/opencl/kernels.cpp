#include "backends/opencl/kernels.hpp"

#include <algorithm>
#include <array>
#include <mutex>

namespace gale::opencl {
namespace {

using Kernel = std::shared_ptr<_cl_kernel>;

Kernel kernel_of(const Program& program, const std::string& name) {
  return create("clCreateKernel", clReleaseKernel, clCreateKernel, program.get(), name.c_str());
}

std::string binary_of(const Program& program) {
  std::size_t size = 0;
  check(clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr), "clGetProgramInfo");
  std::string binary(size, '\0');
  char* start = binary.data();
  check(clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof start, static_cast<void*>(&start), nullptr),
        "clGetProgramInfo");
  return binary;
}

class OpenClExecutable : public runtime::Executable {
 public:
  OpenClExecutable(const Connection& connection, Program program, std::vector<passes::KernelInterface> interfaces)
      : Executable(std::move(interfaces)), connection_(connection), program_(std::move(program)) {
    for (const passes::KernelInterface& kernel : kernels) functions_.push_back(kernel_of(program_, kernel.name));
  }

  void launch(const runtime::LaunchArguments& launch) const override {
    cl_kernel function = functions_[launch.kernel].get();
    const std::scoped_lock lock(mutex_);  // A kernel's arguments are shared state until it is enqueued.
    cl_uint position = 0;
    const auto pass = [&](std::size_t bytes, const void* value) {
      check(clSetKernelArg(function, position++, bytes, value), "clSetKernelArg");
    };
    for (const runtime::Address& buffer : launch.buffers) {
      pass(sizeof buffer.allocation, &buffer.allocation);
      pass(sizeof buffer.offset, &buffer.offset);
    }
    for (std::size_t i = 0; i < launch.values.size(); ++i)
      pass(static_cast<std::size_t>(kernels[launch.kernel].value_bytes[i]), &launch.values[i]);
    const auto threads = static_cast<std::size_t>(kernels[launch.kernel].threads),
               items = static_cast<std::size_t>(launch.groups) * threads;
    check(clEnqueueNDRangeKernel(connection_.queue.get(), function, 1, nullptr, &items, &threads, 0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  }

  std::string binary() const override { return binary_of(program_); }

 private:
  const Connection& connection_;
  Program program_;
  std::vector<Kernel> functions_;
  mutable std::mutex mutex_;
};

class OpenClPrebuilt : public runtime::PrebuiltKernel {
 public:
  OpenClPrebuilt(const Connection& connection, Program program, const runtime::KernelFile& file)
      : connection_(connection), program_(std::move(program)), entry_(file.entry) {
    if (entry_.empty()) return;  // Built only for its binary.
    try {
      function_ = kernel_of(program_, entry_);
    } catch (const Error&) {
      fail("'{}' has no kernel '{}'; it has: {}", file.path, entry_,
           text_of(clGetProgramInfo, program_.get(), CL_PROGRAM_KERNEL_NAMES));
    }
  }

  void check(std::span<const Argument> arguments) const override {
    cl_uint count = 0;
    opencl::check(clGetKernelInfo(function_.get(), CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr),
                  "clGetKernelInfo");
    if (count != arguments.size())
      fail("the kernel '{}' takes {} arguments, and the task gives {}", entry_, count, arguments.size());
    for (cl_uint i = 0; i < count; ++i) {
      // A binary need not say what its parameters are.
      cl_kernel_arg_address_qualifier space = 0;
      const bool is_known = clGetKernelArgInfo(function_.get(), i, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space,
                                               &space, nullptr) == CL_SUCCESS;
      if (is_known &&
          (space == CL_KERNEL_ARG_ADDRESS_LOCAL || (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) == arguments[i].is_array))
        fail("argument {} of the kernel '{}' is not {}, which the task gives", i, entry_,
             arguments[i].is_array ? "a global pointer for an array" : "a value");
      if (!arguments[i].is_array) pass(i, arguments[i].size, arguments[i].value);
    }
  }

  void launch(const Grid::Shape& shape, std::span<const Argument> arguments) const override {
    // A plain pointer can only be the start of a buffer, so a slice goes through a copy.
    std::vector<std::shared_ptr<_cl_mem>> copies(arguments.size());
    const auto move = [&](std::size_t i, bool back) {
      const auto offset = static_cast<std::size_t>(arguments[i].address.offset);
      cl_mem whole = buffer_of(arguments[i].address), part = copies[i].get();
      opencl::check(
          clEnqueueCopyBuffer(connection_.queue.get(), back ? part : whole, back ? whole : part, back ? 0 : offset,
                              back ? offset : 0, static_cast<std::size_t>(arguments[i].size), 0, nullptr, nullptr),
          "clEnqueueCopyBuffer");
    };
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Argument& argument = arguments[i];
      if (argument.is_array && argument.address.offset != 0) {
        const std::size_t twin = same_slice(arguments, i);
        copies[i] = twin < i ? copies[twin] : connection_.allocate(argument.size);
        if (twin == i) move(i, false);
      }
      const auto buffer = copies[i] ? reinterpret_cast<std::uintptr_t>(copies[i].get()) : argument.address.allocation;
      pass(static_cast<cl_uint>(i), argument.is_array ? sizeof buffer : argument.size,
           argument.is_array ? &buffer : argument.value);
    }
    std::array<std::size_t, 3> global{}, local{};
    std::ranges::copy(shape.global, global.begin());
    std::ranges::copy(shape.local, local.begin());
    const cl_int status = clEnqueueNDRangeKernel(connection_.queue.get(), function_.get(), 3, nullptr, global.data(),
                                                 local.data(), 0, nullptr, nullptr);
    if (status == CL_INVALID_WORK_GROUP_SIZE || status == CL_INVALID_WORK_ITEM_SIZE)
      fail("the kernel '{}' cannot run in a grid with groups of {} x {} x {}", entry_, local[0], local[1], local[2]);
    opencl::check(status, "clEnqueueNDRangeKernel");
    for (std::size_t i = 0; i < arguments.size(); ++i)
      if (copies[i] && arguments[i].is_written) move(i, true);
  }

  std::string binary() const override { return binary_of(program_); }

 private:
  void pass(cl_uint position, std::int64_t bytes, const void* value) const {
    if (clSetKernelArg(function_.get(), position, static_cast<std::size_t>(bytes), value) != CL_SUCCESS)
      fail("argument {} of the kernel '{}' does not have the size of what the task gives, {} bytes", position, entry_,
           bytes);
  }

  /// The first argument that is the same slice. A copy cannot stand for one that overlaps another in part.
  static std::size_t same_slice(std::span<const Argument> arguments, std::size_t i) {
    const Argument& slice = arguments[i];
    std::size_t first = i;
    for (std::size_t j = 0; j < arguments.size(); ++j) {
      const Argument& other = arguments[j];
      if (!other.is_array || other.address.allocation != slice.address.allocation) continue;
      if (other.address == slice.address && other.size == slice.size)
        first = std::min(first, j);
      else if ((slice.is_written || other.is_written) && other.address.offset < slice.address.offset + slice.size &&
               slice.address.offset < other.address.offset + other.size)
        fail(
            "arguments {} and {} are slices that overlap in part, and one is written, which OpenCL cannot pass: pass "
            "the whole array with offsets",
            i, j);
    }
    return first;
  }

  const Connection& connection_;
  Program program_;
  std::string entry_;
  Kernel function_;
};

}  // namespace

Program build(const Connection& connection, const std::string& code, bool is_binary, const std::string& flags) {
  const char* text = code.c_str();
  const auto* bytes = reinterpret_cast<const unsigned char*>(text);
  const std::size_t size = code.size();
  cl_int status = CL_SUCCESS;
  cl_program made = is_binary ? clCreateProgramWithBinary(connection.context.get(), 1, &connection.device, &size,
                                                          &bytes, nullptr, &status)
                              : clCreateProgramWithSource(connection.context.get(), 1, &text, &size, &status);
  if (status == CL_INVALID_BINARY)
    fail("this is not a binary for this OpenCL device; source files end in .cl, .cu or .ptx");
  check(status, "creating a program");
  Program program(made, clReleaseProgram);
  if (const cl_int built = clBuildProgram(made, 1, &connection.device, flags.c_str(), nullptr, nullptr);
      built != CL_SUCCESS)
    fail("the OpenCL compiler refused the code or the flags '{}' (error {}):\n{}", flags, built,
         text_of(clGetProgramBuildInfo, made, connection.device, CL_PROGRAM_BUILD_LOG));
  return program;
}

std::unique_ptr<runtime::Executable> make_executable(const Connection& connection, Program program,
                                                     std::vector<passes::KernelInterface> kernels) {
  return std::make_unique<OpenClExecutable>(connection, std::move(program), std::move(kernels));
}

std::unique_ptr<runtime::PrebuiltKernel> make_prebuilt(const Connection& connection, Program program,
                                                       const runtime::KernelFile& file) {
  return std::make_unique<OpenClPrebuilt>(connection, std::move(program), file);
}

}  // namespace gale::opencl
