#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <ctime>
#include <thread>
#include <utility>
#include <vector>

namespace bench {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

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
  return median(std::move(times));
}

std::vector<double> interleaved_milliseconds(const std::vector<std::function<void()>>& runs) {
  constexpr int turns = 25, longest_burst = 200;
  wait_for_idle_threads();
  std::vector<std::vector<double>> times(runs.size());
  for (int turn = 0; turn < turns; ++turn) {
    for (std::size_t index = 0; index < runs.size(); ++index) {
      const auto deadline = Clock::now() + 4ms;
      for (int count = 0; count == 0 || (count < longest_burst && Clock::now() < deadline); ++count)
        times[index].push_back(milliseconds(runs[index]));
    }
  }
  std::vector<double> medians(runs.size());
  std::ranges::transform(times, medians.begin(), median);
  return medians;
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
