#pragma once

#include "runtime/byte_ranges.hpp"
#include "runtime/device.hpp"

#include <gale/array.hpp>

#include <cstddef>
#include <mutex>
#include <vector>

namespace gale::runtime {

/// The elements behind all handles and slices of an array: host memory, a copy on each device that has used them, and
/// which bytes are current where. Everything but the accessors needs the lock. An execution holds the locks of all its
/// storages, so the host waits for it by taking one.
class Storage : public detail::Gate {
 public:
  /// Without an owner the memory is wrapped.
  Storage(std::byte* host, std::int64_t bytes, std::size_t element_size, Resource owner);

  std::byte* host() const { return host_; }
  ByteRange whole() const { return {0, bytes_}; }
  bool is_wrapped() const { return owner_ == nullptr; }
  std::mutex& mutex() { return mutex_; }

  /// Where byte 0 is on the device. A copy is misaligned exactly as the host's memory is.
  Address address_on(Device& device);
  void make_current(Device& device, ByteRange range, Profile& profile);
  void make_current_on_host(ByteRange range, Profile& profile);
  void note_write(Device& device, ByteRange range);
  void note_host_write(ByteRange range);
  /// Forgets device copies of bytes that the host might have changed unseen.
  void distrust_copies(ByteRange range);
  /// A task failed while writing these bytes.
  void ruin(ByteRange range) { ruined_.add(range); }
  void require_intact(ByteRange range) const;

  /// Until the next close(), inline code may do such touches by itself.
  void open(detail::Touch touch);
  void close() { open_to.store(0, std::memory_order_relaxed); }

  void count_view(int change, bool writable);
  /// Whether the host can read, or write, without Gale seeing it: through a span, or with `trusts_references` through
  /// any pointer or reference that it was ever given.
  bool may_be_read(bool trusts_references) const;
  bool may_be_written(bool trusts_references) const;

 private:
  struct Copy {
    Device* device;
    Allocation memory;
    ByteSet current{};
    int transfers = 0;
    Resource pin{};
  };

  Copy& copy_on(Device& device);
  void count_transfer(Copy& copy, std::int64_t bytes);

  std::byte* host_;
  std::int64_t bytes_;
  Resource owner_;
  std::mutex mutex_;
  ByteSet current_on_host_, ruined_;
  std::vector<Copy> copies_;
  int views_ = 0, writable_views_ = 0;
  std::uint8_t ever_opened_ = 0;
};

/// A range of a storage, which it keeps alive.
struct Region {
  detail::ArrayBase keeper;
  ByteRange range;

  static Region of(const detail::Handle& handle, std::int64_t bytes);
  static Region of(const detail::AnyArray& array) { return of(array.array.handle(), array.bytes); }

  /// Default-constructed arrays have none, and are empty.
  Storage& storage() const { return static_cast<Storage&>(*keeper.handle().gate); }
  std::byte* first() const { return storage().host() + range.begin; }
  std::byte* last() const { return storage().host() + range.end; }
};

}  // namespace gale::runtime
