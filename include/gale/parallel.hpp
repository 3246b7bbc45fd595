#pragma once

#include <gale/detail/markers.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace gale {

/// The range of a parallel loop; see parallel().
template <std::integral Index>
class ParallelRange {
 public:
  struct Sentinel {};

  // Larger than 16 bytes, so that the calling convention does not pack the bounds into one register.
  struct Iterator {
    std::int64_t iteration, count, first, step;

    Index operator*() const noexcept { return static_cast<Index>(first + iteration * step); }
    void operator++() noexcept { ++iteration; }
    bool operator!=(Sentinel) const noexcept { return detail::gale_marker_parallel(iteration, count); }
  };

  ParallelRange(std::int64_t first, std::int64_t end, std::int64_t step) : first_(first), step_(step) {
    if (step == 0) detail::gale_marker_fail("the step of a parallel loop is zero");
    const std::int64_t distance = step > 0 ? end - first : first - end;
    const std::int64_t stride = step > 0 ? step : -step;
    const std::int64_t count = (distance + (stride - 1)) / stride;
    count_ = count > 0 ? count : 0;
  }

  Iterator begin() const noexcept { return {0, count_, first_, step_}; }
  Sentinel end() const noexcept { return {}; }

 private:
  std::int64_t count_, first_, step_;
};

namespace detail {

/// The usual arithmetic type of the bounds, except that a mix of signed and unsigned keeps negative values.
template <std::integral... Bounds>
using ParallelIndex =
    std::conditional_t<(std::is_signed_v<Bounds> || ...) && std::is_unsigned_v<std::common_type_t<int, Bounds...>>,
                       std::int64_t, std::common_type_t<int, Bounds...>>;

}  // namespace detail

/// `for (int i : parallel(begin, end, step))` promises that the iterations are independent, apart from accumulation.
/// On the host it is an ordinary loop. The step may be negative, and the range may be empty.
template <std::integral Begin, std::integral End, std::integral Step = int>
ParallelRange<detail::ParallelIndex<Begin, End>> parallel(Begin begin, End end, Step step = 1) {
  return {static_cast<std::int64_t>(begin), static_cast<std::int64_t>(end), static_cast<std::int64_t>(step)};
}

template <std::integral End>
auto parallel(End end) {
  return parallel(End{0}, end);
}

}  // namespace gale
