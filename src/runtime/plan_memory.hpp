#pragma once

#include "runtime/task.hpp"

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

namespace gale::runtime {

/// The arrays of one plan, and what moves before and after each execution on top of what the tasks need.
class PlanMemory {
 public:
  explicit PlanMemory(std::span<const std::shared_ptr<const Graph>> graphs);
  /// Wrapped memory gets its newest value back.
  ~PlanMemory();

  /// The same bytes in the storage that this plan uses for them: wraps of overlapping memory must share one.
  Region resolve(const Region& region) const;

  // For std::scoped_lock. Storages are locked in the order of their addresses.
  void lock();
  void unlock();

  void before_execution(Device& device, bool is_first, Profile& profile);
  void after_execution(bool is_first, Profile& profile);

 private:
  struct Entry {
    Region whole;
    std::vector<Region> aliases{};  ///< Wraps that it stands in for.
    std::vector<TransferRule> rules{};
  };

  void merge_wraps(std::vector<Region> storages);
  static void distrust_unwatched(Entry& entry);
  static void fetch_unwatched(Entry& entry, Profile& profile);

  std::vector<Entry> entries_;
  std::unordered_map<const Storage*, std::size_t> entry_of_;
  std::vector<Storage*> lock_order_;
};

}  // namespace gale::runtime
