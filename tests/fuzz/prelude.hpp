#pragma once

// Everything that generated kernels use. The functions are the guarded forms of operations that C++ leaves undefined
// for some operands.

#include <gale/array.hpp>
#include <gale/parallel.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "case.hpp"

namespace gale::fuzz {

using std::int16_t, std::int64_t, std::int8_t, std::size_t, std::uint16_t, std::uint64_t, std::uint8_t;

/// A number from 0 to count - 1.
inline int wrap(int value, int count) {
  return static_cast<int>(static_cast<unsigned>(value) % static_cast<unsigned>(count));
}

template <class Integer, class Float>
Integer truncated(Float value) {
  constexpr auto low = static_cast<Float>(std::numeric_limits<Integer>::min());
  constexpr auto high = static_cast<Float>(std::numeric_limits<Integer>::max());
  return value >= low && value < high ? static_cast<Integer>(value) : Integer{1};
}

/// Floats are guarded too, so that no result tells the two zeros apart.
template <class T>
bool can_divide(T dividend, T divisor) {
  if constexpr (std::is_integral_v<T> && std::is_signed_v<T>)
    if (dividend == std::numeric_limits<T>::min() && divisor == -1) return false;
  return divisor != 0;
}

template <class T>
T quotient(T dividend, T divisor) {
  return can_divide(dividend, divisor) ? static_cast<T>(dividend / divisor) : dividend;
}

template <class T>
T modulo(T dividend, T divisor) {
  if (!can_divide(dividend, divisor)) return dividend;
  return static_cast<T>(dividend % divisor);
}

}  // namespace gale::fuzz
