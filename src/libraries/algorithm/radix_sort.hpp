#pragma once

#include "jobs.hpp"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace gale::algorithm {

/// A stable sort for the CPU. It splits the keys by their highest byte until a part fits the cache, and sorts that part
/// from its lowest byte up. Elements go back and forth between the output and a spare array.
template <class Bits, class Value, bool has_values>
class RadixSort {
 public:
  struct Arrays {
    Bits* keys;
    Value* values;

    Arrays from(std::int64_t first) const { return {keys + first, has_values ? values + first : nullptr}; }
  };

  explicit RadixSort(Ranking<Bits> rank) : rank_(rank) {}

  /// `in` may be `out` or `spare`, and is otherwise only read. The keys differ only in their lowest `bytes` bytes.
  void operator()(Arrays in, Arrays out, Arrays spare, std::int64_t n, int bytes = sizeof(Bits)) const {
    if (bytes == 0) return copy(in, out, n);
    if (n <= few) return sort_few(in, out, n);
    if (n <= cached && bytes <= 4) return sort_upwards(in, out, spare, n, bytes);
    split(in, out, spare, n, bytes);
  }

 private:
  static constexpr int radix = 256, most_chunks = 16;
  static constexpr std::int64_t few = 40, cached = 1 << 16, worth_sharing = 1 << 15;

  using Counts = std::array<Bits32, radix>;

  static Bits32 digit_of(Bits rank, int byte) { return static_cast<Bits32>(rank >> (8 * byte)) % radix; }

  static void copy(Arrays in, Arrays out, std::int64_t n) {
    if (in.keys != out.keys) std::copy_n(in.keys, n, out.keys);
    if (has_values && in.values != out.values) std::copy_n(in.values, n, out.values);
  }

  /// The one of the two that shares nothing with `in`.
  static Arrays other_than(Arrays in, Arrays out, Arrays spare) { return in.keys == spare.keys ? out : spare; }

  /// Counts the smaller keys for each, which unlike an insertion sort has no branch to mispredict.
  void sort_few(Arrays in, Arrays out, std::int64_t n) const {
    std::array<Bits, few> keys, ranks;
    std::array<Value, few> values;
    std::copy_n(in.keys, n, keys.begin());
    if constexpr (has_values) std::copy_n(in.values, n, values.begin());
    std::transform(in.keys, in.keys + n, ranks.begin(), rank_);
    for (std::int64_t i = 0; i < n; ++i) {
      Bits32 place = 0;
      for (std::int64_t j = 0; j < i; ++j) place += ranks[j] <= ranks[i];
      for (std::int64_t j = i + 1; j < n; ++j) place += ranks[j] < ranks[i];
      out.keys[place] = keys[i];
      if constexpr (has_values) out.values[place] = values[i];
    }
  }

  void distribute(Arrays in, Arrays out, std::int64_t n, int byte, Counts places) const {
    const Ranking<Bits> rank = rank_;  // A copy, which the stores cannot change.
    for (std::int64_t i = 0; i < n; ++i) {
      const Bits key = in.keys[i];
      const Bits32 place = places[digit_of(rank(key), byte)]++;
      out.keys[place] = key;
      if constexpr (has_values) out.values[place] = in.values[i];
    }
  }

  void sort_upwards(Arrays in, Arrays out, Arrays spare, std::int64_t n, int bytes) const {
    std::array<Counts, 4> counts{};
    for (std::int64_t i = 0; i < n; ++i) {
      const Bits rank = rank_(in.keys[i]);
      for (int byte = 0; byte < bytes; ++byte) ++counts[byte][digit_of(rank, byte)];
    }
    for (int byte = 0; byte < bytes; ++byte) {
      Counts& places = counts[byte];
      if (places[digit_of(rank_(in.keys[0]), byte)] == n) continue;
      std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
      const Arrays next = other_than(in, out, spare);
      distribute(std::exchange(in, next), next, n, byte, places);
    }
    copy(in, out, n);
  }

  void split(Arrays in, Arrays out, Arrays spare, std::int64_t n, int bytes) const {
    const int byte = bytes - 1, chunks = static_cast<int>(std::clamp<std::int64_t>(n / worth_sharing, 1, most_chunks));
    const auto for_each = [&](int count, auto action) {
      if (chunks > 1) return tbb::parallel_for(0, count, action);
      for (int i = 0; i < count; ++i) action(i);
    };
    const auto start_of = [&](int chunk) { return n * chunk / chunks; };

    std::array<Counts, most_chunks> places;
    for_each(chunks, [&](int chunk) {
      Counts counts{};
      for (const Bits key : std::span(in.keys + start_of(chunk), in.keys + start_of(chunk + 1)))
        ++counts[digit_of(rank_(key), byte)];
      places[chunk] = counts;
    });
    std::array<Bits32, radix + 1> starts{};
    for (int digit = 0; digit < radix; ++digit) {
      Bits32& end = starts[digit + 1] = starts[digit];
      for (int chunk = 0; chunk < chunks; ++chunk) end += std::exchange(places[chunk][digit], end);
      if (end - starts[digit] == n) return (*this)(in, out, spare, n, byte);
    }

    const Arrays parts = other_than(in, out, spare);
    for_each(chunks, [&](int chunk) {
      distribute(in.from(start_of(chunk)), parts, start_of(chunk + 1) - start_of(chunk), byte, places[chunk]);
    });
    for_each(radix, [&](int digit) {
      const Bits32 first = starts[digit], length = starts[digit + 1] - first;
      if (length > 0) (*this)(parts.from(first), out.from(first), spare.from(first), length, byte);
    });
  }

  Ranking<Bits> rank_;
};

}  // namespace gale::algorithm
