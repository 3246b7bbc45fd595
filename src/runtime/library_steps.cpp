#include "runtime/library_steps.hpp"

#include "runtime/disk_cache.hpp"
#include "runtime/native_task.hpp"
#include "runtime/shared_library.hpp"

namespace gale {
namespace runtime {
namespace {

constexpr std::int64_t scratch_alignment = 256;

/// Its bytes are never sent: a device that needs them makes zeros.
Region allocate_blank(std::int64_t size, std::int64_t element_bytes) {
  Region region = Region::allocate(size, element_bytes);
  region.storage().make_temporary(false);
  region.storage().make_blank();
  return region;
}

Region part_of(const Region& whole, std::int64_t offset, ByteRange range) {
  return {whole.keeper, {whole.range.begin + offset + range.begin, whole.range.begin + offset + range.end}};
}

std::string cache_key(const Device& device, std::string_view key) {
  return fmt::format("provider\n{}\n{}\n{}", device.description().name, device.description().compiler, key);
}

}  // namespace

std::shared_ptr<LibraryCommons> LibraryCommons::of(Queue& queue, const Device& device) {
  std::shared_ptr<LibraryCommons> commons = queue.library_commons[&device].lock();
  if (!commons) queue.library_commons[&device] = commons = std::make_shared<LibraryCommons>();
  return commons;
}

LibrarySteps::LibrarySteps(std::string name, const provider::Operation& operation, LibraryArguments arguments,
                           std::span<const Region> arrays, Device& device, passes::Options options, Queue& queue)
    : name_(std::move(name)),
      device_(device),
      options_(std::move(options)),
      queue_(queue),
      commons_(LibraryCommons::of(queue, device)),
      scratch_end_(commons_->scratch_floor),
      notes_{fmt::format("the library task {}", operation.name)} {
  try {
    device.natively([&](const NativeHandles& handles) {
      // Sizes that keep changing would otherwise leave a plan each.
      constexpr std::size_t most_cached = 32;
      if (commons_->cache.size() >= most_cached)
        std::erase_if(commons_->cache, [](const auto& entry) { return entry.second.use_count() == 1; });
      native_ = {handles.stream, handles.context, handles.device};
      provider::Builder builder(*this);
      operation.prepare(provider::Arguments(arguments), builder);
    });
    stand_ins_ = std::move(arguments.stand_ins);
    if (scratch_end_ > commons_->scratch.range.size()) commons_->scratch = allocate_blank(scratch_end_, 1);
    bind(arrays);
  } catch (...) {
    release();
    throw;
  }
}

LibrarySteps::~LibrarySteps() { release(); }

void LibrarySteps::release() {
  device_.natively([&](const NativeHandles&) {
    steps_.clear();
    cached_.clear();
    commons_.reset();
  });
}

Region LibrarySteps::resolve(const Region& region, std::span<const Region> arrays) const {
  if (region.range.empty()) return {};
  for (const auto& [whole, argument] : stand_ins_)
    if (&whole.storage() == &region.storage()) return part_of(arrays[argument], 0, region.range);
  for (const auto& [whole, offset] : scratch_parts_)
    if (&whole.storage() == &region.storage()) return part_of(bound_scratch_, offset, region.range);
  return region;
}

void LibrarySteps::bind(std::span<const Region> arrays) {
  const std::int64_t floor = std::exchange(commons_->scratch_floor, scratch_end_);
  const Resource restore(nullptr, [&](void*) { commons_->scratch_floor = floor; });
  bound_scratch_ = commons_->scratch;
  for (const Step& step : steps_) {
    std::vector<Region> resolved;
    for (const Region& array : step.task->arrays()) resolved.push_back(resolve(array, arrays));
    step.run->set_arrays(std::move(resolved));
    step.run->prepare(device_, options_, queue_);
  }
}

std::string LibrarySteps::listing() const {
  std::string text = fmt::format("// {}\n", notes_.front());
  for (const Step& step : steps_) text += step.run->listing();
  return text;
}

std::vector<std::string> LibrarySteps::notes() const {
  std::vector<std::string> all = notes_;
  for (const Step& step : steps_) std::ranges::move(step.run->notes(), std::back_inserter(all));
  return all;
}

void LibrarySteps::reserve(std::span<const Region> arrays) {
  if (bound_scratch_.range.size() != commons_->scratch.range.size()) bind(arrays);
  const auto repair = [](const Region& region) {
    if (region.has_storage() && !region.storage().is_intact()) region.storage().make_blank();
  };
  repair(bound_scratch_);
  std::ranges::for_each(workspaces_, repair);
  for (const Step& step : steps_) step.run->reserve();
}

void LibrarySteps::run() {
  for (const Step& step : steps_) step.run->run(queue_);
}

}  // namespace runtime

namespace provider {

Device Builder::device() const { return Device(implementation_.device_); }

Math Builder::math() const { return implementation_.options_.math; }

bool Builder::is_trial() const { return implementation_.queue_.is_quiet; }

const Native& Builder::native() const { return implementation_.native_; }

detail::ArrayBase Builder::add_scratch(std::int64_t size, std::size_t element_bytes) {
  // Stand-ins lie as the parts do, so that a step that is a library task sees how they are aligned and overlap.
  constexpr std::uintptr_t outside_any_array = std::uintptr_t{1} << 62;
  std::int64_t& end = implementation_.scratch_end_;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto* const place = reinterpret_cast<std::byte*>(outside_any_array + static_cast<std::uintptr_t>(end));
  const runtime::Region part = runtime::make_stand_in(place, size, element_bytes);
  implementation_.scratch_parts_.emplace_back(part, end);
  end += round_up(part.range.size(), runtime::scratch_alignment);
  return part.keeper;
}

detail::ArrayBase Builder::add_workspace(std::int64_t size, std::size_t element_bytes) {
  return implementation_.workspaces_
      .emplace_back(runtime::allocate_blank(size, static_cast<std::int64_t>(element_bytes)))
      .keeper;
}

std::shared_ptr<void> Builder::find_cached(const std::string& key, const std::function<std::shared_ptr<void>()>& make) {
  auto& cache = implementation_.commons_->cache;
  auto found = cache.find(key);
  if (found == cache.end())
    implementation_.queue_.timed(Profile::Event::Kind::compile, implementation_.device_, 0,
                                 [&] { found = cache.emplace(key, make()).first; });
  return implementation_.cached_.emplace_back(found->second);
}

std::string Builder::recall(std::string_view key) const {
  return runtime::read_cached(runtime::cache_key(implementation_.device_, key)).value_or("");
}

void Builder::remember(std::string_view key, std::string_view bytes) const {
  runtime::write_cached(runtime::cache_key(implementation_.device_, key), bytes);
}

void Builder::call(const std::vector<Access>& accesses, std::function<void(const Dispatch&)> dispatch,
                   Capture capture) {
  using enum runtime::NativeTask::Place;
  implementation_.steps_.push_back({std::make_shared<runtime::NativeTask>(
      implementation_.name_, accesses, std::move(dispatch), capture == Capture::allowed ? recorded : direct)});
}

void Builder::call_on_host(const std::vector<Access>& accesses, std::function<void(const Dispatch&)> dispatch) {
  implementation_.steps_.push_back({std::make_shared<runtime::NativeTask>(
      implementation_.name_, accesses, std::move(dispatch), runtime::NativeTask::Place::host)});
}

void Builder::add(const TaskGraph& graph) {
  implementation_.steps_.push_back({graph.snapshot().implementation()->tasks.front()});
}

void Builder::note(std::string text) { implementation_.notes_.push_back(std::move(text)); }

void* load_symbol(std::string_view module, const char* symbol, std::string_view package) {
  const bool is_path = module.contains('/');
  try {
    return runtime::SharedLibrary{is_path ? std::string(module) : runtime::module_path(module)}.function<void>(symbol);
  } catch (const Error& error) {
    if (package.empty()) fail("the module '{}' cannot be loaded: {}", module, error.what());
    fail("the module '{}' cannot be loaded: install {}, and build {} again if it was built without that ({})", module,
         package, is_path ? "the module" : "Gale", error.what());
  }
}

}  // namespace provider
}  // namespace gale
