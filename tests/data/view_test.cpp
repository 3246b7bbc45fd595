#include "support/on_device.hpp"

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

namespace gale::test {
namespace {

using Ints = std::vector<int>;

void times_ten(const IntArray& in, IntArray& out) {
  for (const auto i : parallel(out.size())) out[i] = 10 * in[i];
}

/// Sequential: when `out` starts one element after `in`, each step reads what the one before it wrote.
void count_on(const IntArray& in, IntArray& out) {
  for (std::int64_t i = 0; i < out.size(); ++i) out[i] = in[i] + 1;
}

TEST(Slice, SharesAndOutlivesItsArray) {
  auto a = IntArray::of({0, 1, 2, 3, 4, 5});
  auto outer = a.slice(1, 4);
  outer.slice(1, 2).fill(9);
  EXPECT_EQ(a.to_vector(), (Ints{0, 1, 9, 9, 4, 5}));
  a = {};
  EXPECT_EQ(outer.to_vector(), (Ints{1, 9, 9, 4}));
}

TEST(Slice, MustLieInsideTheViewItIsTakenFrom) {
  constexpr auto huge = std::numeric_limits<std::int64_t>::max();
  const auto view = IntArray(10).slice(2, 4);
  using Bounds = std::pair<std::int64_t, std::int64_t>;
  for (const Bounds& bounds : std::vector<Bounds>{{-1, 2}, {0, -1}, {0, 5}, {3, 2}, {5, 0}, {1, huge}, {huge, huge}})
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "reaches outside",
                        error_of([&] { view.slice(bounds.first, bounds.second); }));
}

using SliceOnDevice = OnDevice;

TEST_F(SliceOnDevice, ATaskChangesOnlyItsSlice) {
  const auto in = IntArray::of({1, 2, 3, 4, 5});
  auto out = IntArray::of({7, 7, 7, 7, 7});
  run(times_ten, in.slice(2, 3), out.slice(1, 3));
  EXPECT_EQ(out.to_vector(), (Ints{7, 30, 40, 50, 7}));
}

TEST_F(SliceOnDevice, ALaterTaskSeesASliceInTheWholeArray) {
  auto a = IntArray::of({1, 2, 3, 4});
  IntArray out(4);
  TaskGraph graph("slices");
  graph.task("part", times_ten, a.slice(0, 1), a.slice(3, 1)).task("whole", times_ten, a, out);
  plan_for(graph).execute();
  EXPECT_EQ(out.to_vector(), (Ints{10, 20, 30, 100}));
}

void reverse_rows(const IntArray& in, IntArray& out, int width) {
  for (const auto row : parallel(in.size() / width)) {
    const IntArray source = in.slice(row * width, width);
    IntArray target = out.slice(row * width, width);
    for (std::int64_t i = 0; i < source.size(); ++i) target[target.size() - 1 - i] = source[i];
  }
}

TEST_F(SliceOnDevice, KernelsTakeSlicesOfSlices) {
  IntArray out(8);
  run(reverse_rows, IntArray::of({0, 1, 2, 3, 4, 5, 6}).slice(1, 6), out.slice(2, 6), 3);
  EXPECT_EQ(out.to_vector(), (Ints{0, 0, 3, 2, 1, 6, 5, 4}));
}

using OverlapOnDevice = OnDevice;

TEST_F(OverlapOnDevice, OneArrayIsInputAndOutput) {
  auto a = IntArray::of({1, 2, 3});
  run(times_ten, a, a);
  EXPECT_EQ(a.to_vector(), (Ints{10, 20, 30}));
}

TEST_F(OverlapOnDevice, AKernelReadsThroughOneSliceWhatItWroteThroughAnother) {
  auto a = IntArray::of({5, 0, 0, 0, 0});
  run(count_on, a.slice(0, 4), a.slice(1, 4));
  EXPECT_EQ(a.to_vector(), (Ints{5, 6, 7, 8, 9}));
}

TEST_F(OverlapOnDevice, CodeForSeparateArraysIsNotReusedForOverlappingOnes) {
  auto a = IntArray::of({5, 0, 0, 0, 0});
  IntArray separate(5);
  run(count_on, a.slice(0, 4), separate.slice(1, 4));
  run(count_on, a.slice(0, 4), a.slice(1, 4));
  EXPECT_EQ(separate.to_vector(), (Ints{0, 6, 1, 1, 1}));
  EXPECT_EQ(a.to_vector(), (Ints{5, 6, 7, 8, 9}));
}

using WrappedOnDevice = OnDevice;

TEST_F(WrappedOnDevice, MemoryMovesOnEveryExecution) {
  std::array in{1, 2, 3};
  std::array out{0, 0, 0};
  TaskGraph graph("wrapped");
  auto plan = plan_for(graph.task("scale", times_ten, IntArray::wrap(in), IntArray::wrap(out)));
  plan.execute();
  EXPECT_EQ(out, (std::array{10, 20, 30}));
  in[1] = 5;
  plan.execute();
  EXPECT_EQ(out, (std::array{10, 50, 30}));
}

TEST_F(WrappedOnDevice, VectorsAndSpansAreArguments) {
  const Ints in{1, 2, 3};
  Ints out(3);
  run(times_ten, in, out);
  EXPECT_EQ(out, (Ints{10, 20, 30}));
  run(times_ten, std::span(in).last(1), std::span(out).subspan(1, 1));
  EXPECT_EQ(out, (Ints{10, 30, 30}));
}

TEST_F(WrappedOnDevice, OneVectorIsInputAndOutput) {
  Ints memory{1, 2, 3};
  run(times_ten, memory, memory);
  EXPECT_EQ(memory, (Ints{10, 20, 30}));
}

TEST_F(WrappedOnDevice, SpansOverlapInOneTask) {
  Ints memory{5, 0, 0, 0, 0};
  run(count_on, std::span(memory).first(4), std::span(memory).last(4));
  EXPECT_EQ(memory, (Ints{5, 6, 7, 8, 9}));
}

TEST_F(WrappedOnDevice, SpansOverlapInTwoTasks) {
  Ints memory{1, 2, 3, 4, 5};
  const auto front = std::span(memory).first(3);
  const auto back = std::span(memory).last(3);
  TaskGraph graph("spans");
  auto plan = plan_for(graph.task("front", times_ten, front, front).task("back", times_ten, back, back));
  plan.execute();
  EXPECT_EQ(memory, (Ints{10, 20, 300, 40, 50}));
  plan.execute();
  EXPECT_EQ(memory, (Ints{100, 200, 30000, 400, 500}));
}

}  // namespace
}  // namespace gale::test
