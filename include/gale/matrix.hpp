#pragma once

#include <gale/array.hpp>
#include <gale/vec.hpp>

#include <cstdint>
#include <limits>

namespace gale {

namespace detail {

inline std::int64_t multiply_extents(std::int64_t a, std::int64_t b) {
  if (a < 0 || b < 0) gale_marker_fail("an extent of a matrix is negative");
  if (b != 0 && a > std::numeric_limits<std::int64_t>::max() / b)
    gale_marker_fail("the extents of a matrix overflow a 64-bit size");
  return a * b;
}

/// What matrices of any rank do through their array.
template <class T>
class MatrixBase {
 public:
  using value_type = T;

  /// The elements in row-major order, shared with the matrix.
  Array<T>& array() noexcept { return array_; }
  const Array<T>& array() const noexcept { return array_; }

  std::int64_t size() const noexcept { return array_.size(); }
  bool empty() const noexcept { return array_.empty(); }

  void fill(T value) { array_.fill(value); }
  void clear() { array_.clear(); }

 protected:
  MatrixBase() = default;
  explicit MatrixBase(std::int64_t count) : array_(count) {}
  MatrixBase(const Array<T>& elements, std::int64_t count) : array_(elements) {
    if (elements.size() != count) gale_marker_fail("the extents of a matrix do not match the size of its array");
  }

 private:
  Array<T> array_;
};

}  // namespace detail

/// An Array with rows and columns, row-major. Like an Array it is a handle, and has the same rules for threads and for
/// host access. Indices are not checked.
///
///     Matrix2DFloat m(rows, cols);   // zeros
///     m(i, j) = 1;
template <class T>
class Matrix2D : public detail::MatrixBase<T> {
  using Base = detail::MatrixBase<T>;

 public:
  Matrix2D() = default;
  Matrix2D(std::int64_t rows, std::int64_t cols)
      : Base(detail::multiply_extents(rows, cols)), rows_(rows), cols_(cols) {}
  /// A view of an array of exactly rows * cols elements.
  Matrix2D(const Array<T>& elements, std::int64_t rows, std::int64_t cols)
      : Base(elements, detail::multiply_extents(rows, cols)), rows_(rows), cols_(cols) {}

  std::int64_t rows() const noexcept { return rows_; }
  std::int64_t cols() const noexcept { return cols_; }

  T& operator()(std::int64_t i, std::int64_t j) { return this->array()[index(i, j)]; }
  const T& operator()(std::int64_t i, std::int64_t j) const { return this->array()[index(i, j)]; }
#ifdef __cpp_multidimensional_subscript
  T& operator[](std::int64_t i, std::int64_t j) { return (*this)(i, j); }
  const T& operator[](std::int64_t i, std::int64_t j) const { return (*this)(i, j); }
#endif
  T get(std::int64_t i, std::int64_t j) const { return this->array().get(index(i, j)); }
  void set(std::int64_t i, std::int64_t j, T value) { this->array().set(index(i, j), value); }

  /// A view of one row.
  Array<T> row(std::int64_t i) const { return this->array().slice(index(i, 0), cols_); }

 private:
  std::int64_t index(std::int64_t i, std::int64_t j) const noexcept { return i * cols_ + j; }

  std::int64_t rows_ = 0, cols_ = 0;
};

/// As Matrix2D, with a third axis. The last index of `m(i, j, k)` is the one that runs along memory.
template <class T>
class Matrix3D : public detail::MatrixBase<T> {
  using Base = detail::MatrixBase<T>;

 public:
  Matrix3D() = default;
  Matrix3D(std::int64_t rows, std::int64_t cols, std::int64_t depth)
      : Base(count(rows, cols, depth)), rows_(rows), cols_(cols), depth_(depth) {}
  /// A view of an array of exactly rows * cols * depth elements.
  Matrix3D(const Array<T>& elements, std::int64_t rows, std::int64_t cols, std::int64_t depth)
      : Base(elements, count(rows, cols, depth)), rows_(rows), cols_(cols), depth_(depth) {}

  std::int64_t rows() const noexcept { return rows_; }
  std::int64_t cols() const noexcept { return cols_; }
  std::int64_t depth() const noexcept { return depth_; }

  T& operator()(std::int64_t i, std::int64_t j, std::int64_t k) { return this->array()[index(i, j, k)]; }
  const T& operator()(std::int64_t i, std::int64_t j, std::int64_t k) const { return this->array()[index(i, j, k)]; }
#ifdef __cpp_multidimensional_subscript
  T& operator[](std::int64_t i, std::int64_t j, std::int64_t k) { return (*this)(i, j, k); }
  const T& operator[](std::int64_t i, std::int64_t j, std::int64_t k) const { return (*this)(i, j, k); }
#endif
  T get(std::int64_t i, std::int64_t j, std::int64_t k) const { return this->array().get(index(i, j, k)); }
  void set(std::int64_t i, std::int64_t j, std::int64_t k, T value) { this->array().set(index(i, j, k), value); }

 private:
  static std::int64_t count(std::int64_t rows, std::int64_t cols, std::int64_t depth) {
    return detail::multiply_extents(detail::multiply_extents(rows, cols), depth);
  }

  std::int64_t index(std::int64_t i, std::int64_t j, std::int64_t k) const noexcept {
    return (i * cols_ + j) * depth_ + k;
  }

  std::int64_t rows_ = 0, cols_ = 0, depth_ = 0;
};

using Matrix2DFloat = Matrix2D<float>;
using Matrix2DDouble = Matrix2D<double>;
using Matrix2DShort = Matrix2D<std::int16_t>;
using Matrix2DInt = Matrix2D<std::int32_t>;
using Matrix2DLong = Matrix2D<std::int64_t>;
using Matrix2DFloat4 = Matrix2D<Float4>;

using Matrix3DFloat = Matrix3D<float>;
using Matrix3DDouble = Matrix3D<double>;
using Matrix3DShort = Matrix3D<std::int16_t>;
using Matrix3DInt = Matrix3D<std::int32_t>;
using Matrix3DLong = Matrix3D<std::int64_t>;
using Matrix3DFloat4 = Matrix3D<Float4>;

// Images are matrices: the extents are (height, width), and a pixel is image(y, x).
using ImageFloat = Matrix2D<float>;
using ImageFloat3 = Matrix2D<Float3>;
using ImageFloat4 = Matrix2D<Float4>;
using ImageFloat8 = Matrix2D<Float8>;
using ImageByte3 = Matrix2D<Byte3>;
using ImageByte4 = Matrix2D<Byte4>;
using VolumeShort2 = Matrix3D<Short2>;

}  // namespace gale
