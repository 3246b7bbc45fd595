// The jobs on the CPU.

#include "jobs.hpp"
#include "radix_sort.hpp"

#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

namespace gale::algorithm {
namespace {

using provider::Builder;
using provider::Dispatch;

struct Block {
  std::int64_t begin, end;
};

/// Calls `finish(block, sum of the earlier blocks' totals)` for each block, while `total(block)` still has it in the
/// cache. The blocks are the same for any number of cores, and so are the bits of floating-point sums.
template <class Sum, class Total, class Finish>
void for_each_block(std::int64_t n, Total total, Finish finish) {
  constexpr std::int64_t length = 1 << 15;
  if (n <= length) return finish(Block{0, n}, Sum{0});
  using Step = std::pair<Block, Sum>;
  constexpr auto in_order = tbb::filter_mode::serial_in_order, at_once = tbb::filter_mode::parallel;
  std::int64_t next = 0;
  Sum so_far = 0;
  const auto cut = [&](tbb::flow_control& control) {
    if (next == n) control.stop();
    const std::int64_t begin = std::exchange(next, std::min(next + length, n));
    return Block{begin, next};
  };
  const auto measure = [&](Block block) { return Step{block, total(block)}; };
  const auto carry = [&](Step step) { return Step{step.first, std::exchange(so_far, so_far + step.second)}; };
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_pipeline(
        2 * static_cast<std::size_t>(tbb::this_task_arena::max_concurrency()),
        tbb::make_filter<void, Block>(in_order, cut) & tbb::make_filter<Block, Step>(at_once, measure) &
            tbb::make_filter<Step, Step>(in_order, carry) &
            tbb::make_filter<Step, void>(at_once, [&](Step step) { finish(step.first, step.second); }));
  });
}

template <class T>
T sum_of(const T* elements, Block block) {
  std::array<T, 16> lanes{};
  std::int64_t i = block.begin;
  for (; i + std::ssize(lanes) <= block.end; i += std::ssize(lanes))
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) lanes[lane] += elements[i + lane];
  return std::accumulate(elements + i, elements + block.end, std::reduce(lanes.begin(), lanes.end()));
}

/// Sums in fours, so that only one addition in four waits for the one before. The start is added last, since small
/// elements would be lost in it.
template <bool is_inclusive, class T>
void scan_block(const T* in, T* out, Block block, T start) {
  T sum = 0;
  std::int64_t i = block.begin;
  for (; i + 4 <= block.end; i += 4) {
    const T one = in[i], two = one + in[i + 1], three = two + in[i + 2], four = three + in[i + 3];
    const std::array sums{T{0}, one, two, three, four};
    const T base = start + sum;
    for (int k = 0; k < 4; ++k) out[i + k] = base + sums[k + is_inclusive];
    sum += four;
  }
  for (; i < block.end; ++i) {
    const T before = std::exchange(sum, sum + in[i]);
    out[i] = start + (is_inclusive ? sum : before);
  }
}

template <class T>
void add(const Scan<T>& scan, Builder& builder) {
  const auto finish = scan.is_inclusive ? scan_block<true, T> : scan_block<false, T>;
  builder.call({reads(scan.in), writes(scan.out)}, [=, n = scan.in.size()](const Dispatch& d) {
    const T* in = d.pointer<T>(0);
    for_each_block<T>(
        n, [&](Block block) { return sum_of(in, block); },
        [&](Block block, T start) { finish(in, d.pointer<T>(1), block, start); });
  });
}

template <bool has_values, class Bits, class Value>
void add_sort(const Sort<Bits, Value>& sort, Builder& builder) {
  const std::int64_t n = sort.keys.size();
  const RadixSort<Bits, Value, has_values> sorter{Ranking<Bits>(sort.kind, sort.descends)};
  builder.call({reads(sort.keys), reads(sort.values), writes(sort.sorted_keys), writes(sort.sorted_values),
                writes(builder.scratch<Bits>(n)), writes(builder.scratch<Value>(sort.values.size()))},
               [=](const Dispatch& d) {
                 tbb::this_task_arena::isolate([&] {
                   sorter({d.pointer<Bits>(0), d.pointer<Value>(1)}, {d.pointer<Bits>(2), d.pointer<Value>(3)},
                          {d.pointer<Bits>(4), d.pointer<Value>(5)}, n);
                 });
               });
}

template <class Bits, class Value>
void add(const Sort<Bits, Value>& sort, Builder& builder) {
  sort.values.empty() ? add_sort<false>(sort, builder) : add_sort<true>(sort, builder);
}

/// Stores every element, and steps on only past those that are kept: a branch on the flag would be mispredicted.
/// Returns the end of the output.
template <class Bits, class Flag>
std::int32_t compact_block(const Bits* in, const Flag* flags, Bits* out, Block block, std::int32_t start) {
  std::int64_t end = block.end, place = start;
  while (end > block.begin && flags[end - 1] == 0) --end;  // The place after the last belongs to another block.
  for (std::int64_t i = block.begin; i < end; ++i) {
    out[place] = in[i];
    place += flags[i] != 0;
  }
  return static_cast<std::int32_t>(place);
}

template <class Bits, class Flag>
void add(const Compaction<Bits, Flag>& compaction, Builder& builder) {
  builder.call({reads(compaction.in), reads(compaction.flags), updates(compaction.out), writes(compaction.count)},
               [n = compaction.in.size()](const Dispatch& d) {
                 const Flag* flags = d.pointer<Flag>(1);
                 const auto count_kept = [&](Block block) {
                   std::int32_t kept = 0;
                   for (std::int64_t i = block.begin; i < block.end; ++i) kept += flags[i] != 0;
                   return kept;
                 };
                 for_each_block<std::int32_t>(n, count_kept, [&](Block block, std::int32_t start) {
                   const std::int32_t end = compact_block(d.pointer<Bits>(0), flags, d.pointer<Bits>(2), block, start);
                   if (block.end == n) *d.pointer<std::int32_t>(3) = end;
                 });
               });
}

}  // namespace

GALE_EXPORT void gale_add_job(const Job& job, Builder& builder) {
  builder.note("runs on oneTBB");
  std::visit([&](const auto& which) { add(which, builder); }, job);
}

}  // namespace gale::algorithm
