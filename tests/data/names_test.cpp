#include "support/on_device.hpp"

#include <algorithm>
#include <cmath>

// This file stands outside namespace gale, to look names up as a user's program does.
using namespace gale;
using namespace std;

namespace {

static_assert(min(1, 2) == 1 && min(1, 0.5) == 0.5 && max(1.0F, 2.0F) == 2 && max({1, 3, 2}) == 3);
static_assert(clamp(5, 0, 3) == 3 && clamp(0.5F, 0, 1) == 0.5F && min(Half(1), Half(2)) == 1);
static_assert(min(Int2{1, 5}, Int2{3, 2}) == Int2{1, 2} && max(Int2{1, 5}, 3) == Int2{3, 5});
static_assert(clamp(Int2{-1, 9}, Int2(0), Int2(3)) == Int2{0, 3});

TEST(Names, ScalarAndVectorMathLiveTogether) {
  EXPECT_EQ(abs(-1.5F), 1.5F);
  EXPECT_EQ(sqrt(Half(4)), 2);
  EXPECT_EQ(pow(Float2{2, 3}, Float2(2)), (Float2{4, 9}));
}

void dot(const Array<Float2>& a, FloatArray& out) {
  for (const auto i : parallel(a.size())) out[i] = dot(a[i], a[i]);
}

void sum(const FloatArray& in, FloatArray& total) {
  for (const auto i : parallel(in.size())) total[0] += in[i];
}

void normalize(FloatArray& values, const FloatArray& total) {
  for (const auto i : parallel(values.size())) values[i] /= total[0];
}

using NamesOnDevice = gale::test::OnDevice;

TEST_F(NamesOnDevice, KernelsMayBeNamedLikeVectorFunctions) {
  FloatArray shares(2);
  FloatArray total(1);
  TaskGraph graph("names");
  graph.task("dot", dot, Array<Float2>::of({{1, 1}, {2, 0}}), shares)
      .task("sum", sum, shares, total)
      .task("normalize", normalize, shares, total);
  plan_for(graph).execute();
  EXPECT_FLOAT_EQ(shares.get(0), 1.0F / 3);
  EXPECT_FLOAT_EQ(shares.get(1), 2.0F / 3);
}

}  // namespace
