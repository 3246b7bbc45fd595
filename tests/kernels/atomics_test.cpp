// Atomic updates. Their order is free, so each test looks only at what every order gives.

#include "../support/compare.hpp"

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace gale::test {
namespace {

constexpr int group = 64, items = 8 * group;

enum Cell : std::uint8_t { sum, least, greatest, tickets, last, doubled_count, untouched, cell_count };

/// What one work-item saw.
enum Seen : std::uint8_t { ticket, predecessor, old_least, old_greatest, refused, seen_count };

template <class T, class Cells>
void update_cells(Cells& cells, T value, Array<T>& seen, std::int64_t item) {
  atomic_add(cells[sum], value);
  seen[item * seen_count + old_least] = atomic_min(cells[least], value);
  seen[item * seen_count + old_greatest] = atomic_max(cells[greatest], value);
  seen[item * seen_count + ticket] = atomic_add(cells[tickets], 1);
  seen[item * seen_count + predecessor] = atomic_exchange(cells[last], value);
  seen[item * seen_count + refused] = atomic_compare_exchange(cells[untouched], 1, 2);
  for (T expected = 0;;) {
    const T found = atomic_compare_exchange(cells[doubled_count], expected, expected + 2);
    if (found == expected) break;
    expected = found;
  }
}

template <class T>
void update_in_parallel_loop(const Array<T>& in, Array<T>& cells, Array<T>& seen) {
  for (auto i : parallel(in.size())) update_cells(cells, in[i], seen, i);
}

template <class T>
void update_local_array(KernelContext& ctx, const Array<T>& in, Array<T>& cells, Array<T>& seen) {
  auto shared = ctx.local_array<T, cell_count>();
  const auto id = ctx.local_id(), own_cell = ctx.group_id() * cell_count + id;
  if (id < cell_count) shared[id] = cells[own_cell];
  ctx.barrier();
  update_cells(shared, in[ctx.global_id()], seen, ctx.global_id());
  ctx.barrier();
  if (id < cell_count) cells[own_cell] = shared[id];
}

template <class T>
class Atomics : public AgainstHost {
 protected:
  static constexpr T start = 5;

  /// Negative values tell signed from unsigned order, and wide ones use both halves of 64 bits.
  Array<T> inputs() {
    constexpr std::int64_t reach = sizeof(T) == 8 ? std::int64_t{1} << 40 : 1000;
    return Array<T>::copy_of(random_array(items, -reach, reach));
  }

  /// Checks the cells that `count` work-items, from `first` on, have shared.
  static void expect_some_order(const Array<T>& in, const Array<T>& cells, const Array<T>& seen, std::int64_t first,
                                int count) {
    const auto seen_as = [&](Seen what) {
      return tabulated<T>(count, [&](auto i) { return seen[(first + i) * seen_count + what]; });
    };
    const auto values = Array<T>::concat(Array<T>::of({start}), in.slice(first, count));
    T total = 0;
    for (T value : values) total += value;
    EXPECT_EQ(cells[sum], total);
    EXPECT_EQ(cells[least], sorted(values).front());
    EXPECT_EQ(cells[greatest], sorted(values).back());
    EXPECT_EQ(sorted(seen_as(old_least)).back(), start);
    EXPECT_EQ(sorted(seen_as(old_greatest)).front(), start);
    EXPECT_EQ(cells[tickets], start + static_cast<T>(count));
    EXPECT_EQ(sorted(seen_as(ticket)),
              tabulated<T>(count, [](auto i) { return start + static_cast<T>(i); }).to_vector());
    EXPECT_EQ(sorted(Array<T>::concat(seen_as(predecessor), cells.slice(last, 1))), sorted(values));
    EXPECT_EQ(cells[doubled_count], start + static_cast<T>(2 * count));
    EXPECT_EQ(cells[untouched], start);
    EXPECT_TRUE(holds_only(seen_as(refused), start));
  }

 private:
  static std::vector<T> sorted(const Array<T>& array) {
    std::vector<T> values = array.to_vector();
    std::sort(values.begin(), values.end());
    return values;
  }
};

using AtomicTypes = testing::Types<std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, float, double>;
TYPED_TEST_SUITE(Atomics, AtomicTypes);

constexpr int seen_size = seen_count * items;

TYPED_TEST(Atomics, OnArrays) {
  const auto in = this->inputs(), cells = filled(cell_count, this->start);
  Array<TypeParam> seen(seen_size);
  this->run(update_in_parallel_loop<TypeParam>, in, cells, seen);
  this->expect_some_order(in, cells, seen, 0, items);
}

TYPED_TEST(Atomics, OnLocalArrays) {
  constexpr std::int64_t groups = items / group;
  const auto in = this->inputs(), cells = filled(groups * cell_count, this->start);
  Array<TypeParam> seen(seen_size);
  this->run(Grid({items}, {group}), update_local_array<TypeParam>, in, cells, seen);
  for (std::int64_t index = 0; index < groups; ++index)
    this->expect_some_order(in, cells.slice(index * cell_count, cell_count), seen, index * group, group);
}

using AtomicUses = AgainstHost;

void atomic_extremes(KernelContext& ctx, const FloatArray& in, FloatArray& out) {
  atomic_min(out[0], in[ctx.global_id()]);
  atomic_max(out[1], in[ctx.global_id()]);
}

TEST_F(AtomicUses, NanChangesNoExtreme) {
  auto in = random_array<float>(items);
  for (int i = 0; i < items; i += 3) in[i] = i % 2 == 0 ? not_a_number<float> : -not_a_number<float>;
  expect_grid_like_host(exactly, Grid({items}), atomic_extremes, in, FloatArray(2));
}

void keep_positive(const IntArray& in, IntArray& count, IntArray& out) {
  for (auto i : parallel(in.size()))
    if (in[i] > 0) out[atomic_add(count[0], 1)] = in[i];
}

TEST_F(AtomicUses, Compaction) {
  const auto in = random_array<int>(items);
  IntArray count(1), out(items);
  run(keep_positive, in, count, out);
  std::vector<int> expected = in.to_vector();
  std::erase_if(expected, [](int value) { return value <= 0; });
  ASSERT_EQ(count.get(0), std::ssize(expected));
  EXPECT_TRUE(std::is_permutation(expected.begin(), expected.end(), out.begin()));
}

}  // namespace
}  // namespace gale::test
