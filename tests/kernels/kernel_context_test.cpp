// Kernels that run once per work-item of a Grid.

#include "../support/compare.hpp"

#include <cstdint>
#include <functional>
#include <utility>

namespace gale::test {
namespace {

using WorkItems = AgainstHost;

std::int64_t flat_id(const KernelContext& ctx) {
  return ctx.global_id(0) + ctx.global_size(0) * (ctx.global_id(1) + ctx.global_size(1) * ctx.global_id(2));
}

std::int64_t items_of(const Grid& grid) {
  const auto global = grid.shape().global;
  return global[0] * global[1] * global[2];
}

constexpr std::int64_t facts_per_item = 18;

void record_position(KernelContext& ctx, LongArray& out) {
  std::int64_t next = flat_id(ctx) * facts_per_item;
  for (int d = 0; d < 3; ++d)
    for (std::int64_t fact : {ctx.global_id(d), ctx.local_id(d), ctx.group_id(d), ctx.global_size(d), ctx.local_size(d),
                              ctx.group_count(d)})
      out[next++] = fact;
}

TEST_F(WorkItems, KnowTheirPosition) {
  for (const Grid& grid : {Grid({96}, {32}), Grid({12, 10}, {4, 5}), Grid({6U, 4L, std::uint8_t{9}}, {3, 2, 3})})
    expect_grid_like_host(exactly, grid, record_position, filled(items_of(grid) * facts_per_item, std::int64_t{-1}));
}

void count_consistent_visits(KernelContext& ctx, IntArray& visits) {
  bool consistent = true;
  for (int d = 0; d < 3; ++d)
    consistent &= ctx.group_id(d) * ctx.local_size(d) + ctx.local_id(d) == ctx.global_id(d) &&
                  ctx.global_size(d) % ctx.local_size(d) == 0;
  visits[flat_id(ctx)] += consistent ? 1 : 100;
}

TEST_F(WorkItems, RunOnceEachWithoutLocalSizes) {
  for (const Grid& grid : {Grid({1009}), Grid({34, 21}), Grid({5, 8, 3})}) {
    IntArray visits(items_of(grid));
    run(grid, count_consistent_visits, visits);
    EXPECT_TRUE(holds_only(visits, 1));
  }
}

TEST_F(WorkItems, GridSizeByReferenceIsReadAtEachExecution) {
  int items = 2;
  IntArray visits(8);
  TaskGraph graph("grid");
  ExecutionPlan plan = plan_for(graph.task("visit", Grid({std::ref(items)}, {2}), count_consistent_visits, visits));
  plan.execute();
  items = 6;
  EXPECT_EQ(plan.execute().profile().compilations, 0);
  EXPECT_TRUE(holds(visits, {2, 2, 1, 1, 1, 1, 0, 0}));
}

TEST_F(WorkItems, LambdaKernel) {
  const auto scale = [factor = random_value(2, 9)](KernelContext& ctx, IntArray& a) { a[ctx.global_id()] *= factor; };
  expect_grid_like_host(exactly, Grid({100}), scale, random_whole_numbers<int>(100));
}

constexpr int group = 64, items = 5 * group;

Grid groups() { return Grid({items}, {group}); }

void exchange_through_two_arrays(KernelContext& ctx, ByteArray& bytes, DoubleArray& reals) {
  auto small = ctx.local_array<std::int8_t, group + 1>();  // An odd length tests the alignment of the next.
  auto large = ctx.local_array<double, group>();
  const auto id = ctx.local_id();
  const double kept = reals[ctx.global_id()];
  small[id] = bytes[ctx.global_id()];
  large[id] = kept;
  ctx.barrier();
  bytes[ctx.global_id()] = small[group - 1 - id];
  reals[ctx.global_id()] = large[(id + 1) % group] - kept;
}

TEST_F(WorkItems, ShareLocalArraysWithinAGroup) {
  expect_grid_like_host(exactly, groups(), exchange_through_two_arrays, random_array<std::int8_t>(items),
                        random_array<double>(items));
}

void reverse_in_place(KernelContext& ctx, IntArray& a) {
  const int mirrored = a[ctx.group_id() * group + group - 1 - ctx.local_id()];
  ctx.barrier();
  a[ctx.global_id()] = mirrored;
}

TEST_F(WorkItems, BarrierOrdersArrayAccesses) {
  expect_grid_like_host(exactly, groups(), reverse_in_place, random_array<int>(items));
}

void tree_reduction(KernelContext& ctx, const FloatArray& in, FloatArray& sums) {
  auto partial = ctx.local_array<float, group>();
  const auto id = ctx.local_id();
  partial[id] = in[ctx.global_id()];
  for (auto half = ctx.local_size() / 2; half > 0; half /= 2) {
    ctx.barrier();
    if (id < half) partial[id] += partial[id + half];
  }
  if (id == 0) sums[ctx.group_id()] = partial[0];
}

TEST_F(WorkItems, TreeReduction) {
  expect_grid_like_host(exactly, groups(), tree_reduction, random_array<float>(items), FloatArray(items / group));
}

void rotate_by_group(KernelContext& ctx, const IntArray& turns, IntArray& a) {
  auto ring = ctx.local_array<int, group>();
  int history[4] = {};
  int value = a[ctx.global_id()];
  for (int turn = 0; turn < turns[ctx.group_id()]; ++turn) {
    ring[ctx.local_id()] = value;
    ctx.barrier();
    value = ring[(ctx.local_id() + 1) % group];
    history[value % 4] += turn;
    ctx.barrier();
  }
  a[ctx.global_id()] = 100 * value + history[value % 4];
}

TEST_F(WorkItems, PrivateValuesSurviveBarriersInALoopBoundedByData) {
  expect_grid_like_host(exactly, groups(), rotate_by_group, IntArray::of({3, 0, 1, 9, 2}), random_array(items, 0, 999));
}

void pair_up_below(KernelContext& ctx, IntArray& a, int limit) {
  auto shared = ctx.local_array<int, group>();
  if (ctx.global_id() >= limit) return;
  shared[ctx.local_id()] = a[ctx.global_id()];
  ctx.barrier();
  a[ctx.global_id()] = shared[ctx.local_id() ^ 1];
}

TEST_F(WorkItems, WholeGroupsReturnBeforeABarrier) {
  expect_grid_like_host(exactly, groups(), pair_up_below, random_array<int>(items), 2 * group);
}

TEST_F(WorkItems, PartOfAGroupReturnsBeforeABarrier) {
  expect_grid_like_host(exactly, groups(), pair_up_below, random_array<int>(items), 2 * group + 10);
}

constexpr std::int64_t tile = 8;

void tiled_matmul(KernelContext& ctx, const FloatArray& a, const FloatArray& b, FloatArray& c, int n) {
  auto a_tile = ctx.local_array<float, tile * tile>();
  auto b_tile = ctx.local_array<float, tile * tile>();
  const auto x = ctx.local_id(0), y = ctx.local_id(1), column = ctx.global_id(0), row = ctx.global_id(1);
  float sum = 0;
  for (std::int64_t start = 0; start < n; start += tile) {
    a_tile[y * tile + x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    b_tile[y * tile + x] = start + y < n && column < n ? b[(start + y) * n + column] : 0;
    ctx.barrier();
    for (int k = 0; k < tile; ++k) sum += a_tile[y * tile + k] * b_tile[k * tile + x];
    ctx.barrier();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

TEST_F(WorkItems, TiledMatmul) {
  constexpr int n = 21, size = n * n;
  expect_grid_like_host(exactly, Grid({3 * tile, 3 * tile}, {tile, tile}), tiled_matmul,
                        random_whole_numbers<float>(size), random_whole_numbers<float>(size), FloatArray(size), n);
}

template <class T>
void sub_group_operations(KernelContext& ctx, const Array<T>& in, const IntArray& lanes, Array<T>& out) {
  const auto id = flat_id(ctx);
  out[4 * id] = ctx.sub_group_shuffle(in[id], lanes[id]);
  out[4 * id + 1] = ctx.sub_group_broadcast(in[id], 5);
  out[4 * id + 2] = ctx.sub_group_sum(in[id]);
  out[4 * id + 3] = static_cast<T>(std::int64_t{100} * ctx.sub_group_id() + ctx.sub_group_local_id());
}

class SubGroups : public AgainstHost {
 protected:
  template <class T>
  void check(const Grid& grid) {
    const auto size = items_of(grid);
    expect_grid_like_host(exactly, grid, sub_group_operations<T>, random_array<T>(size), random_array(size, -40, 100),
                          Array<T>(4 * size));
  }
};

TEST_F(SubGroups, OfFloatsSumWithTheHostsBits) { check<float>(groups()); }
TEST_F(SubGroups, OfWideValues) { check<std::uint64_t>(groups()); }
TEST_F(SubGroups, OfNarrowValuesSpanTheRowsOfAGroup) { check<std::int16_t>(Grid({16, 16}, {8, 8})); }

void two_level_sum(KernelContext& ctx, const IntArray& in, IntArray& sums) {
  auto partial = ctx.local_array<int, 4>();
  const int own = ctx.sub_group_sum(in[ctx.global_id()]);
  if (ctx.sub_group_local_id() == 0) partial[ctx.sub_group_id()] = own;
  ctx.barrier();
  if (ctx.local_id() < 32) {
    const int total = ctx.sub_group_sum(ctx.local_id() < 4 ? partial[ctx.local_id()] : 0);
    if (ctx.local_id() == 0) sums[ctx.group_id()] = total;
  }
}

TEST_F(SubGroups, OneOfAGroupWorksAlone) {
  expect_grid_like_host(exactly, Grid({384}, {128}), two_level_sum, random_array(384, -1000, 1000), IntArray(3));
}

TEST_F(SubGroups, MustBeWhole) {
  EXPECT_THROW(run(Grid({48}, {48}), sub_group_operations<float>, FloatArray(48), IntArray(48), FloatArray(192)),
               Error);
}

TEST_F(WorkItems, BadGridsAreErrors) {
  const std::pair<const char*, Grid (*)()> bad_grids[] = {
      {"no dimension", [] { return Grid(std::initializer_list<Size>{}); }},
      {"four dimensions", [] { return Grid({2, 2, 2, 2}); }},
      {"a negative size", [] { return Grid({-4}); }},
      {"a local size of zero", [] { return Grid({8}, {0}); }},
      {"a negative local size", [] { return Grid({8}, {-2}); }},
      {"a local size that does not divide", [] { return Grid({10}, {4}); }},
      {"more local than global sizes", [] { return Grid({8}, {2, 2}); }},
  };
  IntArray visits(16);
  for (const auto& [fault, make] : bad_grids)
    EXPECT_THROW(run(make(), count_consistent_visits, visits), Error) << fault;
  EXPECT_TRUE(holds_only(visits, 0));
}

TEST_F(WorkItems, GroupTooLargeForAGpuIsAnError) {
  if (!tested_device().is_gpu()) GTEST_SKIP() << "only a GPU is sure to have a limit";
  constexpr int size = 1 << 20;
  EXPECT_THROW(run(Grid({size}, {size}), count_consistent_visits, IntArray(size)), Error);
}

}  // namespace
}  // namespace gale::test
