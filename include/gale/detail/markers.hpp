#pragma once

#include <atomic>
#include <cstdint>

// Markers are ordinary inline functions: their bodies are what the host runs. The plugin knows them by name and gives
// them their meaning on a device instead (src/frontend/markers.hpp).

namespace gale::detail {

/// The ways the host touches elements. A reference outlives the call that returned it; a value does not.
enum Touch : std::uint8_t { read_value = 1, write_value = 2, read_reference = 4, write_reference = 8 };

/// The part of an array's storage that inline code looks at.
struct Gate {
  std::atomic<std::uint8_t> open_to{0};  ///< The touches that need no work first.
  std::atomic<std::int64_t> handles{1};
  std::int64_t element_bytes = 1;
};

/// What an Array<T> holds. Kernels and the runtime rely on this layout.
struct Handle {
  void* data;
  std::int64_t size;
  Gate* gate;
};

/// The storage of default-constructed arrays.
extern Gate no_storage;

/// With an `element`, only that is about to be read.
[[gnu::cold]] void open_gate(Gate& gate, Touch touch, const void* element);
void destroy_storage(Gate& gate) noexcept;
void count_view(Gate& gate, int change, bool writable);
[[noreturn]] void throw_error(const char* message);

extern "C" {

inline bool gale_marker_parallel(std::int64_t iteration, std::int64_t count) noexcept { return iteration < count; }

inline void* gale_marker_elements(void* data, Gate* gate, Touch touch, const void* element) {
  if ((gate->open_to.load(std::memory_order_acquire) & touch) == 0) [[unlikely]]
    open_gate(*gate, touch, element);
  return data;
}

/// Shows that a kernel depends on this array even if it reads only the size, which rebind() must then replace.
inline std::int64_t gale_marker_size(std::int64_t size, void* /*data*/) noexcept { return size; }

inline void gale_marker_retain(Gate* gate) noexcept { gate->handles.fetch_add(1, std::memory_order_relaxed); }

inline void gale_marker_release(Gate* gate) noexcept {
  if (gate->handles.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy_storage(*gate);
}

inline void gale_marker_view(Gate* gate, int change, bool writable) { count_view(*gate, change, writable); }

/// `message` must be a string literal.
[[noreturn]] inline void gale_marker_fail(const char* message) { throw_error(message); }

}  // extern "C"

}  // namespace gale::detail
