// Operators and conversions of every arithmetic type, <bit> and std::complex.

#include "../support/compare.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace gale::test {
namespace {

constexpr std::int64_t samples = 301;
constexpr int slots = 32;  ///< The results that one iteration has room for.

template <class T, class... Values>
void store_row(Array<T>& out, std::int64_t row, Values... values) {
  static_assert(sizeof...(Values) <= slots);
  std::int64_t next = row * slots;
  ((out[next++] = static_cast<T>(values)), ...);  // NOLINT(bugprone-signed-char-misuse): bytes are numbers here
}

template <class T>
class Integers : public AgainstHost {
 protected:
  using Limits = std::numeric_limits<T>;
  static constexpr std::array<T, 6> edges{0, 1, 2, static_cast<T>(-1), Limits::min(), Limits::max()};

  /// Values of every magnitude. Strides of 1 and of edges.size() together give every pair of edge values.
  Array<T> operands(std::size_t stride) {
    return tabulated<T>(samples, [&](std::size_t i) {
      if (i < edges.size() * edges.size()) return edges[i / stride % edges.size()];
      return static_cast<T>(random_value(Limits::min(), Limits::max()) >> random_value(0, Limits::digits - 1));
    });
  }
};

using IntegerTypes = testing::Types<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                                    std::int64_t, std::uint64_t>;
TYPED_TEST_SUITE(Integers, IntegerTypes);

template <class T>
void integer_operators(const Array<T>& a, const Array<T>& b, Array<T>& out, Array<T>& bit_counts) {
  using Unsigned = std::make_unsigned_t<T>;
  using Wrapping = std::common_type_t<Unsigned, unsigned>;
  for (auto i : parallel(a.size())) {
    const T x = a[i], y = b[i];
    const auto u = static_cast<Unsigned>(x), v = static_cast<Unsigned>(y);
    const int shift = static_cast<int>(v % std::numeric_limits<Unsigned>::digits);
    const bool divisible = y != 0 && (x != std::numeric_limits<T>::min() || y != static_cast<T>(-1));
    store_row(out, i, Wrapping{u} + v, Wrapping{u} - v, Wrapping{u} * v, -Wrapping{u}, x & y, x | y, x ^ y, ~x, !x,
              divisible ? x / y : 0, divisible ? x % y : 0, x / 7, x % 7, x / 8, x % 8, x << shift, x >> shift,
              u >> shift, x >> 3, (x < y), x <= y, (x > y), x >= y, x == y, u < v, std::min(x, y), std::max(x, y),
              std::clamp<T>(x, 3, 100), x < y ? Wrapping{v} - u : Wrapping{u} - v, u < v ? 0 : u - v);
    store_row(bit_counts, i, std::popcount(u), std::countl_zero(u), std::countr_zero(u), std::countl_one(u),
              std::countr_one(u), std::rotl(u, shift), std::rotr(u, shift), std::rotl(u, 3), std::bit_width(u),
              std::has_single_bit(u), std::bit_floor(u), std::bit_ceil(static_cast<Unsigned>(u / 2)));
  }
}

TYPED_TEST(Integers, Operators) {
  const Array<TypeParam> out(samples * slots);
  this->expect_like_host(exactly, integer_operators<TypeParam>, this->operands(1), this->operands(this->edges.size()),
                         out, out);
}

template <class T>
void convert_integer(const Array<T>& in, const DoubleArray& fractions, LongArray& integers, DoubleArray& reals) {
  for (auto i : parallel(in.size())) {
    const T x = in[i];
    const double in_range = fractions[i] * static_cast<double>(std::numeric_limits<T>::max());
    store_row(integers, i, static_cast<bool>(x), static_cast<std::int8_t>(x), static_cast<std::uint8_t>(x),
              static_cast<std::int16_t>(x), static_cast<char16_t>(x), static_cast<std::int32_t>(x),
              static_cast<std::uint32_t>(x), x, static_cast<T>(in_range), static_cast<T>(static_cast<float>(in_range)));
    store_row(reals, i, static_cast<float>(x), x);
  }
}

TYPED_TEST(Integers, Conversions) {
  const auto fractions = this->random_array(samples, std::is_signed_v<TypeParam> ? -0.999 : 0.0, 0.999);
  this->expect_like_host(exactly, convert_integer<TypeParam>, this->operands(1), fractions, LongArray(samples * slots),
                         DoubleArray(samples * slots));
}

template <class T>
class FloatingPoint : public AgainstHost {};

using RealTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(FloatingPoint, RealTypes);

template <class T>
void real_operators(const Array<T>& a, const Array<T>& b, DoubleArray& out) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  for (auto i : parallel(a.size())) {
    const T x = a[i], y = b[i];
    store_row(out, i, x + y, x - y, x * y, x / y, x / 3, -x, (x < y), x <= y, (x > y), x >= y, x == y, x != y, !(x < y),
              !(x >= y), std::min(x, y), std::max(x, y), std::clamp<T>(x, -0.5, 0.25), static_cast<float>(x),
              static_cast<bool>(x), x * 0, std::bit_cast<Bits>(x) >> 20,
              std::bit_cast<T>(std::bit_cast<Bits>(x) & ~Bits{255}));
  }
}

TYPED_TEST(FloatingPoint, Operators) {
  using T = TypeParam;
  constexpr std::array<T, 6> edges{0, 1, infinity<T>, -infinity<T>, not_a_number<T>, std::numeric_limits<T>::min() / 4};
  auto a = this->template random_array<T>(samples), b = this->template random_array<T>(samples);
  for (std::size_t i = 0; i < edges.size() * edges.size(); ++i) {
    a[i] = edges[i % edges.size()];
    b[i] = edges[i / edges.size()];
  }
  this->expect_like_host(exactly, real_operators<T>, a, b, DoubleArray(samples * slots));
}

template <class T>
void complex_operators(const Array<std::complex<T>>& a, const Array<std::complex<T>>& b, Array<std::complex<T>>& out) {
  for (auto i : parallel(a.size())) {
    const std::complex<T> x = a[i], y = b[i] + T{2};
    std::complex<T> updated = x;
    updated *= y;
    updated -= T{1};
    store_row(out, i, x + y, x - y, x * y, x / y, -x, x * y.real(), x / y.real(), updated, std::conj(x), std::norm(x),
              std::abs(x), std::arg(x), std::polar(y.real(), x.imag()), x == y ? x : y);
  }
}

TYPED_TEST(FloatingPoint, Complex) {
  using Complex = std::complex<TypeParam>;
  this->expect_like_host({.tolerance = 32 * std::numeric_limits<TypeParam>::epsilon()}, complex_operators<TypeParam>,
                         this->template random_array<Complex>(samples), this->template random_array<Complex>(samples),
                         Array<Complex>(samples * slots));
}

}  // namespace
}  // namespace gale::test
