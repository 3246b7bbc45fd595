#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>

namespace gale {

/// An integer of any type, or a std::ref to one, which is read as each execution starts.
class Size {
 public:
  Size() = default;
  template <std::integral T>
  Size(T value) noexcept : value_(static_cast<std::int64_t>(value)) {}
  template <std::integral T>
  Size(std::reference_wrapper<T> source) noexcept
      : source_(&source.get()),
        read_([](const void* at) { return static_cast<std::int64_t>(*static_cast<const T*>(at)); }) {}

  std::int64_t get() const noexcept { return changes() ? read_(source_) : value_; }
  bool changes() const noexcept { return source_ != nullptr; }

 private:
  std::int64_t value_ = 1;
  const void* source_ = nullptr;
  std::int64_t (*read_)(const void*) = nullptr;
};

/// The work-items of a KernelContext task: `Grid({width, height}, {16, 16})`. Each local size must divide its global
/// size. Without local sizes, Gale picks them.
class Grid {
 public:
  Grid(std::initializer_list<Size> global, std::initializer_list<Size> local = {});

  /// The sizes in all three dimensions as they are now, checked.
  struct Shape {
    std::array<std::int64_t, 3> global, local;
  };
  Shape shape() const;

  const std::array<Size, 3>& global() const noexcept { return global_; }
  /// Whether some size follows a std::ref.
  bool changes() const noexcept;
  bool local_may_change(std::size_t dimension) const noexcept;

 private:
  std::array<Size, 3> global_, local_;
  std::size_t dimensions_;
  bool has_local_;
};

}  // namespace gale
