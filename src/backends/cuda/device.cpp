#include "runtime/device.hpp"

#include "backends/cuda/driver.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "codegen/c_source.hpp"

#include <array>
#include <mutex>

namespace gale::cuda {
namespace {

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

/// A GPU's primary context, which other CUDA code in the process shares, and Gale's stream in it. Both are made on
/// first use, and last until the process ends.
class Context {
 public:
  explicit Context(int device) : device_(device) {}

  /// Makes the context current on this thread for its own lifetime, leaving the thread as it found it.
  class Use {
   public:
    explicit Use(Context& context) {
      std::call_once(context.started_, [&] { context.start(); });
      stream = context.stream_;
      is_pushed_ = driver().push_context.unchecked(context.context_) == 0;
    }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() {
      Handle previous = nullptr;
      if (is_pushed_) driver().pop_context.unchecked(&previous);
    }

    Handle stream;

   private:
    bool is_pushed_;
  };

 private:
  void start() {
    Handle previous = nullptr;
    driver().retain_context(&context_, device_);
    driver().push_context(context_);
    driver().create_stream(&stream_, Driver::non_blocking_stream);
    driver().pop_context(&previous);
  }

  int device_;
  std::once_flag started_;
  Handle context_ = nullptr, stream_ = nullptr;
};

class CudaExecutable : public runtime::Executable {
 public:
  CudaExecutable(Context& context, const std::string& binary, std::span<const passes::LoweredKernel> kernels) : context_(context) {
    const Context::Use use(context);
    Handle module = nullptr;
    driver().load_module(&module, binary.data());
    module_.reset(module, [&context](Handle loaded) {
      const Context::Use again(context);
      driver().unload_module.unchecked(loaded);
    });
    for (const passes::LoweredKernel& kernel : kernels) {
      functions_.push_back({nullptr, static_cast<unsigned>(kernel.code.threads)});
      driver().module_function(&functions_.back().handle, module, kernel.name.c_str());
    }
  }

  void launch(const runtime::LaunchArguments& launch) const override {
    thread_local std::vector<ir::Bits> words;
    thread_local std::vector<void*> parameters;
    words.clear();
    parameters.clear();
    for (const runtime::Address buffer : launch.buffers) words.push_back(static_cast<ir::Bits>(buffer.pointer()));
    words.insert(words.end(), launch.values.begin(), launch.values.end());
    // A narrower parameter is the start of its little-endian word.
    for (ir::Bits& word : words) parameters.push_back(&word);
    const Function& function = functions_[launch.kernel];
    const Context::Use use(context_);
    driver().launch(function.handle, static_cast<unsigned>(launch.groups), 1, 1, function.threads, 1, 1, 0, use.stream, parameters.data(), nullptr);
  }

 private:
  struct Function {
    Handle handle;
    unsigned threads;
  };

  Context& context_;
  runtime::Resource module_;
  std::vector<Function> functions_;
};

int attribute(int device, Attribute which) {
  int value = 0;
  driver().device_attribute(&value, which, device);
  return value;
}

runtime::Device::Description describe(int device, int index) {
  std::array<char, 256> name{};
  std::size_t memory = 0;
  driver().device_name(name.data(), name.size() - 1, device);
  driver().device_memory(&memory, device);
  return {Backend::cuda, fmt::format("cuda:{}", index), name.data(), true, static_cast<std::int64_t>(memory), target_with(attribute(device, Attribute::multiprocessors))};
}

class CudaDevice : public runtime::Device {
 public:
  CudaDevice(int device, int index)
      : Device(describe(device, index)), context_(device), architecture_(10 * attribute(device, Attribute::major) + attribute(device, Attribute::minor)) {}

  std::string listing(std::span<const passes::LoweredKernel> kernels, Math math) override { return c_source(kernels, codegen::cuda_dialect(), math); }

  std::unique_ptr<runtime::Executable> compile(std::span<const passes::LoweredKernel> kernels, Math math) override {
    return std::make_unique<CudaExecutable>(context_, compile_to_binary(listing(kernels, math), architecture_, math), kernels);
  }

  runtime::Allocation allocate(std::int64_t bytes) override {
    const Context::Use use(context_);
    DevicePointer pointer = 0;
    if (const int status = driver().allocate.unchecked(&pointer, static_cast<std::size_t>(bytes)); status == Driver::out_of_memory)
      fail("{} is out of memory: it has no room for {} more bytes", description().id, bytes);
    else
      driver().check(status, driver().allocate.name);
    return {runtime::Resource(this, [this, pointer](void*) {
              const Context::Use again(context_);
              driver().free.unchecked(pointer);
            }),
            {pointer, 0}};
  }

  void upload(runtime::Address to, const void* from, std::int64_t bytes) override {
    const Context::Use use(context_);
    driver().upload(to.pointer(), from, static_cast<std::size_t>(bytes), use.stream);
  }

  void download(void* to, runtime::Address from, std::int64_t bytes) override {
    const Context::Use use(context_);
    driver().download(to, from.pointer(), static_cast<std::size_t>(bytes), use.stream);
    driver().synchronise(use.stream);
  }

  runtime::Resource pin(void* memory, std::int64_t bytes) override {
    const Context::Use use(context_);
    if (driver().pin.unchecked(memory, static_cast<std::size_t>(bytes), Driver::pin_for_all_contexts) != 0) return {};
    return {memory, [this](void* pinned) {
              const Context::Use again(context_);
              driver().unpin.unchecked(pinned);
            }};
  }

  void finish() override {
    const Context::Use use(context_);
    driver().synchronise(use.stream);
  }

 private:
  Context context_;
  int architecture_;
};

}  // namespace
}  // namespace gale::cuda

void gale_find_devices(gale::runtime::DeviceList& devices) {
  using gale::cuda::driver;
  int count = 0;
  driver().init(0);
  driver().device_count(&count);
  gale::cuda::require_nvrtc();
  for (int index = 0; index < count; ++index) {
    int device = 0;
    driver().device(&device, index);
    devices.push_back(std::make_unique<gale::cuda::CudaDevice>(device, index));
  }
}
