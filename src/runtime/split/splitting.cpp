#include "runtime/split/splitting.hpp"

#include "runtime/split/split_run.hpp"

#include <algorithm>
#include <limits>
#include <set>

namespace gale::runtime {
namespace {

/// Copies that are shorter than this in either direction do not earn back the compilation that overlapping them needs.
constexpr std::int64_t least_overlapped = 32 << 20;
constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max() / 2;

KernelRun* kernel_of(const Unit& unit) { return dynamic_cast<KernelRun*>(unit.run.get()); }

std::vector<Region> arrays_of(const Unit& unit, std::span<const Step> steps, const PlanMemory& memory) {
  std::vector<Region> arrays;
  if (const KernelRun* kernel = kernel_of(unit)) {
    for (std::size_t m = 0; m < kernel->regions().size(); ++m)
      if (kernel->effect_on(m) != nullptr) arrays.push_back(kernel->regions()[m]);
    return arrays;
  }
  for (const Region& array : steps[unit.first].arrays)
    if (!array.range.empty()) arrays.push_back(memory.resolve(array));
  return arrays;
}

std::vector<Storage*> storages_of(std::span<const Region> arrays) {
  std::vector<Storage*> storages;
  for (const Region& array : arrays)
    if (!std::ranges::contains(storages, &array.storage())) storages.push_back(&array.storage());
  return storages;
}

}  // namespace

std::vector<SplitOptions::Portion> portions_of(std::span<const gale::Device> devices, std::span<const double> weights) {
  if (devices.empty()) fail("with_devices() needs at least one device");
  if (!weights.empty() && weights.size() != devices.size())
    fail("with_devices() was given {} devices and {} weights", devices.size(), weights.size());
  std::vector<SplitOptions::Portion> portions;
  for (const gale::Device& device : devices) {
    if (std::ranges::count(devices, device) > 1) fail("with_devices() was given {} twice", device.id());
    constexpr double lanes_of_gpu = 128, lanes_of_cpu = 8, largest = 1e100;
    const double weight = !weights.empty() ? weights[portions.size()]
                                           : device.implementation().description().target.units *
                                                 (device.is_gpu() ? lanes_of_gpu : lanes_of_cpu);
    if (!(weight > 0 && weight <= largest))
      fail("the weight of {} must be a positive number, and is {}", device.id(), weight);
    portions.push_back({&device.implementation(), weight});
  }
  return portions;
}

std::int64_t Splitting::limit_on(const Device& device) const {
  // The driver and the kernels need some too.
  const std::int64_t all = device.description().memory_bytes;
  return device.uses_host_memory() ? unlimited : options_.memory_limit.value_or(all - all / 16);
}

Room& Splitting::room_on(Device& device) { return rooms_.try_emplace(&device, device).first->second; }

void Splitting::arrange(const SplitOptions& options, std::span<const Step> steps, std::vector<Target> targets,
                        const PlanMemory& memory) {
  options_ = options;
  steps_ = steps;
  targets_ = std::move(targets);
  memory_ = &memory;
  last_user_.clear();
  const std::vector<Storage*> storages = memory.storages();
  const std::int64_t all_bytes = bytes_of(storages);
  // A temporary was never meant for the host's memory, so it goes there only if the user has set a limit.
  std::int64_t temporary_bytes = 0;
  for (const Storage* storage : storages) temporary_bytes += storage->is_temporary() ? storage->whole().size() : 0;

  is_over_limit_ = false;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    Device* const device = targets_[i].device;
    if (device == nullptr || device->uses_host_memory()) continue;
    is_over_limit_ |= all_bytes > limit_on(*device) && (options.memory_limit || temporary_bytes <= limit_on(*device));
    for (const Region& array : steps[i].arrays)
      if (all_bytes >= least_overlapped && !array.range.empty()) last_user_[&memory.resolve(array).storage()] = i;
    if (is_over_limit_ || options.batch_bytes || all_bytes >= least_overlapped) room_on(*device);
  }
  for (const SplitOptions::Portion& portion : options.portions) room_on(*portion.device);
  for (auto& [device, room] : rooms_) room.arrange(takes_turns() ? limit_on(*device) : unlimited, storages);
}

std::string Splitting::excess_of(const Unit& unit, const Device& device) const {
  if (device.uses_host_memory()) return {};
  const std::vector<Region> arrays = arrays_of(unit, steps_, *memory_);
  if (const std::int64_t bytes = bytes_of(storages_of(arrays)); bytes > limit_on(device))
    return fmt::format("its arrays need {} bytes on {}, which is over the memory limit of {} bytes", bytes,
                       device.description().id, limit_on(device));
  for (const Region& array : arrays)
    if (array.range.size() > options_.batch_bytes.value_or(unlimited))
      return fmt::format("it has an array of {} bytes, which is larger than a batch", array.range.size());
  return {};
}

void Splitting::prepare(Unit& unit, std::span<const passes::Options> options, Queue& queue) {
  unit.is_split = false;
  if (!takes_turns()) return;
  const auto& [first, is_divided] = targets_[unit.first];
  std::vector<Share::Setting> settings;
  std::string excess;
  for (const auto& [device, weight] : is_divided ? options_.portions : std::vector<SplitOptions::Portion>{{first, 1}}) {
    const std::string own = excess_of(unit, *device);
    settings.push_back({&room_on(*device), own.empty() ? Share::Way::resident : Share::Way::paged, limit_on(*device),
                        options_.batch_bytes.value_or(unlimited), weight,
                        options[static_cast<std::size_t>(device->description().backend)]});
    if (excess.empty()) excess = own;
  }
  if (excess.empty() && !is_divided) return;

  const KernelRun* kernel = kernel_of(unit);
  const char* obstacle = "it is a library's or a prebuilt kernel, which Gale cannot see into";
  if (kernel != nullptr) {
    if (!unit.split) unit.split = std::make_shared<SplitRun>();
    obstacle = "its work-items depend on their groups";
    unit.is_split = unit.split->update(*kernel, std::move(settings));
  }
  try {
    if (unit.is_split) return unit.split->compile(queue);
    if (!excess_of(unit, *first).empty()) throw CannotSplit(obstacle);
  } catch (const CannotSplit& error) {
    unit.is_split = false;
    // Without a limit of the user's, what comes close to the device's size may still fit.
    const bool may_fit = !options_.memory_limit && !options_.batch_bytes &&
                         bytes_of(storages_of(arrays_of(unit, steps_, *memory_))) <= first->description().memory_bytes;
    if (!may_fit) fail("{}, and {}", excess, error.what());
  }
}

std::vector<Storage*> Splitting::worth_overlapping(const Unit& unit, std::span<const Occasion> occasions) const {
  Device& device = *targets_[unit.first].device;
  KernelRun* kernel = last_user_.empty() || takes_turns() || device.uses_host_memory() ? nullptr : kernel_of(unit);
  if (kernel == nullptr || unit.options.checks) return {};
  std::int64_t arriving = 0, leaving = 0;
  std::vector<Storage*> awaited;
  for (std::size_t m = 0; m < kernel->regions().size(); ++m) {
    const Region& array = kernel->regions()[m];
    if (kernel->effect_on(m) == nullptr || !array.storage().is_pinned_for(device)) continue;
    if (kernel->needs_contents(m) && array.storage().must_send_all(device, array.range)) arriving += array.range.size();
    const auto last = last_user_.find(&array.storage());
    if (!kernel->writes(m) || last == last_user_.end() || last->second >= unit.first + unit.count ||
        !memory_->is_awaited(array, occasions))
      continue;
    leaving += array.range.size();
    awaited.push_back(&array.storage());
  }
  return std::min(arriving, leaving) >= least_overlapped ? awaited : std::vector<Storage*>();
}

void Splitting::add_late_storages(const Unit& unit, std::span<const Occasion> occasions,
                                  std::vector<const Storage*>& late) const {
  if (is_over_limit_) {
    for (const Step& step : steps_.subspan(unit.first, unit.count))
      for (const Region& array : step.arrays)
        if (!array.range.empty()) late.push_back(&memory_->resolve(array).storage());
  } else if (unit.is_split || !worth_overlapping(unit, occasions).empty()) {
    for (const Storage* storage : storages_of(arrays_of(unit, steps_, *memory_))) late.push_back(storage);
  }
}

void Splitting::run(Unit& unit, std::span<const Occasion> occasions, Queue& queue) {
  if (unit.is_split) return unit.split->run({}, queue);
  Device& device = *targets_[unit.first].device;
  if (takes_turns()) {
    room_on(device).admit(storages_of(arrays_of(unit, steps_, *memory_)), queue);
    unit.run->reserve();
  }
  // The profiler would take the copies apart again.
  if (const std::vector<Storage*> awaited = worth_overlapping(unit, occasions);
      !awaited.empty() && !queue.is_profiling) {
    if (!unit.split) unit.split = std::make_shared<SplitRun>();
    passes::Options options = unit.options;
    options.nest_ranks.clear();
    if (unit.split->update(*kernel_of(unit),
                           {{&room_on(device), Share::Way::overlapped, unlimited, unlimited, 1, options}}) &&
        unit.split->suits_overlap()) {
      unit.split->compile(queue);
      return unit.split->run(awaited, queue);
    }
  }
  unit.run->run(queue);
}

}  // namespace gale::runtime
