#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

namespace gale::fuzz {

/// SplitMix64. The standard distributions differ between libraries, and a seed must mean the same everywhere. For the
/// same reason, never draw in two arguments of one call or two operands of one operator: their order is unspecified.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  /// Both ends are included.
  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }
  std::size_t below(std::size_t count) { return bits() % count; }
  bool percent(int chance) { return between(0, 99) < chance; }

  template <class Range>
  auto pick(const Range& choices) {
    return *(std::begin(choices) + below(std::size(choices)));
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  template <class T>
  std::vector<T> shuffled(std::vector<T> items) {
    for (std::size_t count = items.size(); count > 1; --count) std::swap(items[count - 1], items[below(count)]);
    return items;
  }

 private:
  std::uint64_t state_;
};

}  // namespace gale::fuzz
