#include "runtime/queue.hpp"

#include "runtime/storage.hpp"

#include <chrono>

namespace gale::runtime {
namespace {

using CommandKind = CommandList::Command::Kind;

const auto loaded_at = std::chrono::steady_clock::now();

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now() - loaded_at).count(); }

/// So that nothing still reads or writes memory that is about to be reused.
void drain(Device* device) noexcept try {
  if (device != nullptr) device->finish();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report
}

}  // namespace

Queue::~Queue() {
  finish_quietly();
  drain(unawaited_);
}

template <class Action>
void Queue::ruining_on_failure(Action action) {
  try {
    action();
  } catch (...) {
    drain(current_);
    for (const auto& [storage, range, risk] : std::exchange(stakes_, {}))
      risk == Risk::ruined ? storage->ruin(range)
                           : storage->revoke(risk == Risk::missing_on_device ? current_ : nullptr, range);
    held_.clear();
    spoil_tape();
    current_ = nullptr;
    throw;
  }
}

bool Queue::holds_back(Device& device) {
  if (current_ != &device) finish();
  current_ = &device;
  // A long loop of launches goes in pieces, so that the device need not wait for its end.
  constexpr std::size_t longest = 512;
  if (held_.commands.size() >= longest) submit();
  return replays && !is_profiling && device.description().can_replay;
}

Device& Queue::direct(Device& device) {
  spoil_tape();
  holds_back(device);
  submit();
  return device;
}

void Queue::hold(CommandKind kind, Address buffer, std::int64_t bytes, void* host) {
  spoil_tape();
  held_.buffers.push_back(buffer);
  held_.commands.push_back(
      {.kind = kind, .first_buffer = held_.buffers.size() - 1, .first_value = 0, .size = bytes, .host = host});
}

void Queue::launch(Device& device, const Executable& executable, const LaunchArguments& arguments) {
  // If the last device fails here, the task has changed nothing yet.
  const bool is_held = holds_back(device);
  ++profile.kernel_launches;
  constexpr std::size_t longest_tape = 1 << 16;
  if (tape_.commands.size() >= longest_tape || (!tape_.commands.empty() && tape_device_ != &device)) spoil_tape();
  tape_device_ = &device;
  if (is_taping_) tape_.add(executable, arguments);
  is_held ? held_.add(executable, arguments) : executable.launch(arguments);
}

void Queue::stake(Storage& storage, ByteRange range, Risk risk) {
  stakes_.push_back({&storage, range, risk});
  if (is_taping_) tape_stakes_.push_back(stakes_.back());
}

void Queue::begin() {
  ++executions_;
  is_taping_ = !is_profiling;
  tape_.clear();
  tape_stakes_.clear();
  tape_replay_ = nullptr;
}

void Queue::play_tape() {
  profile.kernel_launches = std::ssize(tape_.commands);
  const bool is_recorded = holds_back(*tape_device_);
  if (is_recorded && !tape_replay_) tape_replay_ = current_->record(tape_);
  stakes_.swap(tape_stakes_);
  ruining_on_failure([&] {
    is_recorded ? tape_replay_() : start(tape_);
    current_->is_joined() ? void(unawaited_ = current_) : current_->finish();
  });
  current_ = nullptr;
  stakes_.swap(tape_stakes_);
}

void Queue::forget_replays() {
  seen_.clear();
  begin();
}

void Queue::upload(Device& device, Address to, void* from, std::int64_t bytes, bool is_pinned) {
  profile.bytes_to_device += bytes;
  if (holds_back(device) && is_pinned) return hold(CommandKind::upload, to, bytes, from);
  timed(Profile::Event::Kind::to_device, device, bytes, [&] { direct(device).upload(to, from, bytes); });
}

void Queue::download(Device& device, void* to, Address from, std::int64_t bytes, bool is_pinned) {
  profile.bytes_to_host += bytes;
  if (holds_back(device) && is_pinned) return hold(CommandKind::download, from, bytes, to);
  timed(Profile::Event::Kind::to_host, device, bytes, [&] { direct(device).download(to, from, bytes); });
}

void Queue::upload(Lanes& lanes, Address to, const void* from, std::int64_t bytes) {
  profile.bytes_to_device += bytes;
  lanes.upload(to, from, bytes);
}

void Queue::download(Lanes& lanes, void* to, Address from, std::int64_t bytes) {
  profile.bytes_to_host += bytes;
  lanes.download(to, from, bytes);
}

void Queue::clear(Device& device, Address start, std::int64_t bytes) {
  holds_back(device) ? hold(CommandKind::clear, start, bytes, nullptr) : direct(device).clear(start, bytes);
}

void Queue::read(Device& device, void* to, Address from, std::int64_t bytes) {
  direct(device).download(to, from, bytes);
  finish();
}

void Queue::start(const CommandList& list) {
  for (const CommandList::Command& command : list.commands) {
    switch (command.kind) {
      case CommandKind::launch: command.executable->launch(list.arguments_of(command)); break;
      case CommandKind::upload: current_->upload(list.buffers[command.first_buffer], command.host, command.size); break;
      case CommandKind::download:
        current_->download(command.host, list.buffers[command.first_buffer], command.size);
        break;
      case CommandKind::clear: current_->clear(list.buffers[command.first_buffer], command.size); break;
    }
  }
}

Queue::Seen& Queue::make_room() {
  // A list that has not come back soon, as with a changing std::ref, gives its memory to the next.
  constexpr std::size_t most_remembered = 64, patience = 4;
  const auto is_stale = [&](const Seen& seen) { return !seen.replay && seen.execution + patience <= executions_; };
  auto spare = std::ranges::find_if(seen_, is_stale);
  if (spare == seen_.end())
    spare = seen_.size() < most_remembered ? seen_.emplace(seen_.end()) : std::prev(seen_.end());
  seen_.splice(seen_.begin(), seen_, spare);
  return seen_.front();
}

void Queue::submit() {
  if (held_.commands.empty()) return;
  ruining_on_failure([&] {
    const auto found = std::ranges::find_if(
        seen_, [&](const Seen& seen) { return seen.device == current_ && seen.commands == held_; });
    if (found != seen_.end()) {
      if (!found->replay) found->replay = current_->record(held_);
      found->replay();
      seen_.splice(seen_.begin(), seen_, found);
      return;
    }
    start(held_);
    Seen& seen = make_room();
    seen.replay = nullptr;
    seen.device = current_;
    seen.commands = held_;
    seen.execution = executions_;
  });
  held_.clear();
}

void Queue::finish() {
  submit();
  if (current_ != nullptr) ruining_on_failure([&] { current_->finish(); });
  current_ = nullptr;
  stakes_.clear();
}

void Queue::finish_quietly() noexcept try {
  finish();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what was at stake has been marked
}

void Queue::conclude() {
  if (current_ == nullptr || !current_->is_joined() || profile.bytes_to_device + profile.bytes_to_host > 0)
    return finish();
  submit();
  unawaited_ = std::exchange(current_, nullptr);
  stakes_.clear();
}

void Queue::time(Profile::Event::Kind kind, Device& device, std::int64_t bytes, const std::function<void()>& action) {
  const std::string name = task != nullptr ? *task : "";
  const Resource range = kind == Profile::Event::Kind::task ? device.mark(name) : nullptr;
  finish();
  const double begin = now();
  action();
  finish();
  profile.events.push_back({kind, name, device.description().id, begin, now() - begin, bytes});
}

}  // namespace gale::runtime
