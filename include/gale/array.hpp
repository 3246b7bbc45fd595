#pragma once

#include <gale/detail/markers.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <type_traits>
#include <vector>

namespace gale {

namespace detail {

enum class Fill : bool { nothing, zeros };

Handle allocate_array(std::int64_t size, std::size_t element_bytes, Fill fill);
Handle wrap_array(void* data, std::int64_t size, std::size_t element_bytes);
/// Tells the storage that the host is about to replace these bytes, so that their old value need not be fetched.
void discard_elements(const Handle& handle, std::size_t element_bytes);

extern "C" inline void gale_marker_discard(const Handle* handle, std::size_t element_bytes) {
  discard_elements(*handle, element_bytes);
}

/// The untyped part of Array<T>: one counted reference to a storage.
class ArrayBase {
 public:
  ArrayBase() noexcept : ArrayBase(nullptr, 0, &no_storage) {}
  ArrayBase(const ArrayBase& other) noexcept : ArrayBase(other.handle_.data, other.handle_.size, other.handle_.gate) {}
  ArrayBase& operator=(const ArrayBase& other) noexcept {  // NOLINT(bugprone-unhandled-self-assignment): retains first
    gale_marker_retain(other.handle_.gate);
    gale_marker_release(handle_.gate);
    handle_.data = other.handle_.data;
    handle_.size = other.handle_.size;
    handle_.gate = other.handle_.gate;
    return *this;
  }
  ~ArrayBase() { gale_marker_release(handle_.gate); }

  const Handle& handle() const noexcept { return handle_; }

 protected:
  /// Takes over the reference that `adopted` stands for.
  explicit ArrayBase(const Handle& adopted) noexcept : handle_(adopted) {}
  ArrayBase(void* data, std::int64_t size, Gate* gate) noexcept : handle_{data, size, gate} {
    gale_marker_retain(gate);
  }

 private:
  Handle handle_;
};

}  // namespace detail

/// A contiguous view of an array with the speed of a raw pointer. While it lives, every execution sends the array to
/// the device first and fetches it afterwards, so the view is never stale.
template <class T>
class Span {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;
  using iterator = T*;

  Span(const detail::ArrayBase& array, T* data) : array_(array), data_(data) { count(1); }
  Span(const Span& other) : Span(other.array_, other.data_) {}
  Span& operator=(const Span& other) {  // NOLINT(bugprone-unhandled-self-assignment): counts the new view first
    other.count(1);
    count(-1);
    array_ = other.array_;
    data_ = other.data_;
    return *this;
  }
  ~Span() { count(-1); }

  T& operator[](std::int64_t index) const noexcept { return data_[index]; }
  T* data() const noexcept { return data_; }
  T* begin() const noexcept { return data_; }
  T* end() const noexcept { return data_ + array_.handle().size; }
  std::size_t size() const noexcept { return static_cast<std::size_t>(array_.handle().size); }
  bool empty() const noexcept { return size() == 0; }

 private:
  void count(int change) const { detail::gale_marker_view(array_.handle().gate, change, !std::is_const_v<T>); }

  detail::ArrayBase array_;
  T* data_;
};

/// Elements that the host and the devices share. An Array is a handle: its copies refer to the same elements.
///
///     FloatArray a(1024);   // zeros
///     a[3] = 1;             // sent to a device before the next task that needs it
///     float x = a.get(3);   // fetches what a device has changed
///
/// Threads may read together and write disjoint elements.
template <class T>
class Array : public detail::ArrayBase {
  static_assert(std::is_trivially_copyable_v<T>, "the elements of a gale::Array must be trivially copyable");
  static_assert(alignof(T) <= 256, "the elements of a gale::Array can be aligned to at most 256 bytes");

 public:
  using value_type = T;

  Array() = default;
  explicit Array(std::int64_t size) : ArrayBase(detail::allocate_array(size, sizeof(T), detail::Fill::zeros)) {}

  static Array uninitialized(std::int64_t size) {
    return Array(Adopt{}, detail::allocate_array(size, sizeof(T), detail::Fill::nothing));
  }

  static Array of(std::initializer_list<T> values) { return copy_of(values); }

  template <class Range>
  static Array copy_of(const Range& values) {
    Array result = uninitialized(std::distance(std::begin(values), std::end(values)));
    T* next = result.elements(detail::write_value);
    for (const auto& value : values) *next++ = static_cast<T>(value);
    return result;
  }

  /// No copy: the memory stays the caller's, and must outlive every plan that uses it.
  static Array wrap(std::span<T> memory) {
    return Array(Adopt{}, detail::wrap_array(memory.data(), static_cast<std::int64_t>(memory.size()), sizeof(T)));
  }

  template <class... More>
  static Array concat(const Array& first, const More&... more) {
    Array result = uninitialized((first.size() + ... + more.size()));
    T* next = result.elements(detail::write_value);
    for (const Array& part : std::initializer_list<Array>{first, more...}) {
      const T* source = part.elements(detail::read_value);
      for (std::int64_t i = 0; i < part.size(); ++i) *next++ = source[i];
    }
    return result;
  }

  std::int64_t size() const noexcept { return detail::gale_marker_size(handle().size, handle().data); }
  std::int64_t size_bytes() const noexcept { return size() * static_cast<std::int64_t>(sizeof(T)); }
  bool empty() const noexcept { return size() == 0; }

  T& operator[](std::int64_t index) { return data()[index]; }
  const T& operator[](std::int64_t index) const { return data()[index]; }
  /// Fetches only a little of what a device has changed, until that has happened a few times.
  T get(std::int64_t index) const {
    return elements(detail::read_value, static_cast<T*>(handle().data) + index)[index];
  }
  void set(std::int64_t index, T value) { elements(detail::write_value)[index] = value; }
  T& at(std::int64_t index) { return (*this)[checked(index)]; }
  const T& at(std::int64_t index) const { return (*this)[checked(index)]; }

  void fill(T value) {
    detail::gale_marker_discard(&handle(), sizeof(T));
    T* const first = elements(detail::write_value);
    const std::int64_t count = size();
    for (std::int64_t i = 0; i < count; ++i) first[i] = value;
  }
  void clear() { fill(T{}); }

  /// Valid until the next execution that uses the array, unless the array is declared Transfer::every_execution.
  T* data() { return elements(detail::write_reference); }
  const T* data() const { return elements(detail::read_reference); }
  T* begin() { return data(); }
  T* end() { return data() + size(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }

  Span<T> span() { return {*this, elements(detail::write_value)}; }
  Span<const T> span() const { return {*this, elements(detail::read_value)}; }

  std::vector<T> to_vector() const {
    const T* first = elements(detail::read_value);
    return std::vector<T>(first, first + size());
  }

  /// A view: it shares its elements with this array.
  Array slice(std::int64_t offset, std::int64_t length) const {
    if (offset < 0 || length < 0 || length > size() - offset)
      detail::gale_marker_fail("a slice reaches outside its array");
    return Array(static_cast<T*>(handle().data) + offset, length, handle().gate);
  }

 private:
  struct Adopt {};

  Array(Adopt, const detail::Handle& adopted) noexcept : ArrayBase(adopted) {}
  Array(T* data, std::int64_t size, detail::Gate* gate) noexcept : ArrayBase(data, size, gate) {}

  T* elements(detail::Touch touch, const T* only = nullptr) const {
    return static_cast<T*>(detail::gale_marker_elements(handle().data, handle().gate, touch, only));
  }

  std::int64_t checked(std::int64_t index) const {
    if (index < 0 || index >= size()) detail::gale_marker_fail("the index given to at() is outside the array");
    return index;
  }
};

using FloatArray = Array<float>;
using DoubleArray = Array<double>;
using IntArray = Array<std::int32_t>;
using LongArray = Array<std::int64_t>;
using ShortArray = Array<std::int16_t>;
using ByteArray = Array<std::int8_t>;
using CharArray = Array<char16_t>;

namespace detail {

/// An array of any element type, as transfers name it.
struct AnyArray {
  ArrayBase array;
  std::int64_t bytes = 0;
};

template <class T>
AnyArray any_array(const Array<T>& array) {
  return {array, array.size_bytes()};
}

/// Matrices, and users' own types that keep their elements in one array.
template <class Holder>
  requires requires(const Holder& holder) { holder.array().size_bytes(); }
AnyArray any_array(const Holder& holder) {
  return any_array(holder.array());
}

/// Memory that an array can wrap.
template <class Memory>
concept HostMemory = !std::is_base_of_v<ArrayBase, Memory> && requires(Memory& memory) { std::span(memory); };

template <HostMemory Memory>
auto wrapped(Memory& memory) {
  const std::span view(memory);
  using Element = typename decltype(view)::value_type;
  return Array<Element>::wrap({const_cast<Element*>(view.data()), view.size()});
}

template <HostMemory Memory>
AnyArray any_array(const Memory& memory) {
  return any_array(wrapped(memory));
}

}  // namespace detail

}  // namespace gale
