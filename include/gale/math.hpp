#pragma once

#include <gale/half.hpp>

#include <cmath>
#include <type_traits>

// min, max and clamp take any mix of number types. Where std's are visible too and the types are equal, std's are the
// more specialised templates and give the same result, so no call is ambiguous.

namespace gale {

namespace detail {

template <class A, class B>
using Common = std::conditional_t<std::is_same_v<A, B>, A, decltype(A{} + B{})>;

/// Converting both to their common type would turn a negative value into a large one.
template <class A, class B>
concept LosesSign = std::is_unsigned_v<Common<A, B>> && (std::is_signed_v<A> || std::is_signed_v<B>);

template <class A, class B>
constexpr bool is_less(A a, B b) noexcept {
  const bool converted_is_less = static_cast<Common<A, B>>(a) < static_cast<Common<A, B>>(b);
  if constexpr (!LosesSign<A, B>)
    return converted_is_less;
  else if constexpr (std::is_signed_v<A>)
    return a < 0 || converted_is_less;
  else
    return b >= 0 && converted_is_less;
}

/// The minimum is at most the signed operand, so a signed type always holds it.
template <class A, class B>
using Minimum = typename std::conditional_t<LosesSign<A, B>, std::make_signed<Common<A, B>>,
                                            std::type_identity<Common<A, B>>>::type;

}  // namespace detail

/// `b < a ? b : a`, as std::min: a NaN in `b` is skipped. `min(-1, 1U)` is the int -1.
template <detail::Number A, detail::Number B>
constexpr detail::Minimum<A, B> min(A a, B b) noexcept {
  using Result = detail::Minimum<A, B>;
  return detail::is_less(b, a) ? static_cast<Result>(b) : static_cast<Result>(a);
}

/// `a < b ? b : a`, as std::max: a NaN in `b` is skipped. `max(-1, 1U)` is the unsigned 1.
template <detail::Number A, detail::Number B>
constexpr detail::Common<A, B> max(A a, B b) noexcept {
  using Result = detail::Common<A, B>;
  return detail::is_less(a, b) ? static_cast<Result>(b) : static_cast<Result>(a);
}

/// `low` must not exceed `high`. A NaN value stays NaN, as with std::clamp.
template <detail::Number Value, detail::Number Low, detail::Number High>
constexpr auto clamp(Value value, Low low, High high) noexcept {
  return gale::min(gale::max(value, low), high);
}

template <detail::Number T>
auto rsqrt(T value) noexcept {
  return 1 / std::sqrt(value);
}

}  // namespace gale
