#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <ctime>
#include <thread>
#include <vector>

namespace bench {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

double milliseconds(const std::function<void()>& run) {
  const auto start = Clock::now();
  run();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double median_milliseconds(const std::function<void()>& run) {
  constexpr std::size_t fewest_runs = 3, most_runs = 5000;
  wait_for_idle_threads();
  const auto deadline = Clock::now() + 150ms;
  std::vector<double> times;
  times.reserve(most_runs);
  while (times.size() < fewest_runs || (times.size() < most_runs && Clock::now() < deadline))
    times.push_back(milliseconds(run));
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void wait_for_idle_threads() {
  constexpr auto window = 25ms;  // Longer than the tick of a coarse processor-time clock.
  const auto deadline = Clock::now() + 500ms;
  while (Clock::now() < deadline) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(window);
    const std::chrono::duration<double> busy(static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
    if (busy < window / 10) return;
  }
}

}  // namespace bench
