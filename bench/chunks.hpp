#pragma once

#include <algorithm>
#include <cstdint>
#include <thread>
#include <vector>

namespace bench {

/// Calls `body(first, end)` on all cores for parts of [0, count). No thread is left behind to disturb a timing.
template <class Body>
void for_each_chunk(std::int64_t count, const Body& body) {
  constexpr std::int64_t smallest_chunk = 1 << 18;
  const std::int64_t cores = std::max(1u, std::thread::hardware_concurrency());
  const std::int64_t chunks = std::clamp(count / smallest_chunk, std::int64_t{1}, cores);
  std::vector<std::jthread> threads;
  for (std::int64_t chunk = 1; chunk < chunks; ++chunk)
    threads.emplace_back(body, count * chunk / chunks, count * (chunk + 1) / chunks);
  body(std::int64_t{0}, count / chunks);
}

}  // namespace bench
