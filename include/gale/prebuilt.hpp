#pragma once

#include <gale/array.hpp>
#include <gale/detail/call.hpp>

#include <cstddef>
#include <cstring>
#include <functional>
#include <string>
#include <type_traits>

// The arguments of TaskGraph::prebuilt_task. Gale cannot see into such a kernel, so each array says how it is used.

namespace gale {

namespace detail {

struct PrebuiltArgument {
  enum class Kind : std::uint8_t { reads, writes, updates, value };

  Kind kind;
  AnyArray array{};
  std::string bytes{};           ///< Of a value.
  const void* source = nullptr;  ///< Of a std::ref.
};

template <class T>
PrebuiltArgument prebuilt_argument(const T& argument) {
  if constexpr (std::is_same_v<T, PrebuiltArgument>) {
    return argument;
  } else if constexpr (is_reference_wrapper<T>) {
    PrebuiltArgument value = prebuilt_argument(argument.get());
    value.source = &argument.get();
    return value;
  } else {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !Wrappable<T>,
                  "a prebuilt task takes plain values, and arrays as reads(a), writes(a) or updates(a)");
    return {PrebuiltArgument::Kind::value, {}, std::string(reinterpret_cast<const char*>(&argument), sizeof argument)};
  }
}

}  // namespace detail

/// The kernel only reads the array.
template <class Elements>
detail::PrebuiltArgument reads(const Elements& array) {
  return {detail::PrebuiltArgument::Kind::reads, detail::any_array(array)};
}

/// The kernel writes every element before it reads any, so the old values are not sent.
template <class Elements>
detail::PrebuiltArgument writes(Elements&& array) {
  return {detail::PrebuiltArgument::Kind::writes, detail::any_array(array)};
}

/// The kernel reads and writes the array, or writes only part of it.
template <class Elements>
detail::PrebuiltArgument updates(Elements&& array) {
  return {detail::PrebuiltArgument::Kind::updates, detail::any_array(array)};
}

}  // namespace gale
