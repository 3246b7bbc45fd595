#include "support/on_device.hpp"

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace gale::test {
namespace {

static_assert(sizeof(Float3) == 12 && sizeof(Byte3) == 3 && sizeof(Half8) == 16 && sizeof(Double16) == 128);
static_assert(std::is_trivially_copyable_v<Float4> && std::is_trivially_copyable_v<Half16>);

static_assert(Float4() == Float4{0, 0, 0, 0} && Int3(7) == Int3{7, 7, 7} && Int2{1, 2} != Int2{1, 3});
static_assert(Float4{1, 2.5, 3U, Half(4)} == Float4{1.0F, 2.5F, 3.0F, 4.0F});
static_assert(Int2(Float2{1.5, -2.5}) == Int2{1, -2});
static_assert(!std::is_constructible_v<Float4, int, int>);

static_assert(Int2{7, 9} + Int2{1, 2} == Int2{8, 11} && Int2{7, 9} * Int2{1, 2} == Int2{7, 18});
static_assert(10 - Int2{7, 9} == Int2{3, 1} && Int2{7, 9} - 10 == Int2{-3, -1} && -Int2{7, -9} == Int2{-7, 9});
static_assert(1 / Float2{2, 4} == Float2{0.5, 0.25} && Half2{2, 4} * 0.5 == Half2{1, 2});
static_assert(Int2{7, 9} % 4 == Int2{3, 1} && (Int2{6, 9} & 3) == Int2{2, 1} && (Int2{6, 9} | 3) == Int2{7, 11});
static_assert((Int2{6, 9} ^ 3) == Int2{5, 10} && ~Int2{0, 1} == Int2{-1, -2});
static_assert((1 << Int2{1, 4}) == Int2{2, 16} && (Int2{-8, 8} >> 2) == Int2{-2, 2});

// Narrow integers compute in int, as their scalars do.
static_assert(Byte2{100, -100} / 200 == Byte2{0, 0} && dot(Byte2{100, 100}, Byte2{100, 100}) == 20000);

template <class A, class B>
concept Multipliable = requires(A a, B b) { (a * b); };
static_assert(Multipliable<Float4, int> && !Multipliable<Int4, float> && !Multipliable<Float4, Float2>);

static_assert(min(Int2{1, 5}, Int2{3, 2}) == Int2{1, 2} && max(3, Int2{1, 5}) == Int2{3, 5});
static_assert(clamp(Float3{-1, 0.5, 2}, 0, 1) == Float3{0, 0.5, 1} && abs(Short2{-3, 4}) == Short2{3, 4});
static_assert(sum(Long8{1, 2, 3, 4, 5, 6, 7, 8}) == 36 && gale::dot(Float3{1, 2, 3}, Float3{4, 5, 6}) == 32);
static_assert(cross(Int3{1, 2, 3}, Int3{4, 5, 6}) == Int3{-3, 6, -3});

template <class Vector>
class AnyVec : public testing::Test {};
using OneOfEachLength = testing::Types<Half2, Byte3, Float4, Long8, Double16>;
TYPED_TEST_SUITE(AnyVec, OneOfEachLength);

TYPED_TEST(AnyVec, IndicesRunAlongMemory) {
  TypeParam vector;
  for (int i = 0; i < vector.size(); ++i) {
    vector[i] = static_cast<typename TypeParam::value_type>(i);
    EXPECT_EQ(&vector[i], &vector.template get<0>() + i);
  }
  for (int i = 0; i < vector.size(); ++i) EXPECT_EQ(std::as_const(vector)[i], i);
}

TEST(Vec, AScalarOperandMayBeOneOfTheComponents) {
  Float3 vector{2, 4, 6};
  vector /= vector.x;
  EXPECT_EQ(vector, (Float3{1, 2, 3}));
}

TEST(Vec, LengthIsEuclidean) {
  EXPECT_EQ(length(Double3{2, 3, 6}), 7);
  EXPECT_EQ(length(Half2{3000, 4000}), 5000);
  EXPECT_EQ(gale::normalize(Float2{3, -4}), (Float2{0.6F, -0.8F}));
}

TEST(Vec, MathFunctionsApplyToEachComponent) {
  const Double2 a{0.25, 4};
  EXPECT_EQ(sqrt(a), (Double2{0.5, 2}));
  EXPECT_EQ(rsqrt(a), (Double2{2, 0.5}));
  EXPECT_EQ(abs(-a), a);
  EXPECT_EQ(floor(Half2{-0.5, 1.5}), (Half2{-1, 1}));
  EXPECT_EQ(pow(a, 2), (Double2{0.0625, 16}));
  EXPECT_EQ(pow(16, a), (Double2{2, 65536}));
  EXPECT_EQ(fma(a, a, 1), (Double2{1.0625, 17}));
}

using VecOnDevice = OnDevice;

template <class Vector>
Array<Vector> small_whole_numbers(int count) {
  Array<Vector> result(count);
  for (int i = 0; i < count; ++i)
    for (int k = 0; k < Vector::size(); ++k)
      result[i][k] = static_cast<typename Vector::value_type>((i + 5 * k) % 23 - 7);
  return result;
}

template <class Vector>
void blend(Array<Vector>& values, Vector offset) {
  for (const auto i : parallel(values.size())) values[i] += clamp(2 * values[i] - offset, -9, 20);
}

template <class Vector>
class AnyVecOnDevice : public OnDevice {};
TYPED_TEST_SUITE(AnyVecOnDevice, OneOfEachLength);

TYPED_TEST(AnyVecOnDevice, ArithmeticMatchesTheHost) {
  auto actual = small_whole_numbers<TypeParam>(67);
  auto expected = Array<TypeParam>::copy_of(actual);
  const TypeParam offset = actual.get(3);
  this->run(blend<TypeParam>, actual, offset);
  blend(expected, offset);
  EXPECT_EQ(actual.to_vector(), expected.to_vector());
}

void shade(const Array<Float3>& normals, Float3 light, Array<Float4>& out) {
  for (const auto i : parallel(normals.size())) {
    const Float3 normal = normalize(normals[i]);
    const Float3 wave = sin(normal) * exp(-abs(normal));
    out[i] = {dot(normal, light), length(cross(normal, light)), sum(wave), sum(pow(normal + 2, light))};
  }
}

TEST_F(VecOnDevice, GeometryAndMathMatchTheHost) {
  const auto normals = small_whole_numbers<Float3>(67);
  const Float3 light{0.5, -0.25, 1};
  Array<Float4> actual(normals.size());
  Array<Float4> expected(normals.size());
  run(shade, normals, light, actual);
  shade(normals, light, expected);
  for (int i = 0; i < normals.size(); ++i) EXPECT_LT(length(actual.get(i) - expected.get(i)), 1e-5F) << i;
}

void summarize(const Array<Float4>& values, Array<Float4>& results) {
  Float4 total{1, 2, 3, 4};
  Float4 highest(-INFINITY);
  for (const auto i : parallel(values.size())) {
    total += values[i];
    highest = max(highest, values[i]);
    results[2] -= 2 * values[i];
  }
  results[0] = total;
  results[1] = highest;
}

TEST_F(VecOnDevice, VectorsAccumulate) {
  // Sums of small whole numbers are exact in any order.
  for (const int count : {0, 10007}) {
    const auto values = small_whole_numbers<Float4>(count);
    Array<Float4> actual(3);
    Array<Float4> expected(3);
    run(summarize, values, actual);
    summarize(values, expected);
    EXPECT_EQ(actual.to_vector(), expected.to_vector()) << count;
  }
}

void index_at_run_time(const IntArray& picks, Array<Int4>& values) {
  for (const auto i : parallel(picks.size())) {
    const int pick = picks[i];
    const Int4 before = values[i];
    Int4 local = before;
    local[pick % 4] += before[(pick + 1) % 4];
    Int8 wide(pick);
    wide[pick] = sum(local);
    values[i] = local;
    values[i][3 - pick % 4] = dot(wide, Int8{1, 2, 3, 4, 5, 6, 7, 8});
  }
}

TEST_F(VecOnDevice, IndicesMayComeFromData) {
  const auto picks = IntArray::of({3, 0, 7, 2, 5, 1, 6, 4});
  auto actual = small_whole_numbers<Int4>(8);
  auto expected = Array<Int4>::copy_of(actual);
  run(index_at_run_time, picks, actual);
  index_at_run_time(picks, expected);
  EXPECT_EQ(actual.to_vector(), expected.to_vector());
}

}  // namespace
}  // namespace gale::test
