// What may be a kernel: template instances, lambdas and function objects.

#include "../support/compare.hpp"

#include <cstdint>
#include <functional>

namespace gale::test {
namespace {

using Callables = AgainstHost;

constexpr int size = 203;

template <class T, int factor, class Combine>
void combine(const Array<T>& in, Array<T>& out) {
  for (auto i : parallel(in.size())) out[i] = Combine{}(out[i], factor * in[i]);
}

TEST_F(Callables, TemplateInstancesStayDistinct) {
  const auto in = random_whole_numbers<int>(size), out = random_whole_numbers<int>(size);
  expect_like_host(exactly, combine<int, 2, std::plus<>>, in, out);
  expect_like_host(exactly, combine<int, 3, std::plus<>>, in, out);
  expect_like_host(exactly, combine<double, 2, std::multiplies<>>, DoubleArray::copy_of(in), DoubleArray::copy_of(out));
}

TEST_F(Callables, LambdaWithoutCaptures) {
  const auto negate = [](IntArray& a) {
    for (auto i : parallel(a.size())) a[i] = -a[i];
  };
  expect_like_host(exactly, negate, random_whole_numbers<int>(size));
}

TEST_F(Callables, CapturesByValue) {
  const auto in = FloatArray::of({1, 2, 3});
  FloatArray out(3);
  const float scale = in[1];
  run([in, out, scale]() mutable {
    for (auto i : parallel(in.size())) out[i] = scale * in[i];
  });
  EXPECT_TRUE(holds(out, {2, 4, 6}));
}

TEST_F(Callables, CapturesByReferenceAreReadWhenTheTaskIsAdded) {
  auto a = IntArray::of({1, 2, 3});
  int offset = 10;
  TaskGraph graph("captures");
  graph.task("add", [&] {
    for (auto i : parallel(a.size())) a[i] += offset;
  });
  offset = 500;
  plan_for(graph).execute();
  EXPECT_TRUE(holds(a, {11, 12, 13}));
}

TEST_F(Callables, GenericLambda) {
  const auto scale = [](auto& a, auto factor) {
    for (auto i : parallel(a.size())) a[i] *= factor;
  };
  expect_like_host(exactly, scale, random_array<float>(size), 1.5f);
  expect_like_host(exactly, scale, random_whole_numbers<std::int64_t>(size), 1 << 30);
}

struct Affine {
  int slope, intercept;

  void operator()(IntArray& a) const {
    for (auto i : parallel(a.size())) a[i] = slope * a[i] + intercept;
  }
};

TEST_F(Callables, FunctionObject) { expect_like_host(exactly, Affine{3, -4}, random_whole_numbers<int>(size)); }

template <class Body>
void for_each_index(std::int64_t count, Body body) {
  for (auto i : parallel(count)) body(i);
}

void lambdas_inside(const IntArray& in, IntArray& out) {
  const auto twice = [](auto function, int x) { return function(function(x)); };
  int total = 0;
  for_each_index(in.size(), [&](std::int64_t i) { total += in[i]; });
  for_each_index(in.size(),
                 [&, total](std::int64_t i) { out[i] = twice([=](int x) { return 2 * x + total; }, in[i]); });
}

TEST_F(Callables, ParallelLoopsInHelpersThatTakeLambdas) {
  expect_like_host(exactly, lambdas_inside, random_whole_numbers<int>(size), IntArray(size));
}

void scalars_of_every_type(DoubleArray& out, bool flag, std::int8_t byte, std::uint16_t word, std::int64_t wide,
                           float single, const double& real) {
  out[0] = flag;
  out[1] = byte;
  out[2] = word;
  out[3] = static_cast<double>(wide);
  out[4] = single;
  out[5] = real;
}

TEST_F(Callables, ScalarArgumentsConvertAsInACall) {
  DoubleArray out(6);
  run(scalars_of_every_type, out, true, -100, 60000, -5'000'000'000, 3, 0.1);
  EXPECT_TRUE(holds(out, {1, -100, 60000, -5e9, 3, 0.1}));
}

}  // namespace
}  // namespace gale::test
