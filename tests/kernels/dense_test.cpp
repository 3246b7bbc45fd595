// Product-like nests, which the optimiser tiles.

#include "../support/compare.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <type_traits>

namespace gale::test {
namespace {

// Every kernel computes m x n results from k terms each.

constexpr int batches = 3;

template <class T>
void matmul(const Array<T>& a, const Array<T>& b, Array<T>& c, int m, int n, int k) {
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      T sum = 0;
      for (int p = 0; p < k; ++p) sum += a[i * k + p] * b[p * n + j];
      c[i * n + j] = sum;
    }
}

template <bool transpose_a, bool transpose_b>
void transposed(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int k) {
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      float sum = 0;
      for (int p = 0; p < k; ++p)
        sum += a[transpose_a ? p * m + i : i * k + p] * b[transpose_b ? j * k + p : p * n + j];
      c[i * n + j] = sum;
    }
}

void parallel_batches(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int k) {
  for (int batch : parallel(batches))
    for (int i : parallel(m))
      for (int j : parallel(n)) {
        float sum = 0;
        for (int p = 0; p < k; ++p) sum += a[(batch * m + i) * k + p] * b[(batch * k + p) * n + j];
        c[(batch * m + i) * n + j] = sum;
      }
}

void plain_batches(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int k) {
  const std::int64_t a_size = std::int64_t{m} * k, b_size = std::int64_t{k} * n, c_size = std::int64_t{m} * n;
  for (int batch = 0; batch < batches; ++batch) {
    FloatArray result = c.slice(batch * c_size, c_size);
    matmul(a.slice(batch * a_size, a_size), b.slice(batch * b_size, b_size), result, m, n, k);
  }
}

void ikj_order(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int k) {
  for (int i : parallel(m))
    for (int p = 0; p < k; ++p)
      for (int j : parallel(n)) c[i * n + j] += a[i * k + p] * b[p * n + j];
}

void kij_order(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int k) {
  for (int p = 0; p < k; ++p)
    for (int i : parallel(m))
      for (int j : parallel(n)) c[i * n + j] += a[i * k + p] * b[p * n + j];
}

// The terms are positive, so that a tile padded with zeros would win.
void min_plus(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int k) {
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      float best = infinity<float>;
      for (int p = 0; p < k; ++p) best = std::min(best, a[i * k + p] + b[p * n + j]);
      c[i * n + j] = best;
    }
}

void pairwise_distance(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int k) {
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      float sum = 0;
      for (int p = 0; p < k; ++p) {
        const float difference = a[i * k + p] - b[j * k + p];
        sum += difference * difference;
      }
      c[i * n + j] = std::sqrt(sum);
    }
}

void with_epilogue(const FloatArray& a, const FloatArray& b, FloatArray& c, int m, int n, int k) {
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      float sum = b[j];
      for (int p = 0; p < k; ++p) sum += a[i * k + p] * b[p * n + j];
      c[i * n + j] = std::max(0.5f * sum - 12 * c[i * n + j], 0.0f) + a[i];
    }
}

struct Shape {
  int m, n, k;
};

constexpr Shape ragged{67, 131, 45}, whole_tiles{128, 256, 64};
constexpr Shape tiny_shapes[] = {{0, 0, 0}, {1, 1, 1}, {17, 17, 17}, {17, 5, 0}, {1, 131, 17}, {67, 1, 300}};

class Dense : public AgainstHost {
 protected:
  template <class T>
  using Product = void (*)(const Array<T>&, const Array<T>&, Array<T>&, int, int, int);

  enum class Sizes : bool { values, references };

  template <class T>
  void check_shape(Product<T> kernel, const Shape& shape, Sizes sizes, int schedules) {
    const auto& [m, n, k] = shape;
    SCOPED_TRACE(testing::Message() << m << " x " << n << " x " << k << (sizes == Sizes::values ? "" : " by std::ref"));
    // Tight enough to notice operands rounded to TF32, or doubles summed as floats.
    const Match match{.tolerance = 256.0 * std::numeric_limits<T>::epsilon(), .schedules = schedules};
    const auto a = operand<T>(m, k), b = operand<T>(k, n), c = operand<T>(m, n);
    if (sizes == Sizes::values)
      expect_like_host(match, kernel, a, b, c, m, n, k);
    else
      expect_like_host(match, kernel, a, b, c, std::ref(m), std::ref(n), std::ref(k));
  }

  template <class T>
  void check(Product<T> kernel, int schedules = 2) {
    check_shape(kernel, ragged, Sizes::values, schedules);
    check_shape(kernel, whole_tiles, Sizes::values, 1);
    for (const Shape& shape : {ragged, whole_tiles}) check_shape(kernel, shape, Sizes::references, schedules - 1);
    for (const Shape& shape : tiny_shapes) check_shape(kernel, shape, Sizes::references, schedules - 1);
  }

 private:
  /// The spare elements show a store past the end.
  template <class T>
  Array<T> operand(std::int64_t rows, std::int64_t columns) {
    return random_array<T>(batches * (rows + 1) * (columns + 1), 0, std::is_integral_v<T> ? 1000 : 1);
  }
};

TEST_F(Dense, MatmulOfFloats) { check(matmul<float>, 4); }
TEST_F(Dense, MatmulOfDoubles) { check(matmul<double>); }
TEST_F(Dense, MatmulOfIntegers) { check(matmul<int>); }
TEST_F(Dense, FirstOperandTransposed) { check(transposed<true, false>); }
TEST_F(Dense, SecondOperandTransposed) { check(transposed<false, true>); }
TEST_F(Dense, ParallelBatchLoop) { check(parallel_batches); }
TEST_F(Dense, PlainBatchLoop) { check(plain_batches); }
TEST_F(Dense, AccumulatingInMemoryInIkjOrder) { check(ikj_order); }
TEST_F(Dense, AccumulatingInMemoryInKijOrder) { check(kij_order); }
TEST_F(Dense, MinPlus) { check(min_plus); }
TEST_F(Dense, PairwiseDistance) { check(pairwise_distance); }
TEST_F(Dense, WithEpilogue) { check(with_epilogue); }

// A kernel that no other test uses, so that it is still specialised on these sizes.
TEST_F(Dense, SpecialisedOnTinySizes) {
  for (int size : {0, 1, 17}) check_shape(transposed<true, true>, {size, size, size}, Sizes::values, 1);
}

}  // namespace
}  // namespace gale::test
