#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>

namespace gale::ir {

/// Integers have no sign: operations do.
enum class Scalar : std::uint8_t { boolean, i8, i16, i32, i64, f32, f64 };

inline constexpr std::array<std::string_view, 7> scalar_names = {"bool", "i8", "i16", "i32", "i64", "f32", "f64"};

struct Type {
  Scalar scalar = Scalar::boolean;
  int lanes = 1;

  constexpr bool is_bool() const { return scalar == Scalar::boolean; }
  constexpr bool is_float() const { return scalar == Scalar::f32 || scalar == Scalar::f64; }
  constexpr bool is_vector() const { return lanes > 1; }
  constexpr Type element() const { return {scalar}; }
  constexpr Type with_lanes(int count) const { return {scalar, count}; }
  /// Of one lane.
  constexpr int bits() const { return std::array{1, 8, 16, 32, 64, 32, 64}[static_cast<std::size_t>(scalar)]; }
  constexpr int bytes() const { return (bits() + 7) / 8; }
  constexpr bool operator==(const Type&) const = default;
};

inline constexpr Type boolean{Scalar::boolean}, i8{Scalar::i8}, i16{Scalar::i16}, i32{Scalar::i32}, i64{Scalar::i64},
    f32{Scalar::f32}, f64{Scalar::f64};

/// The narrowest integer type with at least this many bits, up to 64.
constexpr Type integer_type(int bits) {
  return bits <= 1 ? boolean : bits <= 8 ? i8 : bits <= 16 ? i16 : bits <= 32 ? i32 : i64;
}

/// A scalar value: integers are sign-extended, booleans are 0 or 1, and floats are their bits, sign-extended.
using Bits = std::int64_t;

constexpr Bits wrap(std::uint64_t value, Type type) {
  if (type.is_bool()) return static_cast<Bits>(value & 1);
  const int spare = 64 - type.bits();
  return static_cast<Bits>(value << spare) >> spare;
}

constexpr std::uint64_t as_unsigned(Bits value, Type type) {
  return static_cast<std::uint64_t>(value) & (~std::uint64_t{0} >> (64 - type.bits()));
}

/// Inclusive bounds on the signed value of an integer.
struct Range {
  std::int64_t low, high;

  constexpr bool within(Range other) const { return other.low <= low && high <= other.high; }
  constexpr bool operator==(const Range&) const = default;
};

constexpr Range full_range(Type type) {
  if (type.is_bool()) return {0, 1};
  const std::int64_t high = std::numeric_limits<std::int64_t>::max() >> (64 - type.bits());
  return {-high - 1, high};
}

}  // namespace gale::ir
