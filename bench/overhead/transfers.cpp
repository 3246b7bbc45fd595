#include "check.hpp"
#include "overhead/measurements.hpp"
#include "timing.hpp"

#include <fmt/core.h>
#include <gale/gale.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace bench {
namespace {

using gale::IntArray;
using gale::Transfer;

constexpr std::size_t mebibyte = 1 << 20, bytes = 256 * mebibyte;
constexpr int size = bytes / sizeof(int);

// The kernels touch only the first element, the last and two between, so that the time is that of the copy.
constexpr std::int64_t sample_count = 4, stride = (size - 1) / (sample_count - 1);

void add_samples(const IntArray& large, IntArray& sums) {
  for (auto i : gale::parallel(sample_count)) sums[i] += large[i * stride] % 1000;
}

void increment_samples(IntArray& large) {
  for (auto i : gale::parallel(sample_count)) ++large[i * stride];
}

IntArray counting_array() {
  IntArray array = IntArray::uninitialized(size);
  const auto elements = array.span();
  std::iota(elements.begin(), elements.end(), 0);
  return array;
}

struct Copies {
  std::function<void()> up, down;
};

/// Empty functions where there is no pinned memory.
Copies pinned_copies(Platform* platform) {
  const std::shared_ptr<void> host = platform != nullptr ? platform->allocate_pinned(bytes) : nullptr;
  if (!host) return {};
  const Memory memory = platform->allocate(bytes);
  Copies copies{.up = [=] { platform->upload(memory, host.get(), bytes); },
                .down = [=] { platform->download(host.get(), memory, bytes); }};

  const IntArray expected = counting_array();
  std::memcpy(host.get(), expected.data(), bytes);
  copies.up();
  std::memset(host.get(), 0, bytes);
  copies.down();
  if (std::memcmp(host.get(), expected.data(), bytes) != 0) throw std::runtime_error("the pinned copies lost data");
  return copies;
}

/// `execute` returns the bytes that it moved.
void time_direction(const char* direction, const std::function<std::int64_t()>& execute,
                    const std::function<void()>& rival) {
  std::int64_t moved = 0;
  for (int count = 0; count < warm_up_executions; ++count) moved = execute();
  if (moved == 0) return fmt::print("  {:4}: Gale moves nothing\n", direction);

  std::vector<std::function<void()>> runs{[&] { moved = execute(); }};
  if (rival) runs.push_back(rival);
  const std::vector<double> ms = interleaved_milliseconds(runs);
  const double rate = 1e-6 * static_cast<double>(moved) / ms[0];
  fmt::print("  {:4}: Gale {:6.2f} GB/s ({} MiB moved)", direction, rate, moved / mebibyte);
  if (rival) {
    const double rival_rate = 1e-6 * bytes / ms[1];
    fmt::print("; pinned copy {:.2f} GB/s (Gale reaches {:.1f}%)", rival_rate, 100 * rate / rival_rate);
  }
  fmt::print("\n");
}

void measure_up(const gale::Device& device, const std::function<void()>& rival) {
  IntArray large = counting_array(), sums(sample_count), expected(sample_count);
  gale::TaskGraph graph("up");
  graph.transfer_to_device(Transfer::every_execution, large).task("add_samples", add_samples, large, sums);
  gale::ExecutionPlan plan(graph.snapshot());
  plan.with_device(device);
  const auto execute = [&] {
    increment_samples(large);
    add_samples(large, expected);
    return plan.execute().profile().bytes_to_device;
  };
  time_direction("up", execute, rival);
  check_results("Gale", {sums}, "the host", {expected}, {});
}

void measure_down(const gale::Device& device, const std::function<void()>& rival) {
  IntArray large = counting_array(), expected = counting_array();
  gale::TaskGraph graph("down");
  graph.task("increment_samples", increment_samples, large).transfer_to_host(Transfer::every_execution, large);
  gale::ExecutionPlan plan(graph.snapshot());
  plan.with_device(device);
  const auto execute = [&] {
    increment_samples(expected);
    return plan.execute().profile().bytes_to_host;
  };
  time_direction("down", execute, rival);
  check_results("Gale", {large}, "the host", {expected}, {});
}

}  // namespace

void measure_transfers(const gale::Device& device, Platform* platform) {
  fmt::print("An array of {} MiB, declared every_execution\n", bytes / mebibyte);
  const Copies rivals = pinned_copies(platform);
  measure_up(device, rivals.up);
  measure_down(device, rivals.down);
}

}  // namespace bench
