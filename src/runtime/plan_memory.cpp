#include "runtime/plan_memory.hpp"

#include <algorithm>

namespace gale::runtime {
namespace {

/// After the host has come for an array before this many executions in a row, it is expected to come again.
constexpr int habit = 3;

/// Visits the parts of `whole` for which no rule in this direction promises that the host leaves them alone.
template <class Visit>
void for_each_unpromised(ByteRange whole, const std::vector<TransferRule>& rules, bool to_device, Visit visit) {
  while (!whole.empty()) {
    ByteRange next{whole.end, whole.end};
    for (const TransferRule& rule : rules) {
      const ByteRange promised = rule.region.range & whole;
      if (rule.to_device == to_device && rule.mode != Transfer::every_execution && !promised.empty() &&
          promised.begin < next.begin)
        next = promised;
    }
    visit(ByteRange{whole.begin, next.begin});
    whole.begin = next.end;
  }
}

bool is_due(const TransferRule& rule, std::span<const Occasion> occasions) {
  const Occasion occasion = occasions[rule.graph];
  return rule.mode == Transfer::every_execution ? occasion != Occasion::none
                                                : rule.mode == Transfer::first_execution && occasion == Occasion::first;
}

}  // namespace

PlanMemory::PlanMemory(std::span<const Region> arrays, std::span<const TransferRule> rules) {
  std::vector<Region> storages;
  for (const Region& region : arrays) {
    if (region.range.empty() || !entry_of_.emplace(&region.storage(), 0).second) continue;
    storages.push_back({region.keeper, region.storage().whole()});
    storages_.push_back(&region.storage());
  }
  // Nothing may fail between taking tickets and using them.
  last_served_.reserve(storages_.size());
  merge_wraps(std::move(storages));
  for (const auto& [to_device, mode, region, graph] : rules)
    if (!region.range.empty())
      entries_[entry_of_.at(&region.storage())].rules.push_back({to_device, mode, resolve(region), graph});
}

void PlanMemory::merge_wraps(std::vector<Region> storages) {
  std::ranges::sort(storages, {}, &Region::first);
  for (auto first = storages.begin(); first != storages.end();) {
    std::byte* end = first->last();
    auto last = first + 1;
    for (; last != storages.end() && last->first() < end; ++last) end = std::max(end, last->last());
    // Only wraps overlap: each other, or memory that an array owns.
    const auto owner = std::find_if(first, last, [](const Region& region) { return !region.storage().is_wrapped(); });
    Entry entry{owner != last       ? *owner
                : last - first == 1 ? *first
                                    : Region::of(detail::any_array(Array<std::byte>::wrap({first->first(), end})))};
    for (; first != last; ++first) {
      entry_of_[&first->storage()] = entries_.size();
      if (&first->storage() != &entry.whole.storage()) entry.aliases.push_back(*first);
    }
    entries_.push_back(std::move(entry));
  }
}

PlanMemory::~PlanMemory() {
  for (const Entry& entry : entries_) {
    if (!entry.whole.storage().is_wrapped()) continue;
    const std::scoped_lock held(entry.whole.storage().turns());
    try {
      Queue queue;
      entry.whole.storage().make_current_on_host(entry.whole.range, queue);
      queue.finish();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "gale: wrapped memory could not be fetched from its device: %s\n", error.what());
    }
  }
}

Region PlanMemory::resolve(const Region& region) const {
  if (region.range.empty()) return region;
  const Region& whole = entries_[entry_of_.at(&region.storage())].whole;
  return {whole.keeper, {region.first() - whole.first(), region.last() - whole.first()}};
}

std::vector<Storage*> PlanMemory::storages() const {
  std::vector<Storage*> used;
  used.reserve(entries_.size());
  for (const Entry& entry : entries_) used.push_back(&entry.whole.storage());
  return used;
}

void PlanMemory::send_all_to(Device& device) {
  for (Entry& entry : entries_) entry.destination = &device;
}

void PlanMemory::send_to(const Region& array, Device& device) {
  if (!array.range.empty()) entries_[entry_of_.at(&array.storage())].destination = &device;
}

void PlanMemory::take_tickets(Tickets& tickets) {
  static std::mutex mutex;
  tickets.resize(storages_.size());
  const std::scoped_lock held(mutex);
  for (std::size_t i = 0; i < tickets.size(); ++i) {
    tickets[i] = storages_[i]->turns().take_ticket();
    storages_[i]->close();
  }
}

void PlanMemory::wait(const Tickets& tickets) {
  is_undisturbed_ = last_served_.size() == tickets.size();
  last_served_.resize(tickets.size());
  for (std::size_t i = 0; i < tickets.size(); ++i) {
    is_undisturbed_ = std::exchange(last_served_[i], tickets[i]) + 1 == tickets[i] && is_undisturbed_;
    storages_[i]->turns().wait(tickets[i]);
    storages_[i]->close();
  }
}

void PlanMemory::lock() {
  take_tickets(own_tickets_);
  wait(own_tickets_);
}

void PlanMemory::unlock() {
  for (Storage* storage : storages_) storage->turns().unlock();
}

void PlanMemory::free_copies() {
  for (const Entry& entry : entries_) entry.whole.storage().free_copies();
}

void PlanMemory::catch_up() {
  const Device* awaited = nullptr;
  for (Storage* storage : storages_) {
    Device* const home = storage->shared_on();
    if (home == nullptr) continue;
    if (std::exchange(awaited, home) != home && !home->is_joined()) home->await_all();
    storage->trust_only_shared_copy();
  }
}

void PlanMemory::for_each_fetched(const std::function<void(const Region&)>& visit) {
  const std::scoped_lock held(*this);
  catch_up();
  Queue queue;
  for (const Entry& entry : entries_) {
    for (const Region& alias : entry.aliases) alias.storage().make_current_on_host(alias.range, queue);
    if (!entry.whole.storage().is_temporary()) entry.whole.storage().make_current_on_host(entry.whole.range, queue);
    queue.finish();
    visit(entry.whole);
  }
}

void PlanMemory::distrust_unwatched(Entry& entry) {
  Storage& storage = entry.whole.storage();
  if (storage.may_be_written(false)) storage.distrust_copies(storage.whole());
  if (storage.is_wrapped() || !entry.aliases.empty())
    for_each_unpromised(storage.whole(), entry.rules, true, [&](ByteRange range) { storage.distrust_copies(range); });
  for (const TransferRule& rule : entry.rules)
    if (rule.mode == Transfer::every_execution && (rule.to_device || storage.may_be_written(true)))
      storage.distrust_copies(rule.region.range);
}

void PlanMemory::begin_execution(Queue& queue) {
  for (Entry& entry : entries_) {
    if (entry.whole.storage().is_temporary()) entry.whole.storage().make_blank();
    for (const Region& alias : entry.aliases) alias.storage().make_current_on_host(alias.range, queue);
    distrust_unwatched(entry);
    const std::uint64_t visits = entry.whole.storage().host_visits();
    entry.visited_in_a_row =
        std::exchange(entry.host_visits, visits) != visits ? std::min(entry.visited_in_a_row + 1, habit) : 0;
  }
}

void PlanMemory::upload(std::span<const Occasion> occasions, std::span<const Storage* const> late, Queue& queue) {
  for (const Entry& entry : entries_)
    for (const TransferRule& rule : entry.rules)
      if (rule.to_device && is_due(rule, occasions) && !std::ranges::contains(late, &rule.region.storage()))
        rule.region.storage().make_current(*entry.destination, rule.region.range, queue);
}

bool PlanMemory::is_awaited(const Region& array, std::span<const Occasion> occasions) const {
  const auto found = entry_of_.find(&array.storage());
  if (found == entry_of_.end()) return false;
  const Entry& entry = entries_[found->second];
  bool is_declared = false;
  for (const TransferRule& rule : entry.rules) {
    if (!rule.to_device && is_due(rule, occasions) && (rule.region.range & array.range) == array.range) return true;
    is_declared = is_declared || !rule.to_device;
  }
  return array.storage().may_be_read(false) || (!is_declared && entry.visited_in_a_row == habit);
}

void PlanMemory::fetch_unwatched(Entry& entry, Queue& queue) {
  Storage& storage = entry.whole.storage();
  if (storage.may_be_read(false) || !entry.aliases.empty()) storage.make_current_on_host(storage.whole(), queue);
  if (storage.is_wrapped())
    for_each_unpromised(storage.whole(), entry.rules, false,
                        [&](ByteRange range) { storage.make_current_on_host(range, queue); });
  if (Device* const home = storage.shared_on()) storage.make_current(*home, storage.whole(), queue);
}

void PlanMemory::after_execution(std::span<const Occasion> occasions, Queue& queue) {
  for (const Entry& entry : entries_)
    for (const Region& alias : entry.aliases) alias.storage().distrust_copies(alias.range);
  for (Entry& entry : entries_) {
    fetch_unwatched(entry, queue);
    for (const TransferRule& rule : entry.rules) {
      const bool keeps_references = rule.mode == Transfer::every_execution && rule.region.storage().may_be_read(true);
      if (keeps_references || (!rule.to_device && is_due(rule, occasions)))
        rule.region.storage().make_current_on_host(rule.region.range, queue);
    }
  }
}

}  // namespace gale::runtime
