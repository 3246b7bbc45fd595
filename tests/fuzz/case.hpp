#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

// What the generator tells the runner about each kernel.

namespace gale::fuzz {

enum class Type : std::uint8_t { boolean, int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32, float64 };

/// With element types A, B and C, a kernel's parameters are
///
///     const Array<A>& a, const Array<B>& b, const Array<C>& c, Array<A>& x, Array<B>& y, Array<C>& z,
///     int n, int m, int k, int p
///
/// There are few signatures so that the runner, not each generated file, instantiates task().
using Signature = std::array<Type, 3>;

inline constexpr auto signatures = std::to_array<Signature>({
    {Type::float32, Type::float32, Type::float32},
    {Type::float32, Type::float32, Type::int32},
    {Type::float64, Type::float64, Type::int64},
    {Type::int32, Type::int32, Type::int32},
    {Type::int8, Type::int8, Type::int32},
    {Type::uint8, Type::uint32, Type::float32},
    {Type::int16, Type::uint16, Type::uint64},
    {Type::boolean, Type::int32, Type::float64},
    {Type::int64, Type::uint64, Type::uint32},
    {Type::uint16, Type::uint8, Type::boolean},
    {Type::float32, Type::float64, Type::int16},
});

inline constexpr std::size_t input_count = 3;
inline constexpr std::size_t array_count = 2 * input_count;
inline constexpr std::array<const char*, array_count> array_names = {"a", "b", "c", "x", "y", "z"};

/// The greatest magnitude in an array of small integers.
inline constexpr int small_magnitude = 8;

/// One array argument: a slice of a storage. Arguments that name the same storage may alias.
struct View {
  std::uint8_t storage;  ///< The first argument that lies in it.
  bool small;            ///< It starts with small integers, rather than any values of its type.
  std::int32_t offset;
  std::int32_t size;
};

struct Case {
  std::uint64_t seed;
  void (*kernel)();
  std::uint8_t signature;
  bool strict;                 ///< It needs Math::strict. Otherwise its floating-point arithmetic is exact.
  bool either_zero;            ///< It takes a floating-point minimum or maximum, which may return either zero.
  std::array<int, 4> scalars;  ///< n, m, k and p.
  std::array<View, array_count> views;
};

/// Each generated file hands its cases to the runner through one global of this type.
struct Registration {
  explicit Registration(std::span<const Case> cases);
};

}  // namespace gale::fuzz
