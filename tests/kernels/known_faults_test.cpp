// Kinds of input that other kernel compilers have miscompiled, each with its result spelled out.

#include "../support/compare.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace gale::test {
namespace {

using KnownFaults = AgainstHost;

void short_circuit(const IntArray& in, IntArray& out) {
  for (auto i : parallel(in.size())) out[i] = in[i] >= 0 && in[i] <= 1 ? 100 : 200;
}

TEST_F(KnownFaults, ShortCircuit) {
  IntArray out(4);
  run(short_circuit, IntArray::of({-1, 0, 1, 2}), out);
  EXPECT_TRUE(holds(out, {200, 100, 100, 200}));
}

void guarded_access(const IntArray& a, const IntArray& divisors, const LongArray& at, IntArray& out) {
  for (auto i : parallel(a.size())) {
    out[3 * i] = i > 0 && a[i - 1] > 0;
    out[3 * i + 1] = divisors[i] != 0 ? a[i] / divisors[i] : 0;
    out[3 * i + 2] = at[i] < a.size() ? a[at[i]] : -1;
  }
}

TEST_F(KnownFaults, GuardedAccess) {
  constexpr std::int64_t unmapped = std::int64_t{1} << 44;  // A read at -1 would go unnoticed; one here faults.
  IntArray out(12);
  run(guarded_access, IntArray::of({8, -6, 9, 4}), IntArray::of({0, 2, 0, -4}),
      LongArray::of({unmapped, 0, 3, unmapped}), out);
  EXPECT_TRUE(holds(out, {0, 0, -1, 1, -3, 8, 0, 0, 4, 1, -1, -1}));
}

int signed_factor(int byte) {
  const int sign = byte < 128 ? 1 : -1;
  if (byte < 128) return 2 * sign;
  return 3 * sign;
}

void early_return(IntArray& a) {
  for (auto i : parallel(a.size())) a[i] = signed_factor(a[i]);
}

TEST_F(KnownFaults, EarlyReturn) {
  const auto a = IntArray::of({5, 200});
  run(early_return, a);
  EXPECT_TRUE(holds(a, {2, -3}));
}

void count_halvings(const FloatArray& in, IntArray& out) {
  for (auto i : parallel(in.size())) {
    float x = in[i];
    int k = 0;
    while (k < 10 && x > 1) {
      x *= 0.5f;
      ++k;
    }
    out[i] = k;
  }
}

TEST_F(KnownFaults, CompoundLoopTest) {
  IntArray out(3);
  run(count_halvings, FloatArray::of({100, 1, 1e6f}), out);
  EXPECT_TRUE(holds(out, {7, 0, 10}));
}

void store_then_continue(const IntArray& state, IntArray& x) {
  for (auto p : parallel(state.size())) {
    if (state[p] == 0) {
      x[p] = 1;
      continue;
    }
    x[p] = 2;
  }
}

TEST_F(KnownFaults, StoreThenContinue) {
  IntArray x(2);
  run(store_then_continue, IntArray::of({0, 1}), x);
  EXPECT_TRUE(holds(x, {1, 2}));
}

void do_while(IntArray& a) {
  for (auto i : parallel(a.size())) {
    int value = 0, count = 0;
    do value += 2;
    while (count++ < a[i]);
    a[i] = value;
  }
}

TEST_F(KnownFaults, DoWhile) {
  const auto a = IntArray::of({3, 0});
  run(do_while, a);
  EXPECT_TRUE(holds(a, {8, 2}));
}

void start_and_step(IntArray& a) {
  for (int i : parallel(1, 10, 2)) a[i] = 1;
}

TEST_F(KnownFaults, StartAndStep) {
  IntArray a(12);
  run(start_and_step, a);
  EXPECT_TRUE(holds(a, {0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 0}));
}

void reversed_ranges(const IntArray& starts, IntArray& a) {
  for (int i : parallel(starts[0], 0))
    for (int j : parallel(starts[1], 0)) a[i * 21 + j] = 1;
}

TEST_F(KnownFaults, ReversedRanges) {
  IntArray a(1024);
  run(reversed_ranges, IntArray::of({10, 20}), a);
  EXPECT_TRUE(holds_only(a, 0));
}

void masked_byte(const ByteArray& in, FloatArray& out) {
  for (auto i : parallel(in.size())) out[i] = static_cast<float>(((in[i] & 255) >> 4) - 8);
}

TEST_F(KnownFaults, MaskedByte) {
  FloatArray out(3);
  run(masked_byte, ByteArray::copy_of(std::array{0x00, 0x70, 0xF0}), out);
  EXPECT_TRUE(holds(out, {-8, -1, 7}));
}

void wrapping(const Array<std::uint32_t>& in, IntArray& out) {
  for (auto i : parallel(in.size())) out[i] = static_cast<std::int32_t>(in[i] * in[i]) >> 20;
}

TEST_F(KnownFaults, Wrapping) {
  IntArray out(1);
  run(wrapping, Array<std::uint32_t>::of({46341}), out);
  EXPECT_EQ(out.get(0), -2048);
}

void convert_unsigned(const Array<std::uint8_t>& bytes, const Array<std::uint16_t>& shorts, const DoubleArray& doubles,
                      FloatArray& floats, Array<std::uint32_t>& words) {
  for (auto i : parallel(bytes.size())) {
    floats[2 * i] = bytes[i];
    floats[2 * i + 1] = shorts[i];
    words[i] = static_cast<std::uint32_t>(doubles[i]);
  }
}

TEST_F(KnownFaults, UnsignedToFloat) {
  FloatArray floats(2);
  Array<std::uint32_t> words(1);
  run(convert_unsigned, Array<std::uint8_t>::of({200}), Array<std::uint16_t>::of({60000}), DoubleArray::of({3e9}),
      floats, words);
  EXPECT_TRUE(holds(floats, {200, 60000}));
  EXPECT_EQ(words.get(0), 3'000'000'000U);
}

void maximum_and_constants(const FloatArray& in, FloatArray& out) {
  float best = -infinity<float>;
  for (auto i : parallel(in.size())) best = std::max(best, in[i]);
  out[0] = best;
  out[1] = infinity<float>;
  out[2] = not_a_number<float>;
}

TEST_F(KnownFaults, Infinity) {
  FloatArray out(3);
  run(maximum_and_constants, FloatArray::of({-3, -2}), out);
  EXPECT_TRUE(holds(out, {-2, infinity<float>, not_a_number<float>}));
}

void add_all(const IntArray& in, IntArray& total) {
  for (auto i : parallel(in.size())) total[0] += in[i];
}

TEST_F(KnownFaults, OddReductions) {
  for (int n : {0, 1, 3, 1023, 1025, 100003}) {
    const auto total = IntArray::of({5});
    run(add_all, filled(n, 1), total);
    EXPECT_EQ(total.get(0), n + 5);
  }
}

void least_greatest_sum(const IntArray& in, IntArray& out) {
  int least = in[0], greatest = in[0], sum = 0;
  for (auto i : parallel(in.size())) {
    least = std::min(least, in[i]);
    greatest = std::max(greatest, in[i]);
    sum += in[i];
  }
  out[0] = least;
  out[1] = greatest;
  out[2] = sum;
}

TEST_F(KnownFaults, SeveralReductions) {
  IntArray out(3);
  run(least_greatest_sum, tabulated<int>(1024, [](auto i) { return 100 + (i + 500) % 1024; }), out);
  EXPECT_TRUE(holds(out, {100, 1123, 626176}));
}

void barrier_in_loops(KernelContext& ctx, const IntArray& lanes, IntArray& sums) {
  auto shared = ctx.local_array<int, 32>();
  const auto lane = ctx.local_id();
  for (int row = 0; row < 4; ++row)
    for (int column = 0; column < 4; ++column) {
      const int k = 4 * row + column;
      shared[lane] = lanes[lane] + k;
      ctx.barrier();
      if (lane == 0)
        for (int other = 0; other < 32; ++other) sums[k] += shared[other];
      ctx.barrier();
    }
}

TEST_F(KnownFaults, BarrierInLoops) {
  IntArray sums(16);
  run(Grid({32}, {32}), barrier_in_loops, tabulated<int>(32, [](auto lane) { return lane; }), sums);
  for (int k = 0; k < 16; ++k) EXPECT_EQ(sums.get(k), 496 + 32 * k);
}

void clear_even(IntArray& a) {
  for (auto i : parallel(0, a.size(), 2)) a[i] = 0;
}

TEST_F(KnownFaults, PartialWrite) {
  const IntArray a = filled(7, 7);
  run(clear_even, a);
  EXPECT_TRUE(holds(a, {0, 7, 0, 7, 0, 7, 0}));
}

void halve(const FloatArray& in, FloatArray& out) {
  for (auto i : parallel(in.size())) out[i] = 0.5f * in[i];
}

TEST_F(KnownFaults, SameArrayTwice) {
  const auto a = FloatArray::of({2, 4});
  run(halve, a, a);
  EXPECT_TRUE(holds(a, {1, 2}));
}

void load_past_store(IntArray& a) {
  const int p = a[1], q = a[2];
  a[1] = 10 * q;
  a[2] = 10 * p;
}

TEST_F(KnownFaults, LoadPastStore) {
  const auto a = IntArray::of({0, 1, 2, 3});
  run(load_past_store, a);
  EXPECT_TRUE(holds(a, {0, 20, 10, 3}));
}

void fill_nest(IntArray& a, int rows, int columns) {
  for (int i : parallel(rows))
    for (int j : parallel(columns)) a[i * columns + j] = 1;
}

TEST_F(KnownFaults, GridLimit) {
  IntArray a(6'000'000), total(1);
  run(fill_nest, a, 3'000'000, 2);
  run(add_all, a, total);
  EXPECT_EQ(total.get(0), 6'000'000);
}

/// Every term is needed again once the last is known, and constant indices keep the terms out of memory.
template <std::size_t... k>
double revisit_terms(double x, std::index_sequence<k...>) {
  double term = x;
  const std::array terms{(term = 0.9 * term + x / (k + 1))...};
  return ((std::get<k>(terms) * (term + k)) + ...);
}

void many_live_values(const DoubleArray& in, DoubleArray& out) {
  for (auto i : parallel(in.size())) out[i] = revisit_terms(in[i], std::make_index_sequence<100>{});
}

TEST_F(KnownFaults, RegisterPressure) {
  constexpr int size = 1 << 20, period = 251;  // Inputs repeat, so that the host computes few of them.
  const auto inputs = random_array<double>(period);
  DoubleArray results(period), out(size);
  many_live_values(inputs, results);
  run(many_live_values, tabulated<double>(size, [&](auto i) { return inputs[i % period]; }), out);
  EXPECT_TRUE(holds(out, tabulated<double>(size, [&](auto i) { return results[i % period]; }).to_vector(), 1e-12));
}

void fill_with_low_byte(Array<std::uint8_t>& a) {
  for (std::int64_t i : parallel(a.size())) a[i] = static_cast<std::uint8_t>(i & 255);
}

void copy_tail(const Array<std::uint8_t>& a, IntArray& tail) {
  for (auto i : parallel(tail.size())) tail[i] = a[a.size() - tail.size() + i];
}

TEST_F(KnownFaults, PastTwoToThe31) {
  constexpr std::int64_t size = (std::int64_t{1} << 31) + 1024;
  // OpenCL promises single allocations of only a quarter of the memory.
  if (tested_device().memory_bytes() / 4 < size) GTEST_SKIP() << "the device may not allocate " << size << " bytes";
  auto a = Array<std::uint8_t>::uninitialized(size);
  IntArray tail(2048);  // Straddles 2^31, and spares the host from fetching the whole array.
  TaskGraph graph("large");
  graph.task("fill", fill_with_low_byte, a).task("tail", copy_tail, a, tail);
  plan_for(graph).execute();
  EXPECT_TRUE(holds(tail, tabulated<int>(tail.size(), [](auto i) { return i & 255; }).to_vector()));
}

}  // namespace
}  // namespace gale::test
