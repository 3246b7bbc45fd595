#include "runtime/profile.hpp"

#include "ir/support.hpp"

#include <unistd.h>
#include <nlohmann/json.hpp>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <mutex>

namespace gale {
namespace {

constexpr std::string_view trace_start = "{\"traceEvents\": [", trace_end = "\n]}\n";

std::string_view name_of(Profile::Event::Kind kind) {
  return std::array{"compile", "task", "to_device", "to_host"}[static_cast<std::size_t>(kind)];
}

std::string as_json(const Profile::Event& event, bool is_first) {
  const nlohmann::json object = {{"name", event.name.empty() ? name_of(event.kind) : event.name},
                                 {"cat", name_of(event.kind)},
                                 {"ph", "X"},
                                 {"ts", event.start * 1e6},
                                 {"dur", event.seconds * 1e6},
                                 {"pid", getpid()},
                                 {"tid", gettid()},
                                 {"args", {{"device", event.device}, {"bytes", event.bytes}}}};
  return (is_first ? "\n" : ",\n") + object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

struct Trace {
  std::mutex mutex;
  std::ofstream file;
  bool is_empty = true;
};

Trace& trace() {
  static auto& instance = *new Trace;  // Static destructors may still execute plans.
  return instance;
}

}  // namespace

std::string Profile::table() const {
  std::string text = fmt::format("{:<10} {:<10} {:>12} {:>14}  {}\n", "event", "device", "ms", "bytes", "task");
  for (const Event& event : events) {
    std::string name = event.name;
    std::ranges::replace_if(name, [](unsigned char c) { return c < ' '; }, ' ');
    text += fmt::format("{:<10} {:<10} {:>12.3f} {:>14}  {}\n", name_of(event.kind), event.device, event.seconds * 1e3,
                        event.bytes > 0 ? std::to_string(event.bytes) : "", name);
  }
  return text + fmt::format("{} launches, {} compilations, {} bytes to devices, {} bytes to the host\n",
                            kernel_launches, compilations, bytes_to_device, bytes_to_host);
}

std::string Profile::chrome_trace() const {
  std::string text(trace_start);
  for (const Event& event : events) text += as_json(event, &event == events.data());
  return text.append(trace_end);
}

void runtime::open_trace(const std::string& path) {
  const std::scoped_lock held(trace().mutex);
  if (trace().file.is_open()) return;
  trace().file.open(path);
  if (!trace().file) fail("GALE_PROFILE names '{}', which cannot be written: {}", path, std::strerror(errno));
  trace().file << trace_start << trace_end << std::flush;
}

void runtime::add_to_trace(const Profile& profile) {
  // Each addition writes over the closing brackets, so the file is whole however the process ends.
  const std::scoped_lock held(trace().mutex);
  trace().file.seekp(-static_cast<std::streamoff>(trace_end.size()), std::ios::end);
  for (const Profile::Event& event : profile.events)
    trace().file << as_json(event, std::exchange(trace().is_empty, false));
  trace().file << trace_end << std::flush;
}

}  // namespace gale
