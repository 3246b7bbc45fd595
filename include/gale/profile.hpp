#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gale {

/// What one execution did.
struct Profile {
  struct Event {
    enum class Kind : std::uint8_t { compile, task, to_device, to_host };

    Kind kind;
    std::string name;    ///< "graph.task". For a transfer, the task that needed it, if one did.
    std::string device;  ///< Its id.
    double start;        ///< In seconds since Gale was loaded.
    double seconds;
    std::int64_t bytes;  ///< Of a transfer.
  };

  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  std::int64_t kernel_launches = 0;
  std::int64_t compilations = 0;  ///< Cache hits are not counted.
  std::vector<Event> events;      ///< Only with the profiler on.

  /// The events and counters, for a console.
  std::string table() const;
  /// The events as JSON that Perfetto and chrome://tracing open.
  std::string chrome_trace() const;
};

}  // namespace gale
