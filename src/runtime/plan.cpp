#include "runtime/plan.hpp"

#include "runtime/profile.hpp"
#include "runtime/settings.hpp"
#include "runtime/split/split_run.hpp"

#include <algorithm>
#include <cstdio>
#include <set>

namespace gale::runtime {
namespace {

/// Whether `part` is the array `whole`, or a slice of it. Two wraps of the same memory count as one array.
bool lies_within(const Region& part, const Region& whole) {
  if (!part.has_storage() || !whole.has_storage()) return false;
  const bool is_same_memory = &part.storage() == &whole.storage() ||
                              (part.storage().is_wrapped() && whole.storage().is_wrapped() && !part.range.empty());
  return is_same_memory && part.first() >= whole.first() && part.last() <= whole.last();
}

Region moved(const Region& part, const Region& from, const Region& to) {
  if (part.range.size() == from.range.size()) return to;
  const std::int64_t begin = to.range.begin + (part.first() - from.first());
  if (begin + part.range.size() > to.range.end)
    fail("the plan uses a slice of the old array that the new one is too short for");
  return {to.keeper, {begin, begin + part.range.size()}};
}

std::int64_t elements_of(const Region& region) { return region.range.size() / region.storage().element_bytes; }

}  // namespace

void Plan::Description::for_each_array(const std::function<void(Region&)>& visit) {
  for (Step& step : steps) std::ranges::for_each(step.arrays, visit);
  for (TransferRule& rule : rules) visit(rule.region);
  for (Resizable& temporary : resizable) visit(temporary.region);
}

template <class Action>
void Plan::for_each_reference(Action action) const {
  for (std::size_t i = 0; i < description_.steps.size(); ++i)
    if (const Task& task = *description_.steps[i].task; task.has_references())
      naming("task", task.name(), [&] { action(i, task); });
}

Plan::Plan(Description description)
    : description_(std::move(description)),
      units_(description_.steps),
      inputs_(description_.steps.size()),
      has_run_(description_.graphs),
      occasions_(description_.graphs) {
  const Settings settings = read_settings();
  writes_trace_ = !settings.profile.empty() && !description_.is_quiet;
  if (writes_trace_) open_trace(settings.profile);
  for_each_reference([&](std::size_t i, const Task& task) { inputs_[i] = task.inputs(); });
  bind();
}

void Plan::bind() try {
  change();
  memory_.reset();
  std::vector<Region> arrays;
  description_.for_each_array([&](const Region& region) { arrays.push_back(region); });
  memory_.emplace(arrays, description_.rules);
  units_.bind(*memory_);
} catch (...) {
  memory_.reset();
  throw;
}

PlanMemory& Plan::memory() {
  if (!memory_) bind();
  return *memory_;
}

Plan::Description& Plan::change() {
  is_prepared_ = is_steady_ = false;
  devices_.clear();
  return description_;
}

std::vector<Step*> Plan::steps_named(std::string_view name) {
  constexpr std::size_t most_listed = 20;
  std::vector<Step*> found;
  for (Step& step : change().steps)
    if (step.task->name() == name) found.push_back(&step);
  if (!found.empty()) return found;
  std::string names;
  for (const Step& step : std::span(description_.steps).first(std::min(description_.steps.size(), most_listed)))
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", step.task->name());
  fail("the plan has no task '{}'; its tasks are: {}{}", name, names.empty() ? "none" : names,
       description_.steps.size() > most_listed ? ", ..." : "");
}

void Plan::set_grid(std::string_view task, const Grid& grid) {
  for (Step* step : steps_named(task)) {
    const std::shared_ptr<const Task> changed =
        naming("task", step->task->name(), [&] { return step->task->with_grid(grid); });
    const auto index = static_cast<std::size_t>(step - description_.steps.data());
    units_.restart(index);
    inputs_[index] = changed->inputs();
    step->task = changed;
  }
  bind();
}

void Plan::rebind(const Region& from, const Region& to, bool both_ways) {
  std::vector<std::pair<Region*, Region>> changes;
  description_.for_each_array([&](Region& region) {
    if (lies_within(region, from))
      changes.emplace_back(&region, moved(region, from, to));
    else if (both_ways && lies_within(region, to))
      changes.emplace_back(&region, moved(region, to, from));
  });
  if (changes.empty()) fail("the plan does not use the array that {} was given", both_ways ? "swap()" : "rebind()");
  // What tuning found holds only for the sizes that it tried.
  if (from.range.size() != to.range.size())
    for (Step& step : description_.steps) step.nest_ranks.clear();
  for (auto& [place, region] : changes) *place = std::move(region);
  bind();
}

bool Plan::must_resize() const {
  return std::ranges::any_of(description_.resizable, [](const Resizable& temporary) {
    return temporary.size.get() != elements_of(temporary.region);
  });
}

void Plan::resize_temporaries() {
  for (const Resizable& temporary : description_.resizable) {
    const std::int64_t size = temporary.size.get(), element_bytes = temporary.region.storage().element_bytes;
    if (size == elements_of(temporary.region)) continue;
    const Region fresh =
        naming("a temporary of graph", temporary.graph_name, [&] { return Region::allocate(size, element_bytes); });
    fresh.storage().make_temporary(true);
    rebind(Region(temporary.region), fresh, false);
  }
}

template <class Action>
void Plan::for_each_unit(Action action) {
  for (Unit& unit : units_.all()) {
    if (!description_.is_active(description_.steps[unit.first].graph)) continue;
    queue_.task = &unit.name;
    naming("task", unit.name, [&] { action(unit); });
  }
  queue_.task = nullptr;
}

std::vector<Inputs> Plan::read_references() const {
  std::vector<Inputs> all;
  for_each_reference([&](std::size_t i, const Task& task) {
    if (description_.is_active(description_.steps[i].graph)) task.refresh(all.emplace_back(task.inputs()));
  });
  return all;
}

void Plan::use_references(std::vector<Inputs> inputs) {
  auto next = inputs.begin();
  for_each_reference([&](std::size_t i, const Task&) {
    if (description_.is_active(description_.steps[i].graph)) inputs_[i] = std::move(*next++);
  });
}

void Plan::refresh_references() {
  if (is_prepared_) return;
  for_each_reference([&](std::size_t i, const Task& task) {
    if (description_.is_active(description_.steps[i].graph)) task.refresh(inputs_[i]);
  });
}

void Plan::choose_devices() {
  devices_.clear();
  const bool is_chosen = description_.device != nullptr || !read_settings().device.empty();
  Device* const usual = description_.device != nullptr ? description_.device : &default_device().implementation();
  for (const Step& step : description_.steps) {
    Device* device = step.device != nullptr ? step.device : usual;
    if (step.device == nullptr && !is_chosen && !step.task->runs_on(*device))
      for (const gale::Device& other : gale::devices())
        if (step.task->runs_on(other.implementation()) &&
            (!step.task->runs_on(*device) || (other.is_gpu() && !device->description().is_gpu)))
          device = &other.implementation();
    devices_.push_back(device);
  }
  // A declared upload goes to the first task that uses the array.
  memory_->send_all_to(*usual);
  for (std::size_t i = devices_.size(); i-- > 0;)
    for (const Region& array : description_.steps[i].arrays)
      if (description_.is_active(description_.steps[i].graph)) memory_->send_to(array, *devices_[i]);
}

const passes::Options& Plan::options_on(const Device& device) const {
  return description_.options[static_cast<std::size_t>(device.description().backend)];
}

bool Plan::fuses_tasks() const {
  return !description_.options[0].checks && description_.fuses.value_or(!description_.is_profiling && !writes_trace_);
}

void Plan::arrange() {
  if (!memory_) bind();
  try {
    choose_devices();
    std::vector<Units::Setting> settings;
    std::vector<Splitting::Target> targets;
    for (std::size_t i = 0; i < devices_.size(); ++i) {
      const Step& step = description_.steps[i];
      const bool is_active = description_.is_active(step.graph);
      const bool is_divided = step.device == nullptr && !description_.split.portions.empty();
      settings.push_back({devices_[i], &options_on(*devices_[i]), is_active, is_divided});
      targets.push_back({is_active ? devices_[i] : nullptr, is_divided});
    }
    units_.arrange(settings, fuses_tasks(), *memory_);
    splitting_.arrange(description_.split, description_.steps, std::move(targets), *memory_);
  } catch (...) {
    devices_.clear();
    throw;
  }
}

bool Plan::prepare_units() {
  bool is_prepared = true;
  for_each_unit([&](Unit& unit) {
    if (!is_prepared) return;
    units_.give_references(unit, inputs_);
    try {
      if (unit.run->prepare(*devices_[unit.first], unit.options, queue_) && description_.prints_kernels)
        std::fputs(unit.run->listing().c_str(), stdout);
      splitting_.prepare(unit, description_.options, queue_);
    } catch (const InternalError&) {
      throw;
    } catch (const Error&) {
      // Either each fits the device alone, or the error is one task's own.
      if (unit.count == 1) throw;
      units_.part(unit);
      is_prepared = false;
    }
  });
  return is_prepared;
}

void Plan::prepare() {
  queue_.profile = {};
  if (is_prepared_) return;
  queue_.replays = description_.replays;
  queue_.is_profiling = description_.is_profiling || writes_trace_;
  queue_.is_quiet = description_.is_quiet;
  if (devices_.empty()) arrange();
  while (!prepare_units()) arrange();
  is_prepared_ = std::ranges::none_of(description_.steps, [](const Step& step) { return step.task->has_references(); });
}

std::string Plan::explain() {
  std::string text;
  for_each_unit([&](const Unit& unit) {
    text += fmt::format("task '{}' on {}\n", unit.name, devices_[unit.first]->description().id);
    if (!unit.remark.empty()) text += fmt::format("  {}\n", unit.remark);
    std::set<std::string> said;
    for (const std::string& note : unit.run->notes())
      if (said.insert(note).second) text += fmt::format("  {}\n", note);
    for (const std::string& note : unit.is_split ? unit.split->notes() : std::vector<std::string>())
      text += fmt::format("  {}\n", note);
  });
  return text;
}

void Plan::free_device_memory() {
  change();
  queue_.forget_replays();
  {
    const std::scoped_lock held(memory());
    memory_->free_copies();
  }
  units_.restart_all();
  splitting_.clear();
  bind();
}

void Plan::conclude() {
  queue_.task = nullptr;
  try {
    memory_->after_execution(occasions_, queue_);
  } catch (...) {
    queue_.finish_quietly();
    throw;
  }
  queue_.conclude();
}

Profile Plan::run() {
  memory_->catch_up();
  if (std::exchange(is_steady_, false) && memory_->is_undisturbed()) {
    queue_.play_tape();
    is_steady_ = true;
    return std::move(queue_.profile);
  }
  queue_.begin();
  for (std::size_t graph = 0; graph < occasions_.size(); ++graph)
    occasions_[graph] = !description_.is_active(graph) ? Occasion::none
                        : has_run_[graph]              ? Occasion::later
                                                       : Occasion::first;
  if (!splitting_.takes_turns()) for_each_unit([](const Unit& unit) { unit.run->reserve(); });
  try {
    memory_->begin_execution(queue_);
    std::vector<const Storage*> late;
    for_each_unit([&](const Unit& unit) { splitting_.add_late_storages(unit, occasions_, late); });
    memory_->upload(occasions_, late, queue_);
    for_each_unit([&](Unit& unit) { splitting_.run(unit, occasions_, queue_); });
  } catch (...) {
    // What the earlier tasks wrote stands, as it would on the host.
    conclude();
    throw;
  }
  conclude();
  for (std::size_t graph = 0; graph < has_run_.size(); ++graph)
    has_run_[graph] = has_run_[graph] || description_.is_active(graph);
  is_steady_ = is_prepared_ && memory_->is_undisturbed() && queue_.has_tape() &&
               !std::ranges::contains(occasions_, Occasion::first);
  if (writes_trace_) add_to_trace(queue_.profile);
  return std::move(queue_.profile);
}

}  // namespace gale::runtime
