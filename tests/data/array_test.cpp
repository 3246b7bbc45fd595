#include "support/on_device.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <list>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace gale::test {
namespace {

using Ints = std::vector<int>;
using testing::IsSubstring;

TEST(Array, StartsAsZeros) {
  const IntArray a(5);
  EXPECT_EQ(a.to_vector(), Ints(5, 0));
  EXPECT_EQ(a.size(), 5);
  EXPECT_EQ(a.size_bytes(), 20);
  EXPECT_FALSE(a.empty());
}

TEST(Array, MayBeEmpty) {
  for (IntArray a : {IntArray(), IntArray(0), IntArray::of({}), IntArray::wrap({}), IntArray(3).slice(3, 0)}) {
    a.fill(1);
    EXPECT_TRUE(a.empty());
    EXPECT_EQ(a.begin(), a.end());
    EXPECT_TRUE(a.span().empty());
    EXPECT_EQ(a.to_vector(), Ints{});
  }
}

TEST(Array, RefusesImpossibleSizes) {
  using Limits = std::numeric_limits<std::int64_t>;
  // The bytes of 2^61 doubles wrap round to zero.
  for (const std::int64_t size : {std::int64_t{-1}, Limits::min(), std::int64_t{1} << 61, Limits::max()}) {
    EXPECT_THROW(DoubleArray{size}, Error) << size;
    EXPECT_THROW(DoubleArray::uninitialized(size), Error) << size;
  }
}

TEST(Array, CopyOfConvertsAnyRangeAndDoesNotShare) {
  std::list<double> source{1.5, 2.5, -3.5};
  const auto a = IntArray::copy_of(source);
  source.front() = 9;
  IntArray::copy_of(a).fill(9);
  EXPECT_EQ(a.to_vector(), (Ints{1, 2, -3}));
}

TEST(Array, CopiesShareElementsAndKeepThemAlive) {
  IntArray copy;
  {
    auto original = IntArray::of({1, 2, 3});
    copy = original;
    original[0] = 7;
    original.set(2, 9);
  }
  EXPECT_EQ(copy.to_vector(), (Ints{7, 2, 9}));
}

TEST(Array, WrapUsesTheCallersMemory) {
  Ints memory{1, 2, 3};
  auto a = IntArray::wrap(memory);
  a[0] = 7;
  memory[1] = 8;
  EXPECT_EQ(a.data(), memory.data());
  EXPECT_EQ(a.get(1), 8);
  EXPECT_EQ(memory, (Ints{7, 8, 3}));
}

TEST(Array, ConcatCopiesInOrder) {
  auto a = IntArray::of({1, 2, 3});
  const auto joined = IntArray::concat(a, IntArray(), a.slice(1, 2), IntArray::of({4}));
  a.clear();
  EXPECT_EQ(joined.to_vector(), (Ints{1, 2, 3, 2, 3, 4}));
  EXPECT_EQ(a.to_vector(), Ints(3, 0));
}

TEST(Array, AtChecksTheIndex) {
  auto a = IntArray::of({1, 2, 3});
  a.at(2) = 9;
  EXPECT_EQ(std::as_const(a).at(2), 9);
  for (const int index : {-1, 3}) {
    EXPECT_PRED_FORMAT2(IsSubstring, "outside the array", error_of([&] { a.at(index); }));
    EXPECT_PRED_FORMAT2(IsSubstring, "outside the array", error_of([&] { std::as_const(a).at(index); }));
  }
}

TEST(Array, WorksWithStandardAlgorithms) {
  auto a = IntArray::uninitialized(4);
  std::iota(a.begin(), a.end(), 1);
  std::ranges::reverse(a);
  EXPECT_EQ(a.to_vector(), (Ints{4, 3, 2, 1}));
  std::ranges::sort(a.span());
  const auto view = std::as_const(a).span();
  EXPECT_EQ(Ints(view.begin(), view.end()), (Ints{1, 2, 3, 4}));
}

void increment(IntArray& a) {
  for (const auto i : parallel(a.size())) a.set(i, a.get(i) + 1);
}

using ArrayOnDevice = OnDevice;

TEST_F(ArrayOnDevice, EveryWayOfReadingSeesTheResult) {
  struct Reader {
    const char* name;
    int (*read)(const IntArray&);
  };
  auto a = IntArray::of({0, 10});
  int expected = 10;
  for (const auto& [name, read] : {
           Reader{"[]", [](const IntArray& from) { return from[1]; }},
           Reader{"get", [](const IntArray& from) { return from.get(1); }},
           Reader{"at", [](const IntArray& from) { return from.at(1); }},
           Reader{"data", [](const IntArray& from) { return from.data()[1]; }},
           Reader{"end", [](const IntArray& from) { return from.end()[-1]; }},
           Reader{"span", [](const IntArray& from) { return from.span()[1]; }},
           Reader{"to_vector", [](const IntArray& from) { return from.to_vector()[1]; }},
           Reader{"slice", [](const IntArray& from) { return from.slice(1, 1).get(0); }},
           Reader{"copy_of", [](const IntArray& from) { return IntArray::copy_of(from).get(1); }},
           Reader{"concat", [](const IntArray& from) { return IntArray::concat(from, from).get(3); }},
       }) {
    run(increment, a);
    EXPECT_EQ(read(a), ++expected) << name;
  }
}

TEST_F(ArrayOnDevice, EveryWayOfWritingReachesTheKernelAndKeepsTheRest) {
  struct Writer {
    const char* name;
    void (*write)(IntArray&);
  };
  for (const auto& [name, write] : {
           Writer{"[]", [](IntArray& to) { to[1] = 50; }},
           Writer{"set", [](IntArray& to) { to.set(1, 50); }},
           Writer{"at", [](IntArray& to) { to.at(1) = 50; }},
           Writer{"data", [](IntArray& to) { to.data()[1] = 50; }},
           Writer{"begin", [](IntArray& to) { to.begin()[1] = 50; }},
           Writer{"span", [](IntArray& to) { to.span()[1] = 50; }},
           Writer{"fill of a slice", [](IntArray& to) { to.slice(1, 1).fill(50); }},
       }) {
    IntArray a(3);
    run(increment, a);
    write(a);
    run(increment, a);
    EXPECT_EQ(a.to_vector(), (Ints{2, 51, 2})) << name;
  }
}

TEST_F(ArrayOnDevice, FillReplacesWhatTheDeviceWrote) {
  IntArray a(3);
  run(increment, a);
  a.fill(7);
  run(increment, a);
  EXPECT_EQ(a.to_vector(), Ints(3, 8));
}

TEST_F(ArrayOnDevice, ASpanStaysCoherentAcrossExecutions) {
  IntArray a(3);
  TaskGraph graph("span");
  auto plan = plan_for(graph.task("increment", increment, a));
  const auto view = a.span();
  plan.execute();
  EXPECT_EQ(view[0], 1);
  view[0] = 5;
  plan.execute();
  EXPECT_EQ(Ints(view.begin(), view.end()), (Ints{6, 2, 2}));
}

TEST_F(ArrayOnDevice, AnEmptyArrayIsAValidArgument) {
  for (const IntArray& a : {IntArray(), IntArray(0)}) EXPECT_NO_THROW(run(increment, a));
}

void use_whole_arrays(const IntArray& in, IntArray& filled, LongArray& facts) {
  filled.fill(in.at(1));
  std::int64_t total = 0;
  for (const int value : in) total += value;
  facts[0] = total;
  facts[1] = in.size();
  facts[2] = in.size_bytes();
}

TEST_F(ArrayOnDevice, KernelsFillIterateAndMeasure) {
  IntArray filled(5);
  LongArray facts(3);
  run(use_whole_arrays, IntArray::of({1, 20, 300}), filled, facts);
  EXPECT_EQ(filled.to_vector(), Ints(5, 20));
  EXPECT_EQ(facts.to_vector(), (std::vector<std::int64_t>{321, 3, 12}));
}

void halve_each_type(ByteArray& bytes, ShortArray& shorts, CharArray& chars, LongArray& longs, DoubleArray& doubles) {
  for (const auto i : parallel(bytes.size())) {
    bytes[i] /= 2;
    shorts[i] /= 2;
    chars[i] /= 2;
    longs[i] /= 2;
    doubles[i] /= 2;
  }
}

TEST_F(ArrayOnDevice, ElementsKeepTheirWidthAndSign) {
  auto bytes = ByteArray::of({-128, 127});
  auto shorts = ShortArray::of({-32768, 32767});
  auto chars = CharArray::of({0xfffe, 2});
  auto longs = LongArray::of({-10'000'000'002, 10'000'000'002});
  auto doubles = DoubleArray::of({0x1p1000, 1 + 0x1p-52});
  run(halve_each_type, bytes, shorts, chars, longs, doubles);
  EXPECT_EQ(bytes.to_vector(), (std::vector<std::int8_t>{-64, 63}));
  EXPECT_EQ(shorts.to_vector(), (std::vector<std::int16_t>{-16384, 16383}));
  EXPECT_EQ(chars.to_vector(), (std::vector<char16_t>{0x7fff, 1}));
  EXPECT_EQ(longs.to_vector(), (std::vector<std::int64_t>{-5'000'000'001, 5'000'000'001}));
  EXPECT_EQ(doubles.to_vector(), (std::vector<double>{0x1p999, 0.5 + 0x1p-53}));
}

}  // namespace
}  // namespace gale::test
