#include "runtime/task_run.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace gale::runtime {

TaskRun::TaskRun(std::shared_ptr<const Task> task, std::vector<Region> arrays)
    : task_(std::move(task)), inputs_(task_->inputs()), regions_(std::move(arrays)) {
  for (std::size_t m = 0; m < regions_.size(); ++m) {
    if (inputs_.contents[m].empty()) continue;
    regions_[m] = Region::of(detail::any_array(ByteArray::uninitialized(std::ssize(inputs_.contents[m]))));
    store_contents(m);
  }
  situation_.numbers = inputs_.values;
  situation_.follows_reference = task_->value_follows_reference();
  lay_out_buffers();
}

void TaskRun::store_contents(std::size_t memory) {
  const Region& region = regions_[memory];
  std::memcpy(region.first(), inputs_.contents[memory].data(), inputs_.contents[memory].size());
  region.storage().note_host_write(region.range);
}

void TaskRun::lay_out_buffers() {
  // Arguments that overlap where one is written become one buffer, so that distinct buffers never alias.
  std::vector<std::size_t>& leaders = situation_.leaders;
  leaders.resize(regions_.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  for (std::size_t a = 0; a < regions_.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      const bool overlap = !(regions_[a].range & regions_[b].range).empty() && &regions_[a].storage() == &regions_[b].storage();
      if (overlap && (task_->kernel().writes(a) || task_->kernel().writes(b)))
        std::ranges::replace(leaders, std::size_t{std::max(leaders[a], leaders[b])}, std::size_t{std::min(leaders[a], leaders[b])});
    }
  }
  for (std::size_t m = 0; m < regions_.size(); ++m) {
    ByteRange span = regions_[m].range;
    for (std::size_t other = 0; other < regions_.size(); ++other)
      if (leaders[other] == leaders[m]) span = {std::min(span.begin, regions_[other].range.begin), std::max(span.end, regions_[other].range.end)};
    if (!span.empty()) span.begin -= static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(regions_[m].storage().host() + span.begin) % ir::buffer_alignment);
    origins_.push_back(span.begin);
    situation_.numbers.insert(situation_.numbers.end(), {regions_[m].range.begin - span.begin, span.size()});
  }
}

bool TaskRun::prepare(Device& device, const passes::Options& options, Profile& profile) {
  const bool is_settled = interpreter_ && situation_.device == &device && situation_.options == options;
  if (is_settled && !task_->has_references()) return false;
  if (task_->has_references()) {
    task_->refresh(inputs_);
    std::ranges::copy(inputs_.values, situation_.numbers.begin());
    for (std::size_t m = 0; m < regions_.size(); ++m)
      if (task_->contents_follow_reference(m)) store_contents(m);
  }
  situation_.device = &device;
  situation_.options = options;
  if (is_settled && interpreter_->fits(situation_)) return false;
  interpreter_.reset();
  const Variant* before = std::exchange(variant_, nullptr);
  variant_ = &task_->kernel().find(situation_, profile);
  return variant_ != before;
}

std::string TaskRun::listing() const { return variant_->device->listing(variant_->program.kernels, variant_->options.math); }

bool TaskRun::is_used(std::size_t memory) const { return !regions_[memory].range.empty() && variant_->program.used.contains(variant_->buffers[memory]); }

void TaskRun::reserve() {
  if (!interpreter_) interpreter_.emplace(*variant_).fits(situation_);
  for (std::size_t m = 0; m < regions_.size(); ++m)
    interpreter_->bind(variant_->buffers[m], is_used(m) ? regions_[m].storage().address_on(*variant_->device) + origins_[m] : Address());
}

void TaskRun::run(Profile& profile) {
  const passes::Program& program = variant_->program;
  Device& device = *variant_->device;
  const auto for_each_output = [&](auto action) {
    for (std::size_t m = 0; m < regions_.size(); ++m)
      if (is_used(m) && task_->kernel().writes(m) && program.written.contains(variant_->buffers[m])) action(regions_[m].storage(), regions_[m].range);
  };
  for (std::size_t m = 0; m < regions_.size(); ++m) {
    const bool is_alone = std::ranges::count(situation_.leaders, situation_.leaders[m]) == 1;
    if (!is_used(m) || (is_alone && program.overwritten.contains(variant_->buffers[m]))) continue;
    regions_[m].storage().require_intact(regions_[m].range);
    regions_[m].storage().make_current(device, regions_[m].range, profile);
  }
  const std::int64_t launches_before = profile.kernel_launches;
  const auto note_writes = [&] { for_each_output([&](Storage& storage, ByteRange range) { storage.note_write(device, range); }); };
  try {
    interpreter_->run(profile);
  } catch (...) {
    if (profile.kernel_launches == launches_before) throw;
    note_writes();
    for_each_output([](Storage& storage, ByteRange range) { storage.ruin(range); });
    throw;
  }
  note_writes();
}

}  // namespace gale::runtime
