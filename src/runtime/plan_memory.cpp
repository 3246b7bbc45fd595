#include "runtime/plan_memory.hpp"

#include <algorithm>

namespace gale::runtime {
namespace {

/// Visits the parts of `whole` for which no rule in this direction promises that the host leaves them alone.
template <class Visit>
void for_each_unpromised(ByteRange whole, const std::vector<TransferRule>& rules, bool to_device, Visit visit) {
  while (!whole.empty()) {
    ByteRange next{whole.end, whole.end};
    for (const TransferRule& rule : rules) {
      const ByteRange promised = rule.region.range & whole;
      if (rule.to_device == to_device && rule.mode != Transfer::every_execution && !promised.empty() && promised.begin < next.begin) next = promised;
    }
    visit(ByteRange{whole.begin, next.begin});
    whole.begin = next.end;
  }
}

}  // namespace

PlanMemory::PlanMemory(std::span<const std::shared_ptr<const Graph>> graphs) {
  std::vector<Region> storages;
  const auto note = [&](const Region& region) {
    if (region.range.empty() || !entry_of_.emplace(&region.storage(), 0).second) return;
    storages.push_back({region.keeper, region.storage().whole()});
    lock_order_.push_back(&region.storage());
  };
  for (const auto& graph : graphs) {
    for (const auto& task : graph->tasks) std::ranges::for_each(task->arrays(), note);
    for (const TransferRule& rule : graph->transfers) note(rule.region);
  }
  std::ranges::sort(lock_order_);
  merge_wraps(std::move(storages));
  for (const auto& graph : graphs)
    for (const auto& [to_device, mode, region] : graph->transfers) entries_[entry_of_.at(&region.storage())].rules.push_back({to_device, mode, resolve(region)});
}

void PlanMemory::merge_wraps(std::vector<Region> storages) {
  std::ranges::sort(storages, {}, &Region::first);
  for (auto first = storages.begin(); first != storages.end();) {
    std::byte* end = first->last();
    auto last = first + 1;
    for (; last != storages.end() && last->first() < end; ++last) end = std::max(end, last->last());
    // Only wraps overlap: each other, or memory that an array owns.
    const auto owner = std::find_if(first, last, [](const Region& region) { return !region.storage().is_wrapped(); });
    Entry entry{owner != last ? *owner : last - first == 1 ? *first : Region::of(detail::any_array(Array<std::byte>::wrap({first->first(), end})))};
    for (; first != last; ++first) {
      entry_of_[&first->storage()] = entries_.size();
      if (&first->storage() != &entry.whole.storage()) entry.aliases.push_back(*first);
    }
    entries_.push_back(std::move(entry));
  }
}

PlanMemory::~PlanMemory() {
  const std::scoped_lock held(*this);
  for (const Entry& entry : entries_) {
    Profile uncounted;
    try {
      if (entry.whole.storage().is_wrapped()) entry.whole.storage().make_current_on_host(entry.whole.range, uncounted);
    } catch (const Error& error) {
      std::fprintf(stderr, "gale: wrapped memory could not be fetched from its device: %s\n", error.what());
    }
  }
}

Region PlanMemory::resolve(const Region& region) const {
  if (region.range.empty()) return region;
  const Region& whole = entries_[entry_of_.at(&region.storage())].whole;
  return {whole.keeper, {region.first() - whole.first(), region.last() - whole.first()}};
}

void PlanMemory::lock() {
  for (Storage* storage : lock_order_) {
    storage->mutex().lock();
    storage->close();
  }
}

void PlanMemory::unlock() {
  for (Storage* storage : lock_order_) storage->mutex().unlock();
}

void PlanMemory::distrust_unwatched(Entry& entry) {
  Storage& storage = entry.whole.storage();
  if (storage.may_be_written(false)) storage.distrust_copies(storage.whole());
  if (storage.is_wrapped() || !entry.aliases.empty())
    for_each_unpromised(storage.whole(), entry.rules, true, [&](ByteRange range) { storage.distrust_copies(range); });
  for (const TransferRule& rule : entry.rules)
    if (rule.mode == Transfer::every_execution && (rule.to_device || storage.may_be_written(true))) storage.distrust_copies(rule.region.range);
}

void PlanMemory::before_execution(Device& device, bool is_first, Profile& profile) {
  for (Entry& entry : entries_) {
    for (const Region& alias : entry.aliases) alias.storage().make_current_on_host(alias.range, profile);
    distrust_unwatched(entry);
    for (const auto& [to_device, mode, region] : entry.rules)
      if (to_device && (mode == Transfer::every_execution || (mode == Transfer::first_execution && is_first))) region.storage().make_current(device, region.range, profile);
  }
}

void PlanMemory::fetch_unwatched(Entry& entry, Profile& profile) {
  Storage& storage = entry.whole.storage();
  if (storage.may_be_read(false) || !entry.aliases.empty()) storage.make_current_on_host(storage.whole(), profile);
  if (storage.is_wrapped()) for_each_unpromised(storage.whole(), entry.rules, false, [&](ByteRange range) { storage.make_current_on_host(range, profile); });
  for (const Region& alias : entry.aliases) alias.storage().distrust_copies(alias.range);
}

void PlanMemory::after_execution(bool is_first, Profile& profile) {
  for (Entry& entry : entries_) {
    fetch_unwatched(entry, profile);
    for (const auto& [to_device, mode, region] : entry.rules) {
      const bool is_due = mode == Transfer::every_execution ? !to_device || region.storage().may_be_read(true) : !to_device && mode == Transfer::first_execution && is_first;
      if (is_due) region.storage().make_current_on_host(region.range, profile);
    }
  }
}

}  // namespace gale::runtime
