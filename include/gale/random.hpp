#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <utility>

namespace gale {

namespace detail {

constexpr std::uint32_t low_word(std::uint64_t value) noexcept { return static_cast<std::uint32_t>(value); }
constexpr std::uint32_t high_word(std::uint64_t value) noexcept { return static_cast<std::uint32_t>(value >> 32); }

/// Four words of Philox4x32-10 (Salmon et al., SC 2011): a counter before encrypt(), random bits after it.
struct PhiloxBlock {
  std::uint32_t first = 0, second = 0, third = 0, fourth = 0;

  constexpr void encrypt(std::uint64_t key) noexcept {
    mix_rounds(key, std::make_integer_sequence<std::uint32_t, 10>{});
  }

  /// Moves the words along rather than indexing them, so that they stay in registers.
  constexpr std::uint32_t pop() noexcept {
    const std::uint32_t word = first;
    first = second;
    second = third;
    third = fourth;
    return word;
  }

 private:
  template <std::uint32_t... Round>
  constexpr void mix_rounds(std::uint64_t key, std::integer_sequence<std::uint32_t, Round...>) noexcept {
    (mix(low_word(key) + Round * 0x9e37'79b9U, high_word(key) + Round * 0xbb67'ae85U), ...);
  }

  constexpr void mix(std::uint32_t low_key, std::uint32_t high_key) noexcept {
    const std::uint64_t first_product = std::uint64_t{first} * 0xd251'1f53U;
    const std::uint64_t third_product = std::uint64_t{third} * 0xcd9e'8d57U;
    first = high_word(third_product) ^ second ^ low_key;
    second = low_word(third_product);
    third = high_word(first_product) ^ fourth ^ high_key;
    fourth = low_word(first_product);
  }
};

template <class T>
concept FloatOrDouble = std::same_as<T, float> || std::same_as<T, double>;

}  // namespace detail

/// The Philox4x32-10 generator. Its numbers depend only on the seed, the stream and the position, so they are the same
/// on the host and on every device, whatever the schedule. Making one costs nothing: give each iteration its own.
///
///     for (int i : parallel(n)) {
///       Philox random(seed, i);
///       noise[i] = random.normal();
///     }
///
/// One thread at a time may use a generator.
class Philox {
 public:
  /// A stream is 2^64 blocks of four 32-bit words; the generator starts at `first_block`.
  template <std::integral Seed, std::integral Stream = int, std::integral Block = int>
  constexpr explicit Philox(Seed seed, Stream stream = 0, Block first_block = 0) noexcept
      : seed_(static_cast<std::uint64_t>(seed)),
        stream_(static_cast<std::uint64_t>(stream)),
        next_block_(static_cast<std::uint64_t>(first_block)) {}

  constexpr std::uint32_t next_u32() noexcept {
    if (words_left_ == 0) refill();
    --words_left_;
    return block_.pop();
  }

  /// Two words, the low one first.
  constexpr std::uint64_t next_u64() noexcept {
    const std::uint64_t low = next_u32();
    return low | (std::uint64_t{next_u32()} << 32);
  }

  /// In [0, 1), with 24 random bits for a float and 53 for a double. No step rounds, so all devices agree exactly.
  template <detail::FloatOrDouble T = float>
  constexpr T uniform() noexcept {
    if constexpr (std::same_as<T, float>)
      return static_cast<float>(next_u32() >> 8) * 0x1p-24F;
    else
      return static_cast<double>(next_u64() >> 11) * 0x1p-53;
  }

  /// Mean 0 and variance 1, from two uniform numbers (Box-Muller). Devices agree up to the rounding of log and cos.
  template <detail::FloatOrDouble T = float>
  T normal() noexcept {
    constexpr auto two_pi = static_cast<T>(6.283185307179586);
    const T radius = std::sqrt(-2 * std::log(1 - uniform<T>()));
    return radius * std::cos(two_pi * uniform<T>());
  }

  // What std::shuffle and the distributions of <random> need, on the host.
  using result_type = std::uint32_t;
  static constexpr result_type min() noexcept { return 0; }
  static constexpr result_type max() noexcept { return std::numeric_limits<result_type>::max(); }
  constexpr result_type operator()() noexcept { return next_u32(); }

 private:
  constexpr void refill() noexcept {
    block_.first = detail::low_word(next_block_);
    block_.second = detail::high_word(next_block_);
    block_.third = detail::low_word(stream_);
    block_.fourth = detail::high_word(stream_);
    block_.encrypt(seed_);
    ++next_block_;
    words_left_ = 4;
  }

  std::uint64_t seed_, stream_, next_block_;
  detail::PhiloxBlock block_;
  int words_left_ = 0;
};

}  // namespace gale
