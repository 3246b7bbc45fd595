#include "runtime/native_task.hpp"

#include <atomic>
#include <cstring>

namespace gale::runtime {
namespace {

using AccessKind = provider::Access::Kind;

passes::KernelInterface interface_of(const NativeTask& task) {
  passes::KernelInterface call{};
  for (const AccessKind kind : task.kinds) call.writes.push_back(kind != AccessKind::reads);
  call.value_bytes = {8};
  return call;
}

/// Host memory as a device that runs no kernels, so that a call there need not load the CPU's compiler.
class Host : public Device {
 public:
  Host() : Device({.backend = Backend::cpu, .id = "host", .name = "host"}) {}

  void clear(Address start, std::int64_t bytes) override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    std::memset(reinterpret_cast<void*>(start.pointer()), 0, bytes);
  }
  void finish() override {}

  std::string listing(std::span<const passes::LoweredKernel>, Math) override { refuse(); }
  std::unique_ptr<Executable> compile(const passes::Compilation&, const passes::Options&) override { refuse(); }
  std::unique_ptr<Executable> load(std::string, std::vector<passes::KernelInterface>, const passes::Options&) override {
    refuse();
  }
  Allocation allocate(std::int64_t) override { refuse(); }
  void upload(Address, const void*, std::int64_t) override { refuse(); }
  void download(void*, Address, std::int64_t) override { refuse(); }

 private:
  [[noreturn]] static void refuse() { internal_error("the host takes only native calls"); }
};

/// The queue takes it as it does a kernel, so it is taped and replayed like one.
class NativeRun : public Run, public ForeignCall {
 public:
  explicit NativeRun(const NativeTask& task)
      : ForeignCall({interface_of(task)}), task_(task), addresses_(task.kinds.size()), buffers_(task.kinds.size()) {}

  void set_arrays(std::vector<Region> arrays) override { regions_ = std::move(arrays); }
  bool prepare(Device& device, const passes::Options&, Queue&) override {
    Device* const used =
        task_.place == NativeTask::Place::host && !device.uses_host_memory() ? &host_device() : &device;
    return std::exchange(device_, used) != used;
  }
  std::string listing() const override { return {}; }
  std::vector<std::string> notes() const override { return {}; }

  void reserve() override {
    for (std::size_t i = 0; i < regions_.size(); ++i)
      if (!regions_[i].range.empty())
        addresses_[i] = regions_[i].storage().address_on(*device_) + regions_[i].range.begin;
  }

  void run(Queue& queue) override {
    for (std::size_t i = 0; i < regions_.size(); ++i) {
      if (regions_[i].range.empty() || task_.kinds[i] == AccessKind::writes) continue;
      regions_[i].storage().require_intact(regions_[i].range);
      regions_[i].storage().make_current(*device_, regions_[i].range, queue);
    }
    const auto for_each_output = [&](auto visit) {
      for (std::size_t i = 0; i < regions_.size(); ++i)
        if (!regions_[i].range.empty() && task_.kinds[i] != AccessKind::reads)
          visit(regions_[i].storage(), regions_[i].range);
    };
    run_writing(*device_, queue, for_each_output, [&] {
      const LaunchArguments arguments{0, 1, 0, addresses_, {&serial_, 1}};
      is_running_ = true;
      if (task_.place == NativeTask::Place::recorded) {
        queue.launch(*device_, *this, arguments);
      } else {
        queue.direct(*device_);
        ++queue.profile.kernel_launches;
        launch(arguments);
      }
      is_running_ = false;
    });
  }

  void launch(const LaunchArguments& arguments) const override {
    device_->natively([&](const NativeHandles& handles) { dispatch(arguments, handles); });
  }

  void dispatch(const LaunchArguments& arguments, const NativeHandles& handles) const override {
    for (std::size_t i = 0; i < buffers_.size(); ++i)  // NOLINTNEXTLINE(performance-no-int-to-ptr)
      buffers_[i] = {reinterpret_cast<void*>(arguments.buffers[i].allocation), arguments.buffers[i].offset};
    const auto call = [&] { task_.dispatch({{handles.stream, handles.context, handles.device}, buffers_}); };
    // The plan names the task in an error, unless the queue has held the call back until later.
    std::exchange(is_running_, false) ? call() : naming("task", task_.name(), call);
  }

 private:
  static inline std::atomic<ir::Bits> runs_made = 0;

  const NativeTask& task_;
  /// Tells this from an earlier call at the same address, which a replay may know.
  const ir::Bits serial_ = ++runs_made;
  Device* device_ = nullptr;
  std::vector<Region> regions_;
  std::vector<Address> addresses_;
  mutable std::vector<provider::Dispatch::Buffer> buffers_;
  mutable bool is_running_ = false;
};

}  // namespace

Device& host_device() {
  // Never destroyed, as no device is.
  static Host& only = *new Host;
  return only;
}

NativeTask::NativeTask(std::string name, std::span<const provider::Access> accesses,
                       std::function<void(const provider::Dispatch&)> action, Place where)
    : Task(std::move(name)), dispatch(std::move(action)), place(where) {
  for (const provider::Access& access : accesses) {
    kinds.push_back(access.kind);
    arrays_.push_back(Region::of(access.array));
  }
}

std::unique_ptr<Run> NativeTask::start() const { return std::make_unique<NativeRun>(*this); }

}  // namespace gale::runtime
