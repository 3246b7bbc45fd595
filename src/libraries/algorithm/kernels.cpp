// The jobs as Gale kernels. Each group takes one tile of the array, and no group waits for another.

#include "jobs.hpp"

#include <gale/atomic.hpp>
#include <gale/kernel_context.hpp>
#include <gale/parallel.hpp>

#include <array>
#include <utility>

namespace gale::algorithm {
namespace {

using provider::Builder;

constexpr int side = 16, threads = side * side, each = 8, tile = threads * each;

std::int64_t tiles_of(std::int64_t n) { return (n + tile - 1) / tile; }
Grid grid_of(std::int64_t n) { return Grid({tiles_of(n) * threads}, {threads}); }

/// Leaves gaps in a local array, so that threads with a run of elements each use different memory banks.
constexpr int spaced(int index) { return index + index / 32; }

/// The sum of `value` over the earlier threads of the group.
template <class T>
T sum_before(KernelContext& ctx, T value) {
  const auto within_row = ctx.local_array<T, spaced(threads)>();
  const auto of_row = ctx.local_array<T, side>();
  const auto thread = static_cast<int>(ctx.local_id());
  within_row[spaced(thread)] = value;
  ctx.barrier();
  if (thread < side) {
    T sum = 0;
    for (int i = 0; i < side; ++i) sum += std::exchange(within_row[spaced(thread * side + i)], sum);
    of_row[thread] = sum;
  }
  ctx.barrier();
  T sum = 0;
  for (int row = 0; row < side; ++row) sum += row < thread / side ? of_row[row] : 0;
  return sum + within_row[spaced(thread)];
}

template <class T>
void sum_tiles(KernelContext& ctx, const Array<T>& in, Array<T>& sums) {
  T sum = 0;
  for (int k = 0; k < each; ++k)
    if (const std::int64_t i = ctx.group_id() * tile + k * threads + ctx.local_id(); i < in.size()) sum += in[i];
  sum += sum_before(ctx, sum);
  if (ctx.local_id() == threads - 1) sums[ctx.group_id()] = sum;
}

template <class T>
void scan_tiles(KernelContext& ctx, const Array<T>& in, const Array<T>& starts, Array<T>& out, bool is_inclusive) {
  const auto elements = ctx.local_array<T, spaced(tile)>();
  const auto thread = static_cast<int>(ctx.local_id());
  const std::int64_t first = ctx.group_id() * tile;
  for (int k = 0; k < each; ++k) {
    const int i = k * threads + thread;
    elements[spaced(i)] = first + i < in.size() ? in[first + i] : 0;
  }
  ctx.barrier();
  T sum = 0;
  for (int k = 0; k < each; ++k) {
    T& element = elements[spaced(thread * each + k)];
    const T before = std::exchange(sum, sum + element);
    element = is_inclusive ? sum : before;
  }
  const T start = sum_before(ctx, sum) + (starts.empty() ? 0 : starts[ctx.group_id()]);
  for (int k = 0; k < each; ++k) elements[spaced(thread * each + k)] += start;
  ctx.barrier();
  for (int k = 0; k < each; ++k)
    if (const int i = k * threads + thread; first + i < in.size()) out[first + i] = elements[spaced(i)];
}

template <class T>
void add(const Scan<T>& scan, Builder& builder) {
  const std::int64_t n = scan.in.size();
  Array<T> starts;
  if (n > tile) {
    starts = builder.scratch<T>(tiles_of(n));
    builder.task(grid_of(n), sum_tiles<T>, scan.in, starts);
    add(Scan<T>{starts, starts, false}, builder);
  }
  builder.task(grid_of(n), scan_tiles<T>, scan.in, starts, scan.out, scan.is_inclusive);
}

constexpr int digit_bits = 4, radix = 1 << digit_bits;

template <class Bits>
int digit_of(const Array<Bits>& keys, std::int64_t i, const Ranking<Bits>& rank, int pass) {
  return static_cast<int>(rank(keys[i]) >> (pass * digit_bits)) & (radix - 1);
}

/// `counts` has a row for each digit and a column for each tile, so its scan tells where their keys go.
template <class Bits>
void count_digits(KernelContext& ctx, const Array<Bits>& keys, Array<Bits32>& counts, Ranking<Bits> rank, int pass) {
  const auto of_digit = ctx.local_array<Bits32, radix>();
  const std::int64_t thread = ctx.local_id();
  if (thread < radix) of_digit[thread] = 0;
  ctx.barrier();
  for (int k = 0; k < each; ++k)
    if (const std::int64_t i = ctx.group_id() * tile + k * threads + thread; i < keys.size())
      atomic_add(of_digit[digit_of(keys, i, rank, pass)], 1);
  ctx.barrier();
  if (thread < radix) counts[thread * ctx.group_count() + ctx.group_id()] = of_digit[thread];
}

/// Orders the tile by the digit in group memory first, so that neighbouring threads write neighbouring elements.
template <class Bits, class Value>
void distribute(KernelContext& ctx, const Array<Bits>& keys, const Array<Value>& values, const Array<Bits32>& starts,
                Array<Bits>& keys_out, Array<Value>& values_out, Ranking<Bits> rank, int pass) {
  const auto digits = ctx.local_array<std::uint8_t, tile>();
  const auto places = ctx.local_array<Bits32, spaced(radix * threads)>();  // For each digit, and each thread's run.
  const auto sources = ctx.local_array<std::uint16_t, tile>();
  const auto to_output = ctx.local_array<Bits32, radix>();
  const auto thread = static_cast<int>(ctx.local_id());
  const std::int64_t first = ctx.group_id() * tile;
  for (int k = 0; k < each; ++k) {
    const int i = k * threads + thread;
    digits[i] = static_cast<std::uint8_t>(first + i < keys.size() ? digit_of(keys, first + i, rank, pass) : radix - 1);
  }
  for (int digit = 0; digit < radix; ++digit) places[spaced(digit * threads + thread)] = 0;
  ctx.barrier();
  for (int k = 0; k < each; ++k) ++places[spaced(digits[thread * each + k] * threads + thread)];
  ctx.barrier();

  Bits32 sum = 0;
  for (int k = 0; k < radix; ++k) sum += places[spaced(thread * radix + k)];
  Bits32 place = sum_before(ctx, sum);
  if (const int digit = thread * radix / threads; thread * radix % threads == 0)
    to_output[digit] = starts[digit * ctx.group_count() + ctx.group_id()] - place;
  for (int k = 0; k < radix; ++k) place += std::exchange(places[spaced(thread * radix + k)], place);
  ctx.barrier();

  for (int k = 0; k < each; ++k) {
    const int i = thread * each + k;
    sources[places[spaced(digits[i] * threads + thread)]++] = static_cast<std::uint16_t>(i);
  }
  ctx.barrier();
  for (int k = 0; k < each; ++k) {
    const int i = k * threads + thread, source = sources[i];
    if (first + i >= keys.size()) continue;
    const Bits32 target = to_output[digits[source]] + i;
    keys_out[target] = keys[first + source];
    if (!values.empty()) values_out[target] = values[first + source];
  }
}

/// A radix sort from the lowest digit up. The number of passes is even, so the first writes to scratch and the last to
/// the output.
template <class Bits, class Value>
void add(const Sort<Bits, Value>& sort, Builder& builder) {
  // Passed by reference, so that the passes share their compiled kernels.
  static constexpr std::array passes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const std::int64_t n = sort.keys.size();
  const Ranking<Bits> rank(sort.kind, sort.descends);
  const Array<Bits32> starts = builder.scratch<Bits32>(radix * tiles_of(n));
  const std::array keys_out{builder.scratch<Bits>(n), sort.sorted_keys};
  const std::array values_out{builder.scratch<Value>(sort.values.size()), sort.sorted_values};
  Array<Bits> keys = sort.keys;
  Array<Value> values = sort.values;
  for (const int& pass : std::span(passes).first(rank.width / digit_bits)) {
    builder.task(grid_of(n), count_digits<Bits>, keys, starts, rank, std::cref(pass));
    add(Scan<Bits32>{starts, starts, false}, builder);
    builder.task(grid_of(n), distribute<Bits, Value>, keys, values, starts, keys_out[pass % 2], values_out[pass % 2],
                 rank, std::cref(pass));
    keys = keys_out[pass % 2];
    values = values_out[pass % 2];
  }
}

template <class Flag>
void mark(const Array<Flag>& flags, Array<Bits32>& marks) {
  for (std::int64_t i : parallel(flags.size())) marks[i] = flags[i] != 0;
}

template <class Bits>
void keep_marked(const Array<Bits>& in, const Array<Bits32>& kept_so_far, Array<Bits>& out, IntArray& count) {
  for (std::int64_t i : parallel(in.size())) {
    const Bits32 before = i == 0 ? 0 : kept_so_far[i - 1];
    if (kept_so_far[i] != before) out[before] = in[i];
  }
  count[0] = static_cast<std::int32_t>(kept_so_far[in.size() - 1]);
}

template <class Bits, class Flag>
void add(const Compaction<Bits, Flag>& compaction, Builder& builder) {
  const Array<Bits32> marks = builder.scratch<Bits32>(compaction.in.size());
  builder.task(mark<Flag>, compaction.flags, marks);
  add(Scan<Bits32>{marks, marks, true}, builder);
  builder.task(keep_marked<Bits>, compaction.in, marks, compaction.out, compaction.count);
}

}  // namespace

void add_as_kernels(const Job& job, Builder& builder) {
  std::visit([&](const auto& which) { add(which, builder); }, job);
}

}  // namespace gale::algorithm
