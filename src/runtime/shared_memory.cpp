// GPU memory and streams that Gale shares with other code.

#include "runtime/shared_memory.hpp"

#include "ir/support.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/storage.hpp"

#include <list>
#include <mutex>
#include <optional>

namespace gale {
namespace runtime {
namespace {

Device& cuda_device(gale::Device gpu) {
  if (gpu.backend() != Backend::cuda)
    fail("device pointers and streams are CUDA's, and {} is not a CUDA device", gpu.id());
  return gpu.implementation();
}

/// Says where a shared storage lies, so that another wrap of that memory can become a slice of it. Separate storages
/// would be taken to be disjoint, and their loads and stores reordered.
class GpuPlace {
 public:
  /// Making and ending a place, and find(), need it. Never destroyed, as static arrays may need it last.
  static inline auto& mutex = *new std::recursive_mutex;

  GpuPlace(Storage& storage, Device& device, std::uintptr_t start, bool is_owned)
      : storage_(storage), device_(device), start_(start), is_owned_(is_owned) {
    const std::scoped_lock held(mutex);
    position_ = all_.insert(all_.end(), this);
  }
  GpuPlace(const GpuPlace&) = delete;
  GpuPlace& operator=(const GpuPlace&) = delete;

  ~GpuPlace() {
    {
      const std::scoped_lock held(mutex);
      all_.erase(position_);
    }
    if (!give_back_) return;
    // The lender may reuse the memory at once, and an execution on a stream may still be running.
    try {
      device_.finish();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a device that has failed runs nothing
    }
    give_back_();
  }

  /// The place that some of these bytes lie in, with a handle of the whole of its storage.
  static std::pair<GpuPlace*, Region> find(const Device& device, std::uintptr_t start, std::int64_t bytes) {
    for (GpuPlace* place : all_) {
      const std::int64_t offset = place->offset_of(start);
      if (&place->device_ != &device || (place->storage_.whole() & ByteRange{offset, offset + bytes}).empty()) continue;
      // A storage without handles is being destroyed.
      std::atomic<std::int64_t>& handles = place->storage_.handles;
      for (std::int64_t count = handles; count > 0;) {
        if (!handles.compare_exchange_weak(count, count + 1)) continue;
        Storage& storage = place->storage_;
        return {place, Region::taking({storage.host(), storage.whole().size() / storage.element_bytes, &storage})};
      }
    }
    return {};
  }

  std::int64_t offset_of(std::uintptr_t pointer) const { return static_cast<std::int64_t>(pointer - start_); }

  /// Takes the function, unless something already keeps the memory alive.
  void offer(std::function<void()>& give_back) noexcept {
    if (!is_owned_ && !give_back_) give_back_.swap(give_back);
  }

 private:
  static inline auto& all_ = *new std::list<GpuPlace*>;

  Storage& storage_;
  Device& device_;
  std::uintptr_t start_;
  bool is_owned_;
  std::function<void()> give_back_;
  std::list<GpuPlace*>::iterator position_;
};

/// The host's side takes no memory until it is read. It is aligned as the device's is, which kernels and libraries go
/// by.
std::pair<GpuPlace*, Region> adopt(Device& device, std::uintptr_t start, std::int64_t bytes,
                                   std::size_t element_bytes) {
  constexpr std::int64_t alignment = 256;
  Allocation memory = allocate_host(bytes + alignment, detail::Fill::nothing);
  std::byte* const host = static_cast<std::byte*>(memory.owner.get()) + memory.start.offset + start % alignment;
  const Region whole = Region::taking({host, bytes / static_cast<std::int64_t>(element_bytes),
                                       new Storage(host, bytes, element_bytes, std::move(memory.owner))});
  whole.storage().adopt(device, start);
  const auto place = std::make_shared<GpuPlace>(whole.storage(), device, start, false);
  whole.storage().lender = place;
  return {place.get(), whole};
}

/// Keeps an array alive and shared.
class Sharing {
 public:
  Sharing(Region region, Device& device) : region_(std::move(region)) {
    Storage& storage = region_.storage();
    const std::scoped_lock held(storage.turns());
    storage.share(device);
    try {
      start_ = storage.address_on(device).pointer();
      if (!storage.lender) place_.emplace(storage, device, start_, true);
    } catch (...) {
      storage.unshare();
      throw;
    }
  }
  Sharing(const Sharing&) = delete;
  Sharing& operator=(const Sharing&) = delete;

  ~Sharing() {
    place_.reset();
    const std::scoped_lock held(region_.storage().turns());
    region_.storage().unshare();
  }

  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* first() const { return reinterpret_cast<std::byte*>(start_) + region_.range.begin; }

 private:
  Region region_;
  std::uintptr_t start_ = 0;
  std::optional<GpuPlace> place_;
};

}  // namespace

std::int64_t check_elements(const void* start, std::int64_t size, detail::ElementLayout layout) {
  const std::int64_t bytes = bytes_of(size, layout.bytes);
  if (bytes > 0 && start == nullptr) fail("the pointer to {} elements is null", size);
  if (bytes > 0 && reinterpret_cast<std::uintptr_t>(start) % layout.alignment != 0)
    fail("the address {} is not aligned to {} bytes, as its elements need", start, layout.alignment);
  return bytes;
}

detail::ArrayBase borrow_device_memory(void* start, std::int64_t size, detail::ElementLayout layout, gale::Device gpu,
                                       std::function<void()> give_back) {
  Device& device = cuda_device(gpu);
  const std::int64_t bytes = check_elements(start, size, layout);
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  Region whole, wanted;  // They outlast the lock, since a lender that is called must not find it taken.
  if (bytes > 0) {
    device.check_memory(address, bytes);
    const std::scoped_lock held(GpuPlace::mutex);
    GpuPlace* place = nullptr;
    std::tie(place, whole) = GpuPlace::find(device, address, bytes);
    if (place == nullptr) std::tie(place, whole) = adopt(device, address, bytes, layout.bytes);
    const std::int64_t offset = place->offset_of(address);
    if (offset < 0 || offset + bytes > whole.range.end)
      fail("the memory overlaps another array on {}, and reaches outside it: wrap all of it first, and take slices",
           gpu.id());
    if (whole.storage().element_bytes != static_cast<std::int64_t>(layout.bytes))
      fail("the memory is already an array on {}, whose elements have {} bytes and not {}", gpu.id(),
           whole.storage().element_bytes, layout.bytes);
    wanted = Region::of({whole.first() + offset, size, &whole.storage()}, bytes);
    place->offer(give_back);
  }
  if (give_back) give_back();
  return wanted.keeper;
}

}  // namespace runtime

detail::ArrayBase detail::wrap_device_memory(void* start, std::int64_t size, ElementLayout layout, Device gpu) {
  return runtime::borrow_device_memory(start, size, layout, gpu, nullptr);
}

std::shared_ptr<void> detail::share(const AnyArray& array, Device gpu) {
  runtime::Device& device = runtime::cuda_device(gpu);
  if (array.bytes == 0) return nullptr;
  const auto shared = std::make_shared<runtime::Sharing>(runtime::Region::of(array), device);
  return {shared, shared->first()};
}

ExecutionResult execute_on_stream(ExecutionPlan& plan, CUstream_st* stream, Device gpu) {
  ExecutionResult result{Profile()};
  runtime::cuda_device(gpu).join(stream, [&] { result = plan.execute(); });
  return result;
}

}  // namespace gale
