#include "runtime/split/room.hpp"

#include <algorithm>
#include <numeric>

namespace gale::runtime {
namespace {

std::int64_t sum_of(std::span<const std::int64_t> sizes) { return std::reduce(sizes.begin(), sizes.end()); }

}  // namespace

std::int64_t bytes_of(std::span<Storage* const> storages) {
  std::int64_t bytes = 0;
  for (const Storage* storage : storages) bytes += storage->whole().size();
  return bytes;
}

void Room::arrange(std::int64_t limit, std::vector<Storage*> storages) {
  if (std::exchange(limit_, limit) != limit) free_areas();
  storages_ = std::move(storages);
}

void Room::free_areas() {
  areas_.clear();
  sizes_.clear();
}

void Room::evict_for(std::int64_t bytes, std::span<Storage* const> needed, Queue& queue) {
  const auto is_spare = [&](Storage* storage) {
    return storage->has_memory_on(device_) && !std::ranges::contains(needed, storage);
  };
  for (Storage* storage : storages_) bytes += is_spare(storage) ? storage->whole().size() : 0;
  for (auto storage = storages_.begin(); bytes > limit_ && storage != storages_.end(); ++storage) {
    if (!is_spare(*storage) || (*storage)->shared_on() == &device_) continue;
    queue.spoil_tape();
    (*storage)->evict(device_, queue);
    bytes -= (*storage)->whole().size();
  }
}

void Room::admit(std::span<Storage* const> needed, Queue& queue) {
  if (device_.uses_host_memory()) return;
  if (bytes_of(needed) + sum_of(sizes_) > limit_) free_areas();
  evict_for(bytes_of(needed) + sum_of(sizes_), needed, queue);
}

std::vector<Address> Room::areas(std::span<const std::int64_t> sizes, Queue& queue) {
  // Nests that take turns share the larger of their sizes, where that fits.
  std::vector<std::int64_t> wanted = sizes_;
  wanted.resize(std::max(wanted.size(), sizes.size()));
  for (std::size_t i = 0; i < sizes.size(); ++i) wanted[i] = std::max(wanted[i], sizes[i]);
  if (sum_of(wanted) > limit_) wanted.assign(sizes.begin(), sizes.end());
  evict_for(sum_of(wanted), {}, queue);
  if (wanted != sizes_) {
    free_areas();
    for (const std::int64_t bytes : wanted) areas_.push_back(bytes > 0 ? device_.allocate(bytes) : Allocation());
    sizes_ = std::move(wanted);
  }
  std::vector<Address> starts;
  for (const Allocation& area : areas_) starts.push_back(area.start);
  return starts;
}

Lanes& Room::lanes() {
  if (!lanes_) lanes_ = device_.open_lanes();
  return *lanes_;
}

}  // namespace gale::runtime
