#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace gale::test {

/// The same draws for one seed with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }

  /// Both bounds are included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    const std::uint64_t count = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low) + 1;
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(low) + (count == 0 ? bits() : bits() % count));
  }

  std::int64_t below(std::int64_t count) { return between(0, count - 1); }
  bool one_in(std::int64_t count) { return below(count) == 0; }

  template <class Choices>
  auto pick(const Choices& choices) {
    return choices[below(std::ssize(choices))];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace gale::test
