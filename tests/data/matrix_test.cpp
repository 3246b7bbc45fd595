#include "support/on_device.hpp"

#include <cstdint>
#include <utility>
#include <vector>

namespace gale::test {
namespace {

using Ints = std::vector<int>;
using testing::IsSubstring;

TEST(Matrix, IsRowMajor) {
  Matrix2DInt m(2, 3);
  m(0, 1) = 5;
  m.set(1, 0, 7);
  EXPECT_EQ(m.array().to_vector(), (Ints{0, 5, 0, 7, 0, 0}));
  EXPECT_EQ(m.get(0, 1), 5);
  EXPECT_EQ(std::as_const(m)(1, 0), 7);
  EXPECT_EQ(m.row(1).to_vector(), (Ints{7, 0, 0}));
  EXPECT_EQ((std::vector{m.rows(), m.cols(), m.size()}), (std::vector<std::int64_t>{2, 3, 6}));
}

TEST(Matrix, TheLastOfThreeIndicesRunsAlongMemory) {
  Matrix3DInt m(2, 3, 4);
  m(1, 0, 2) = 5;
  m.set(0, 2, 1, 7);
  EXPECT_EQ(m.array().get(14), 5);
  EXPECT_EQ(m.array().get(9), 7);
  EXPECT_EQ(m.get(1, 0, 2), 5);
  EXPECT_EQ(std::as_const(m)(0, 2, 1), 7);
  EXPECT_EQ((std::vector{m.rows(), m.cols(), m.depth(), m.size()}), (std::vector<std::int64_t>{2, 3, 4, 24}));
}

TEST(Matrix, TakesSubscriptsInBrackets) {
  Matrix2DInt flat(2, 3);
  Matrix3DInt deep(2, 3, 4);
  flat[1, 0] = 5;
  deep[1, 0, 2] = 7;
  EXPECT_EQ((Ints{flat.array().get(3), deep.array().get(14)}), (Ints{5, 7}));
  EXPECT_EQ((Ints{std::as_const(flat)[1, 0], std::as_const(deep)[1, 0, 2]}), (Ints{5, 7}));
}

TEST(Matrix, SharesAnExistingArray) {
  const auto a = IntArray::of({1, 2, 3, 4, 5, 6});
  Matrix2DInt(a.slice(1, 4), 2, 2).fill(9);
  Matrix3DInt(a.slice(2, 2), 1, 2, 1).clear();
  EXPECT_EQ(a.to_vector(), (Ints{1, 9, 0, 0, 9, 6}));
}

TEST(Matrix, MayBeEmpty) {
  EXPECT_TRUE(Matrix2DInt().empty());
  EXPECT_TRUE(Matrix2DInt(5, 0).empty());
  EXPECT_TRUE(Matrix3DInt(2, 0, 3).empty());
}

TEST(Matrix, RefusesImpossibleExtents) {
  constexpr std::int64_t large = std::int64_t{1} << 32;
  EXPECT_PRED_FORMAT2(IsSubstring, "negative", error_of([] { return Matrix2DInt(-2, -3); }));
  EXPECT_PRED_FORMAT2(IsSubstring, "negative", error_of([] { return Matrix3DInt(0, 1, -1); }));
  EXPECT_PRED_FORMAT2(IsSubstring, "overflow", error_of([] { return Matrix2DInt(large, large); }));
  EXPECT_PRED_FORMAT2(IsSubstring, "overflow", error_of([] { return Matrix3DInt(large, 1, large); }));
  EXPECT_PRED_FORMAT2(IsSubstring, "do not match", error_of([] { return Matrix2DInt(IntArray(5), 2, 3); }));
  EXPECT_PRED_FORMAT2(IsSubstring, "do not match", error_of([] { return Matrix3DInt(IntArray(7), 1, 2, 3); }));
}

using MatrixOnDevice = OnDevice;

// NOLINTNEXTLINE(performance-unnecessary-value-param): kernels take matrices by value too
void multiply(const Matrix2DFloat& a, Matrix2DFloat b, Matrix2DFloat& c) {
  for (const auto i : parallel(c.rows()))
    for (const auto j : parallel(c.cols())) {
      float total = 0;
      for (std::int64_t k = 0; k < a.cols(); ++k) total += a[i, k] * b.get(k, j);
      c(i, j) = total;
    }
}

TEST_F(MatrixOnDevice, MatricesAreArgumentsAndTransfers) {
  const Matrix2DFloat a(FloatArray::of({1, 2, 3, 4}), 2, 2);
  const Matrix2DFloat b(FloatArray::of({1, 0, 10, 0, 1, 100}), 2, 3);
  Matrix2DFloat c(2, 3);
  TaskGraph graph("product");
  graph.transfer_to_device(Transfer::first_execution, a, b)
      .task("multiply", multiply, a, b, c)
      .transfer_to_host(Transfer::every_execution, c);
  plan_for(graph).execute();
  EXPECT_EQ(c.array().to_vector(), (std::vector<float>{1, 2, 210, 3, 4, 430}));
}

void write_coordinates(Matrix3DLong& m) {
  for (const auto i : parallel(m.rows()))
    for (const auto j : parallel(m.cols()))
      for (const auto k : parallel(m.depth())) m.set(i, j, k, 100 * i + 10 * j + k);
}

TEST_F(MatrixOnDevice, KernelsCoverThreeAxes) {
  Matrix3DLong actual(3, 5, 7);
  Matrix3DLong expected(3, 5, 7);
  run(write_coordinates, actual);
  write_coordinates(expected);
  EXPECT_EQ(actual.array().to_vector(), expected.array().to_vector());
}

void total_channels(const ImageByte3& image, IntArray& totals) {
  Matrix2DInt view(totals, image.rows(), image.cols());
  for (const auto y : parallel(image.rows()))
    for (const auto x : parallel(image.cols())) view(y, x) = sum(image.row(y).get(x));
}

TEST_F(MatrixOnDevice, KernelsMakeTheirOwnViews) {
  const ImageByte3 image(Array<Byte3>::of({{1, 2, 3}, {100, 100, 100}, {-4, 0, 1}, {0, 0, 9}}), 2, 2);
  IntArray totals(4);
  run(total_channels, image, totals);
  EXPECT_EQ(totals.to_vector(), (Ints{6, 300, -3, 9}));
}

}  // namespace
}  // namespace gale::test
