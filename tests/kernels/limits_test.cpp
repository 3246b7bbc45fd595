// What is past a stated limit is refused with a message, without taking the time or the memory that it asks for.

#include "../support/compare.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdint>
#include <fstream>
#include <functional>

namespace gale::test {
namespace {

using testing::HasSubstr;

constexpr std::int64_t giga = std::int64_t{1} << 30, tera = std::int64_t{1} << 40;

class Limits : public OnDevice {
 protected:
  void SetUp() override {
    alarm(120);
    getrlimit(RLIMIT_AS, &before_);
    std::int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit capped{static_cast<rlim_t>(pages * getpagesize() + 4 * giga), before_.rlim_max};
    // A GPU's driver reserves addresses far beyond the memory that it uses.
    if (!tested_device().is_gpu()) setrlimit(RLIMIT_AS, &capped);
  }

  void TearDown() override {
    setrlimit(RLIMIT_AS, &before_);
    alarm(0);
  }

  template <class... Task>
  std::string refusal(const Task&... task) const {
    return error_of([&] { run(task...); });
  }

 private:
  rlimit before_{};
};

TEST_F(Limits, Arrays) {
  EXPECT_THAT(error_of([] { FloatArray{-1}; }), HasSubstr("-1 elements"));
  EXPECT_THAT(error_of([] { DoubleArray{giga * giga * 2}; }), HasSubstr("2^47 bytes"));
  EXPECT_THAT(error_of([] { Matrix2DFloat(tera, tera); }), HasSubstr("overflow"));
  EXPECT_THAT(error_of([] { Matrix3DFloat(-2, -2, 1); }), HasSubstr("negative"));
  EXPECT_THAT(error_of([] { TaskGraph("g").temporary<float>(-1); }), HasSubstr("-1 elements"));
  if (!tested_device().is_gpu()) EXPECT_THAT(error_of([] { FloatArray{2 * giga}; }), HasSubstr("no memory"));
}

void mark_first(KernelContext& ctx, IntArray& a) {
  if (ctx.group_id() == 0 && ctx.local_id() == 0) a[0] = 1;
}

TEST_F(Limits, Grids) {
  const IntArray a(1);
  EXPECT_THAT(refusal(Grid({-64}, {64}), mark_first, a), HasSubstr("global size of -64"));
  EXPECT_THAT(refusal(Grid({tera, tera}), mark_first, a), HasSubstr("2^52"));
  EXPECT_THAT(refusal(Grid({64, 64}, {64, 64}), mark_first, a), HasSubstr("at most 1024"));
  if (tested_device().backend() == Backend::cpu) return;
  EXPECT_THAT(refusal(Grid({tera * 1024}, {1}), mark_first, a), HasSubstr("this device can launch"));
}

void count_cells(LongArray& count, std::int64_t rows, std::int64_t columns) {
  for ([[maybe_unused]] auto i : parallel(rows))
    for ([[maybe_unused]] auto j : parallel(columns)) ++count[0];
}

void count_loaded_cells(LongArray& count, const LongArray& sizes) { count_cells(count, sizes[0], sizes[1]); }

TEST_F(Limits, IterationsOfANest) {
  const LongArray count(1);
  EXPECT_THAT(refusal(count_cells, count, tera, tera), HasSubstr("2^52 iterations"));
  EXPECT_THAT(refusal(count_loaded_cells, count, LongArray::of({tera, tera})), HasSubstr("2^52 iterations"));

  std::int64_t side = 3;
  ExecutionPlan plan = plan_for(TaskGraph("g").task("t", count_cells, count, std::ref(side), std::ref(side)));
  plan.execute();
  side = -tera;
  plan.execute();
  side = tera;
  EXPECT_THAT(error_of([&] { plan.execute(); }), HasSubstr("2^52 iterations"));
  EXPECT_EQ(count[0], 9);
}

void share_a_terabyte(KernelContext& ctx, IntArray& a) {
  auto shared = ctx.local_array<std::uint8_t, tera>();
  shared[a[0]] = 1;
  ctx.barrier();
  a[0] = shared[a[1]];
}

void declare_a_megabyte(IntArray& a) {
  for (auto i : parallel(a.size())) {
    std::uint8_t own[1 << 20] = {};
    own[a[i]] = 1;
    a[i] = own[i];
  }
}

void declare_all_that_fits(IntArray& a) {
  for (auto i : parallel(a.size())) {
    std::uint8_t own[128 << 10] = {};
    own[a[i] + 70] = 1;
    a[i] = own[i];
  }
}

TEST_F(Limits, TheLargestLocalArrayFitsEverySchedule) {
  for (int rank = 0; rank < 3; ++rank) {
    const IntArray a(101);
    plan_for(TaskGraph("g").task("t", declare_all_that_fits, a)).with_schedule(rank).execute();
    EXPECT_THAT(a.to_vector(), testing::Contains(1).Times(1));
    EXPECT_EQ(a.get(70), 1);
  }
}

TEST_F(Limits, LocalArrays) {
  for (const bool checks : {false, true}) {
    const auto error = [&](const auto&... task) {
      return error_of([&] { plan_for(TaskGraph("g").task("t", task...)).with_checks(checks).execute(); });
    };
    EXPECT_THAT(error(Grid({1}, {1}), share_a_terabyte, IntArray(2)), HasSubstr("the local arrays of a group take"));
    EXPECT_THAT(error(declare_a_megabyte, IntArray(100)), HasSubstr("the limit is 131072"));
  }
}

template <int count>
void sum_checked(const IntArray& a, int& sum) {
  if constexpr (count > 1) {
    sum_checked<count / 2>(a, sum);
    sum_checked<count - count / 2>(a, sum);
  } else {
    sum += a.at(sum);
  }
}

TEST_F(Limits, ChecksThatFollowEachOther) {
  if (tested_device().backend() != Backend::opencl) GTEST_SKIP() << "only OpenCL has this limit";
  const auto kernel = [](IntArray& a) {
    int sum = 0;
    sum_checked<260>(a, sum);
    a[0] = sum;
  };
  EXPECT_THAT(refusal(kernel, IntArray(1)), HasSubstr("more than 240 loops, branches and checks"));
}

}  // namespace
}  // namespace gale::test
