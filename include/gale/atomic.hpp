#pragma once

#include <atomic>
#include <type_traits>

// Atomic updates of array elements and local arrays. Each returns the old value, and orders nothing but itself.

namespace gale {

template <class T>
concept AtomicElement = std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

template <AtomicElement T>
T atomic_add(T& target, std::type_identity_t<T> value) noexcept {
#ifdef __clang__
  return __atomic_fetch_add(&target, value, __ATOMIC_RELAXED);  // One instruction for the plugin, floats included.
#else
  return std::atomic_ref(target).fetch_add(value, std::memory_order_relaxed);
#endif
}

template <AtomicElement T>
T atomic_exchange(T& target, std::type_identity_t<T> value) noexcept {
  T old;
  __atomic_exchange(&target, &value, &old, __ATOMIC_RELAXED);
  return old;
}

/// Stores `desired` if the target has the bits of `expected`.
template <AtomicElement T>
T atomic_compare_exchange(T& target, std::type_identity_t<T> expected, std::type_identity_t<T> desired) noexcept {
  __atomic_compare_exchange(&target, &expected, &desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

namespace detail {

template <class T, class Better>
T atomic_improve(T& target, T value, Better better) noexcept {
  const std::atomic_ref cell(target);
  T old = cell.load(std::memory_order_relaxed);
  while (better(value, old) && !cell.compare_exchange_weak(old, value, std::memory_order_relaxed)) {
  }
  return old;
}

// Markers, which the plugin knows by their mangled names.
template <class T>
T gale_marker_atomic_min(T* target, T value, bool /*is_signed*/) noexcept {
  return atomic_improve(*target, value, [](T a, T b) { return a < b; });
}

template <class T>
T gale_marker_atomic_max(T* target, T value, bool /*is_signed*/) noexcept {
  return atomic_improve(*target, value, [](T a, T b) { return a > b; });
}

}  // namespace detail

/// As `target = std::min(target, value)`: a NaN value changes nothing.
template <AtomicElement T>
T atomic_min(T& target, std::type_identity_t<T> value) noexcept {
  return detail::gale_marker_atomic_min(&target, value, std::is_signed_v<T>);
}

template <AtomicElement T>
T atomic_max(T& target, std::type_identity_t<T> value) noexcept {
  return detail::gale_marker_atomic_max(&target, value, std::is_signed_v<T>);
}

}  // namespace gale
