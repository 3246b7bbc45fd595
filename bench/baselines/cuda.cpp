// Plain CUDA and cuBLAS. This is a module of its own, so that the benchmark starts on a machine without the driver.

#include "baselines/plain_gpu.hpp"
#include "baselines/platform.hpp"

#include <cublas_v2.h>
#include <cuda.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include <bit>
#include <stdexcept>

namespace bench {
namespace {

constexpr std::string_view prelude = R"(
#define ENTRY extern "C" __global__
#define FUNCTION __device__ inline
#define IN(T) const T* __restrict__
#define OUT(T) T* __restrict__
#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define Z ((int)(blockIdx.z * blockDim.z + threadIdx.z))
#define LOCAL_X ((int)threadIdx.x)
#define LOCAL_Y ((int)threadIdx.y)
#define LOCAL_SIZE ((int)blockDim.x)
#define GROUP ((int)blockIdx.x)
#define SHARED __shared__
#define BARRIER __syncthreads()
#define ATOMIC_INCREMENT(pointer) atomicAdd(pointer, 1)
)";

void check(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  throw std::runtime_error(fmt::format("CUDA could not {}: {}", action, name != nullptr ? name : "unknown error"));
}

void check(nvrtcResult result, const char* action) {
  if (result != NVRTC_SUCCESS)
    throw std::runtime_error(fmt::format("NVRTC could not {}: {}", action, nvrtcGetErrorString(result)));
}

void check(cublasStatus_t status, const char* action) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(fmt::format("cuBLAS could not {}: {}", action, cublasGetStatusString(status)));
}

CUdeviceptr address_of(const Memory& memory) { return std::bit_cast<CUdeviceptr>(memory.get()); }

std::vector<char> compile(const std::string& source, int architecture) {
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "plain.cu", 0, nullptr, nullptr), "create a program");
  const std::shared_ptr<void> owner(program, [](nvrtcProgram owned) { nvrtcDestroyProgram(&owned); });

  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  const char* option = target.c_str();
  std::size_t size = 0;
  if (nvrtcCompileProgram(program, 1, &option) != NVRTC_SUCCESS) {
    check(nvrtcGetProgramLogSize(program, &size), "read its log");
    std::vector<char> log(size + 1);
    check(nvrtcGetProgramLog(program, log.data()), "read its log");
    throw std::runtime_error(fmt::format("NVRTC rejected the plain kernel:\n{}", log.data()));
  }
  check(nvrtcGetCUBINSize(program, &size), "hand over the binary");
  std::vector<char> binary(size);
  check(nvrtcGetCUBIN(program, binary.data()), "hand over the binary");
  return binary;
}

struct BoundLaunch {
  CUfunction function;
  Extent groups;
  std::vector<void*> arguments;  // Each points at a device address.
};

/// A program's launches for one block shape, with all that they point into.
struct BoundList {
  std::string label;
  Extent block;
  std::vector<BoundLaunch> launches;
  std::shared_ptr<void> module;
  std::shared_ptr<std::vector<CUdeviceptr>> addresses;
};

class Cuda final : public Platform {
 public:
  explicit Cuda(int ordinal) {
    check(cuInit(0), "start");
    check(cuDeviceGet(&device_, ordinal), "find the device");
    check(cuDevicePrimaryCtxRetain(&context_, device_), "open the device");
    enter();
    check(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "create a stream");
  }
  Cuda(const Cuda&) = delete;
  Cuda& operator=(const Cuda&) = delete;
  ~Cuda() override {
    cuCtxSetCurrent(context_);
    if (cublas_ != nullptr) cublasDestroy(cublas_);
    cuStreamDestroy(stream_);
    cuDevicePrimaryCtxRelease(device_);
  }

  std::string name() const override { return "plain CUDA"; }

  std::string description() override {
    int major = 0, minor = 0;
    check(nvrtcVersion(&major, &minor), "tell its version");
    return fmt::format("NVRTC {}.{} for sm_{}; cuBLAS without TF32", major, minor, architecture());
  }

  Memory allocate(std::size_t bytes) override {
    enter();
    CUdeviceptr address = 0;
    check(cuMemAlloc(&address, bytes), "allocate memory");
    return {std::bit_cast<void*>(address), [context = context_, address](void*) {
              cuCtxSetCurrent(context);
              cuMemFree(address);
            }};
  }

  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override {
    enter();
    void* address = nullptr;
    check(cuMemAllocHost(&address, bytes), "allocate pinned memory");
    return owned(address, cuMemFreeHost);
  }

  // Copies go through the stream: it does not wait for the default one.
  void upload(const Memory& target, const void* source, std::size_t bytes) override {
    enter();
    check(cuMemcpyHtoDAsync(address_of(target), source, bytes, stream_), "copy to the device");
    finish();
  }

  void download(void* target, const Memory& source, std::size_t bytes) override {
    enter();
    check(cuMemcpyDtoHAsync(target, address_of(source), bytes, stream_), "copy to the host");
    finish();
  }

  std::vector<Candidate> plain(const Program& program, const std::vector<Memory>& buffers) override {
    std::vector<Candidate> candidates;
    for (BoundList& list : bind(program, buffers))
      candidates.push_back({list.label, [this, list]() mutable {
                              enter();
                              enqueue(list);
                              finish();
                            }});
    return candidates;
  }

  std::vector<Candidate> recorded(const Program& program, const std::vector<Memory>& buffers) override {
    std::vector<Candidate> candidates;
    for (BoundList& list : bind(program, buffers))
      candidates.push_back({list.label, [this, module = list.module, graph = record(list)] {
                              enter();
                              check(cuGraphLaunch(graph.get(), stream_), "launch a graph");
                              finish();
                            }});
    return candidates;
  }

  std::optional<Candidate> library(const MatrixProduct& product, const std::vector<Memory>& buffers) override {
    if (cublas_ == nullptr) {
      enter();
      check(cublasCreate(&cublas_), "start");
      check(cublasSetStream(cublas_, stream_), "take the stream");
      check(cublasSetMathMode(cublas_, CUBLAS_DEFAULT_MATH), "select full precision");
    }
    const auto floats = [&](std::size_t index) { return static_cast<float*>(buffers.at(index).get()); };
    return Candidate{"cuBLAS",
                     [this, product, a = floats(0), b = floats(1), c = floats(2)] { multiply(product, a, b, c); }};
  }

 private:
  /// Gale shares this thread, and may leave another context current.
  void enter() const { check(cuCtxSetCurrent(context_), "select the context"); }
  void finish() const { check(cuStreamSynchronize(stream_), "finish its work"); }

  int architecture() const {
    int major = 0, minor = 0;
    check(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_), "describe the device");
    check(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_), "describe the device");
    return 10 * major + minor;
  }

  template <class Object>
  std::shared_ptr<Object> owned(Object* handle, CUresult (*destroy)(Object*)) const {
    return {handle, [context = context_, destroy](Object* object) {
              cuCtxSetCurrent(context);
              destroy(object);
            }};
  }

  std::vector<BoundList> bind(const Program& program, const std::vector<Memory>& buffers) const {
    enter();
    CUmodule loaded = nullptr;
    check(cuModuleLoadData(&loaded, compile(gpu_source(program, prelude), architecture()).data()), "load a module");
    const auto module = owned(loaded, cuModuleUnload);
    const auto addresses = std::make_shared<std::vector<CUdeviceptr>>();
    for (const Memory& buffer : buffers) addresses->push_back(address_of(buffer));

    std::vector<BoundList> lists;
    for (const LaunchList& list : launch_lists(program)) {
      std::vector<BoundLaunch> launches;
      for (const Launch& launch : list.launches) {
        BoundLaunch& bound = launches.emplace_back(BoundLaunch{nullptr, launch.groups, {}});
        check(cuModuleGetFunction(&bound.function, loaded, launch.entry.c_str()), "find a kernel");
        for (const std::size_t buffer : launch.buffers) bound.arguments.push_back(&addresses->at(buffer));
      }
      lists.push_back({list.label, list.block, std::move(launches), module, addresses});
    }
    return lists;
  }

  void enqueue(BoundList& list) const {
    const Extent block = list.block;
    for (auto& [function, groups, arguments] : list.launches)
      check(cuLaunchKernel(function, groups.x, groups.y, groups.z, block.x, block.y, block.z, 0, stream_,
                           arguments.data(), nullptr),
            "launch a kernel");
  }

  /// The graph copies the arguments, but needs the list's module to stay loaded.
  std::shared_ptr<CUgraphExec_st> record(BoundList& list) const {
    check(cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "begin a graph");
    enqueue(list);
    CUgraph captured = nullptr;
    check(cuStreamEndCapture(stream_, &captured), "end a graph");
    const auto graph = owned(captured, cuGraphDestroy);
    CUgraphExec executable = nullptr;
    check(cuGraphInstantiateWithFlags(&executable, graph.get(), 0), "instantiate a graph");
    return owned(executable, cuGraphExecDestroy);
  }

  // cuBLAS is column-major, so it sees each matrix transposed, and computes the transpose of the product.
  void multiply(const MatrixProduct& product, const float* a, const float* b, float* c) const {
    const auto operation = [](bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
    const float one = 1;
    enter();
    if (product.n == 1) {
      check(cublasSgemv(cublas_, operation(!product.a_transposed), product.a_stride(), product.a_stored_rows(), &one, a,
                        product.a_stride(), b, 1, &product.beta, c, 1),
            "multiply a vector");
    } else {
      check(cublasSgemm(cublas_, operation(product.b_transposed), operation(product.a_transposed), product.n, product.m,
                        product.k, &one, b, product.b_stride(), a, product.a_stride(), &product.beta, c, product.n),
            "multiply matrices");
    }
    finish();
  }

  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  cublasHandle_t cublas_ = nullptr;
};

}  // namespace

Platform* gale_bench_cuda_platform(int ordinal) { return new Cuda(ordinal); }

}  // namespace bench
