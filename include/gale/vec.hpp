#pragma once

#include <gale/half.hpp>
#include <gale/math.hpp>

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

// Operations expand over constant indices and never loop, so that no component is indexed at run time.
// Compound assignments update components in place, so `sum += v` is one ordinary accumulation for each of them.

namespace gale {

template <class T, int N>
class Vec;

namespace detail {

template <class T, int N>
struct Components {
  T components[N];  // NOLINT(modernize-avoid-c-arrays): std::array would put a call around every access
};

template <class T>
struct Components<T, 2> {
  T x, y;
};

template <class T>
struct Components<T, 3> {
  T x, y, z;
};

template <class T>
struct Components<T, 4> {
  T x, y, z, w;
};

template <int N>
using Indices = std::make_integer_sequence<int, N>;

/// The type that arithmetic on a T is done in: int for narrow integers, float for Half.
template <class T>
using Promoted = decltype(+T{});

/// A scalar that may stand for a vector of T. Integer vectors refuse fractions, which they would silently drop.
template <class Scalar, class T>
concept ScalarFor = Number<Scalar> && (Real<T> || std::integral<Scalar>);

template <class Operand, class T, int N>
concept OperandFor = std::same_as<Operand, Vec<T, N>> || ScalarFor<Operand, T>;

/// What a vector or a scalar contributes to component I of a vector of T.
template <int I, class T, class Operand>
constexpr Promoted<T> operand(const Operand& source) noexcept {
  if constexpr (Number<Operand>)
    return static_cast<Promoted<T>>(source);
  else
    return source.template get<I>();
}

template <class T, int... I, class Operation, class... Operands>
constexpr auto element_wise(std::integer_sequence<int, I...>, Operation operation, const Operands&... operands) {
  const auto component = [&]<int At>(std::integral_constant<int, At>) {
    return operation(operand<At, T>(operands)...);
  };
  return Vec<T, sizeof...(I)>(component(std::integral_constant<int, I>{})...);
}

template <class T, int... I, class Operation, class Operand>
constexpr void update(std::integer_sequence<int, I...>, Operation operation, Vec<T, sizeof...(I)>& target,
                      const Operand& other) {
  ((target.template get<I>() = static_cast<T>(operation(operand<I, T>(target), operand<I, T>(other)))), ...);
}

}  // namespace detail

/// N numbers side by side, without padding. Operators and math functions work on each component, and take a scalar in
/// place of either vector.
///
///     Float3 position{1, 2, 3};
///     position += 0.5f * normalize(velocity);
template <class T, int N>
class Vec : public detail::Components<T, N> {
  static_assert(detail::Number<T>, "the components of a gale::Vec must be numbers");
  static_assert(N == 2 || N == 3 || N == 4 || N == 8 || N == 16, "a gale::Vec has 2, 3, 4, 8 or 16 components");

  using Components = detail::Components<T, N>;
  using Indices = detail::Indices<N>;
  using Promoted = detail::Promoted<T>;

 public:
  using value_type = T;

  constexpr Vec() noexcept : Vec(T{}) {}
  template <detail::Number Scalar>
  constexpr explicit Vec(Scalar each) noexcept : Vec(Indices{}, static_cast<T>(each)) {}
  template <detail::Number... Scalars>
    requires(sizeof...(Scalars) == N)
  constexpr Vec(Scalars... values) noexcept : Components{static_cast<T>(values)...} {}
  template <class Other>
  constexpr explicit Vec(const Vec<Other, N>& other) noexcept : Vec(Indices{}, other) {}

  static constexpr int size() noexcept { return N; }

  template <int I>
  constexpr T& get() noexcept {
    return component<I>(*this);
  }
  template <int I>
  constexpr const T& get() const noexcept {
    return component<I>(*this);
  }

  constexpr T& operator[](std::int64_t index) noexcept {
    if constexpr (N > 4)
      return this->components[index];
    else
      return this->*member(index);
  }
  /// A choice among values, which keeps a short vector in registers whatever the index.
  constexpr T operator[](std::int64_t index) const noexcept {
    if constexpr (N > 4)
      return this->components[index];
    else
      return choose(index);
  }

  /// The components added from first to last.
  constexpr Promoted sum() const noexcept { return sum_of(Indices{}); }

  friend constexpr bool operator==(const Vec& a, const Vec& b) noexcept { return a.equals(Indices{}, b); }

  // These are not templates, because programs give their kernels the same names, and task() cannot pick a kernel out of
  // an overload set that holds a template.
  friend constexpr Promoted sum(const Vec& vector) noexcept { return vector.sum(); }
  friend constexpr Promoted dot(const Vec& a, const Vec& b) noexcept { return a.dot_with(Indices{}, b); }
  friend Vec normalize(const Vec& vector) noexcept { return vector / length(vector); }

 private:
  template <int... I>
  constexpr Vec(std::integer_sequence<int, I...>, T each) noexcept : Vec((static_cast<void>(I), each)...) {}
  template <int... I, class Other>
  constexpr Vec(std::integer_sequence<int, I...>, const Vec<Other, N>& other) noexcept
      : Vec(other.template get<I>()...) {}

  template <int I, class Self>
  static constexpr auto& component(Self& self) noexcept {
    static_assert(I >= 0 && I < N, "the vector has no such component");
    if constexpr (N > 4)
      return self.components[I];
    else if constexpr (I == 0)
      return self.x;
    else if constexpr (I == 1)
      return self.y;
    else if constexpr (I == 2)
      return self.z;
    else
      return self.w;
  }

  static constexpr auto member(std::int64_t index) noexcept {
    if constexpr (N > 3)
      if (index == 3) return &Components::w;
    if constexpr (N > 2)
      if (index == 2) return &Components::z;
    return index == 1 ? &Components::y : &Components::x;
  }

  template <int I = N - 1>
  constexpr T choose(std::int64_t index) const noexcept {
    if constexpr (I > 0)
      if (index != I) return choose<I - 1>(index);
    return get<I>();
  }

  template <int... I>
  constexpr Promoted sum_of(std::integer_sequence<int, I...>) const noexcept {
    return (... + get<I>());
  }

  template <int... I>
  constexpr Promoted dot_with(std::integer_sequence<int, I...>, const Vec& other) const noexcept {
    return (... + (get<I>() * other.template get<I>()));
  }

  template <int... I>
  constexpr bool equals(std::integer_sequence<int, I...>, const Vec& other) const noexcept {
    return (... && (get<I>() == other.template get<I>()));
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators

// Float2 to Float16, and so on. Declaring the friends again lets `gale::dot(a, b)` find them.
#define GALE_VECTOR(Name, T, N)                                               \
  using Name##N = Vec<T, N>;                                                  \
  constexpr detail::Promoted<T> dot(const Name##N&, const Name##N&) noexcept; \
  inline Name##N normalize(const Name##N&) noexcept;
#define GALE_VECTORS(Name, T) \
  GALE_VECTOR(Name, T, 2)     \
  GALE_VECTOR(Name, T, 3)     \
  GALE_VECTOR(Name, T, 4)     \
  GALE_VECTOR(Name, T, 8)     \
  GALE_VECTOR(Name, T, 16)

GALE_VECTORS(Float, float)
GALE_VECTORS(Double, double)
GALE_VECTORS(Half, Half)
GALE_VECTORS(Byte, std::int8_t)
GALE_VECTORS(Short, std::int16_t)
GALE_VECTORS(Int, std::int32_t)
GALE_VECTORS(Long, std::int64_t)

// `expression` gives one component of the result from those of the operands, a and b.
#define GALE_UNARY(Element, name, expression)                                                        \
  template <Element T, int N>                                                                        \
  constexpr Vec<T, N> name(const Vec<T, N>& vector) noexcept {                                       \
    return detail::element_wise<T>(detail::Indices<N>{}, [](auto a) { return expression; }, vector); \
  }

// Two vectors have an overload of their own, so that it is more specialised than std::min and std::max.
#define GALE_BINARY_FORM(name, expression, Left, Right)                                                           \
  constexpr Vec<T, N> name(const Left& left, const Right& right) noexcept {                                       \
    return detail::element_wise<T>(detail::Indices<N>{}, [](auto a, auto b) { return expression; }, left, right); \
  }
#define GALE_VEC Vec<T, N>
#define GALE_BINARY(Element, name, expression)             \
  template <Element T, int N>                              \
  GALE_BINARY_FORM(name, expression, GALE_VEC, GALE_VEC)   \
  template <Element T, int N, detail::ScalarFor<T> Scalar> \
  GALE_BINARY_FORM(name, expression, GALE_VEC, Scalar)     \
  template <Element T, int N, detail::ScalarFor<T> Scalar> \
  GALE_BINARY_FORM(name, expression, Scalar, GALE_VEC)

// The operand of an assignment is a copy if it is a scalar, because `v /= v.x` changes it on the way.
#define GALE_OPERATOR(Element, symbol)                                                                  \
  GALE_BINARY(Element, operator symbol, a symbol b)                                                     \
  template <Element T, int N, detail::OperandFor<T, N> Operand>                                         \
  constexpr Vec<T, N>& operator symbol## = (Vec<T, N> & target, const Operand& other) noexcept {        \
    const std::conditional_t<detail::Number<Operand>, Operand, const Operand&> steady = other;          \
    detail::update<T>(detail::Indices<N>{}, [](auto a, auto b) { return a symbol b; }, target, steady); \
    return target;                                                                                      \
  }

// The using-declarations keep the vector overloads from hiding those for scalars.
#define GALE_UNARY_MATH(name) \
  using std::name;            \
  GALE_UNARY(detail::Real, name, std::name(a))
#define GALE_BINARY_MATH(name) \
  using std::name;             \
  GALE_BINARY(detail::Real, name, std::name(a, b))

// NOLINTEND(bugprone-macro-parentheses)

GALE_UNARY(detail::Number, operator+, +a)
GALE_UNARY(detail::Number, operator-, -a)
GALE_UNARY(std::integral, operator~, ~a)

GALE_OPERATOR(detail::Number, +)
GALE_OPERATOR(detail::Number, -)
GALE_OPERATOR(detail::Number, *)
GALE_OPERATOR(detail::Number, /)
GALE_OPERATOR(std::integral, %)
GALE_OPERATOR(std::integral, &)
GALE_OPERATOR(std::integral, |)
GALE_OPERATOR(std::integral, ^)
GALE_OPERATOR(std::integral, <<)
GALE_OPERATOR(std::integral, >>)

GALE_BINARY(detail::Number, min, gale::min(a, b))
GALE_BINARY(detail::Number, max, gale::max(a, b))

GALE_UNARY(std::signed_integral, abs, a < 0 ? -a : a)
GALE_UNARY(detail::Real, rsqrt, gale::rsqrt(a))

GALE_UNARY_MATH(abs)
GALE_UNARY_MATH(fabs)
GALE_UNARY_MATH(floor)
GALE_UNARY_MATH(ceil)
GALE_UNARY_MATH(trunc)
GALE_UNARY_MATH(round)
GALE_UNARY_MATH(rint)
GALE_UNARY_MATH(sqrt)
GALE_UNARY_MATH(cbrt)
GALE_UNARY_MATH(exp)
GALE_UNARY_MATH(exp2)
GALE_UNARY_MATH(expm1)
GALE_UNARY_MATH(log)
GALE_UNARY_MATH(log2)
GALE_UNARY_MATH(log10)
GALE_UNARY_MATH(log1p)
GALE_UNARY_MATH(sin)
GALE_UNARY_MATH(cos)
GALE_UNARY_MATH(tan)
GALE_UNARY_MATH(asin)
GALE_UNARY_MATH(acos)
GALE_UNARY_MATH(atan)
GALE_UNARY_MATH(sinh)
GALE_UNARY_MATH(cosh)
GALE_UNARY_MATH(tanh)
GALE_UNARY_MATH(asinh)
GALE_UNARY_MATH(acosh)
GALE_UNARY_MATH(atanh)
GALE_UNARY_MATH(erf)
GALE_UNARY_MATH(erfc)

GALE_BINARY_MATH(pow)
GALE_BINARY_MATH(atan2)
GALE_BINARY_MATH(hypot)
GALE_BINARY_MATH(fmod)
GALE_BINARY_MATH(fmin)
GALE_BINARY_MATH(fmax)
GALE_BINARY_MATH(copysign)

#undef GALE_VECTOR
#undef GALE_VECTORS
#undef GALE_UNARY
#undef GALE_BINARY_FORM
#undef GALE_VEC
#undef GALE_BINARY
#undef GALE_OPERATOR
#undef GALE_UNARY_MATH
#undef GALE_BINARY_MATH

using std::fma;

template <detail::Real T, int N, detail::OperandFor<T, N> Factor, detail::OperandFor<T, N> Addend>
Vec<T, N> fma(const Vec<T, N>& vector, const Factor& factor, const Addend& addend) noexcept {
  const auto fused = [](auto a, auto b, auto c) { return std::fma(a, b, c); };
  return detail::element_wise<T>(detail::Indices<N>{}, fused, vector, factor, addend);
}

template <class T, int N, detail::OperandFor<T, N> Low, detail::OperandFor<T, N> High>
constexpr Vec<T, N> clamp(const Vec<T, N>& vector, const Low& low, const High& high) noexcept {
  return gale::min(gale::max(vector, low), high);
}

/// More specialised than both std::clamp and the overload above, which would be ambiguous for three vectors.
template <class T, int N>
constexpr Vec<T, N> clamp(const Vec<T, N>& vector, const Vec<T, N>& low, const Vec<T, N>& high) noexcept {
  return gale::clamp<T, N, Vec<T, N>, Vec<T, N>>(vector, low, high);
}

template <class T>
constexpr Vec<T, 3> cross(const Vec<T, 3>& a, const Vec<T, 3>& b) noexcept {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <detail::Real T, int N>
detail::Promoted<T> length(const Vec<T, N>& vector) noexcept {
  return std::sqrt(dot(vector, vector));
}

}  // namespace gale
