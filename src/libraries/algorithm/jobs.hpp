#pragma once

#include <gale/provider.hpp>

#include <cstdint>
#include <variant>

// What is asked of a device, once the arguments are checked and reduced to a few types. No job is empty, and each of
// its inputs is apart from its output, or the same array.

namespace gale::algorithm {

using Bits32 = std::uint32_t;
using Bits64 = std::uint64_t;

template <class T>
struct Scan {
  Array<T> in, out;
  bool is_inclusive;
};

enum class Keys : std::uint8_t { unsigned_integers, signed_integers, reals };

/// Maps the bits of keys to unsigned integers that rise in the order wanted. As in CUB, the two zeros are equal.
template <class Bits>
class Ranking {
 public:
  Ranking(Keys keys, bool descends)
      : negative_zero_(keys == Keys::reals ? sign : 0),
        magnitude_(keys == Keys::reals ? ~sign : 0),
        flipped_((keys == Keys::unsigned_integers ? 0 : sign) ^ (descends ? ~Bits{0} : 0)) {}

  Bits operator()(Bits key) const {
    if (key == negative_zero_) key = 0;
    return key ^ ((0 - (key >> (width - 1))) & magnitude_) ^ flipped_;
  }

  static constexpr int width = 8 * sizeof(Bits);
  static constexpr Bits sign = Bits{1} << (width - 1);

 private:
  Bits negative_zero_, magnitude_, flipped_;
};

template <class Bits, class Value>
struct Sort {
  Array<Bits> keys, sorted_keys;
  Array<Value> values, sorted_values;  ///< Empty where there are only keys.
  Keys kind;
  bool descends, keys_in_place, values_in_place;
};

/// Never in place.
template <class Bits, class Flag>
struct Compaction {
  Array<Bits> in;
  Array<Flag> flags;
  Array<Bits> out;
  IntArray count;
};

using Job =
    std::variant<Scan<Bits32>, Scan<Bits64>, Scan<float>, Scan<double>, Sort<Bits32, Bits32>, Sort<Bits32, Bits64>,
                 Sort<Bits64, Bits32>, Sort<Bits64, Bits64>, Compaction<Bits32, std::uint8_t>,
                 Compaction<Bits32, Bits32>, Compaction<Bits64, std::uint8_t>, Compaction<Bits64, Bits32>>;

/// Lists the steps of a job. Each vendor's module exports one, as gale_add_job.
using Engine = void(const Job& job, provider::Builder& builder);

void add_as_kernels(const Job& job, provider::Builder& builder);

}  // namespace gale::algorithm
