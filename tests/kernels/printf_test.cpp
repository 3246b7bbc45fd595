// printf inside kernels.

#include "../support/compare.hpp"

#include <algorithm>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

namespace gale::test {
namespace {

using Lines = std::vector<std::string>;

class Printf : public OnDevice {
 protected:
  /// The lines that one execution prints, sorted, since iterations print in any order.
  static Lines printed_by(ExecutionPlan& plan) {
    plan.precompile();
    testing::internal::CaptureStdout();
    const std::string error = error_of([&] { plan.execute(); });
    std::istringstream text(testing::internal::GetCapturedStdout());
    EXPECT_EQ(error, "");
    Lines lines;
    for (std::string line; std::getline(text, line);) lines.push_back(line);
    std::sort(lines.begin(), lines.end());
    return lines;
  }

  template <class... Task>
  ExecutionPlan plan_of(const Task&... task) const {
    return plan_for(TaskGraph("printing").task("print", task...));
  }
};

void print_conversions(const IntArray& whole, const LongArray& wide, const FloatArray& single,
                       const DoubleArray& real) {
  std::printf("a %d %u %x %c\n", whole[0], static_cast<unsigned>(whole[0]), static_cast<unsigned>(whole[1]), whole[2]);
  std::printf("b %lld\n", static_cast<long long>(wide[0]));
  std::printf("c %f %g %.12f %g\n", single[0], single[0], real[0], real[1]);
  std::printf("d %s 100%% \"quoted\" \\ [%5d] [%-4d] [%06.2f]\n", "literal", whole[2], whole[2], single[0]);
  std::printf("e no arguments\n");
}

TEST_F(Printf, Conversions) {
  auto plan = plan_of(print_conversions, IntArray::of({-7, 0xBEEF, 'G'}), LongArray::of({-5'000'000'000}),
                      FloatArray::of({1.5f}), DoubleArray::of({0.123456789012, 1e100}));
  EXPECT_EQ(printed_by(plan), (Lines{"a -7 4294967289 beef G", "b -5000000000", "c 1.500000 1.5 0.123456789012 1e+100",
                                     "d literal 100% \"quoted\" \\ [   71] [71  ] [001.50]", "e no arguments"}));
}

void print_marked(const IntArray& marks, int n) {
  std::printf("before\n");
  for (int i : parallel(n))
    if (marks[i] != 0) std::printf("mark %d at %d\n", marks[i], i);
}

TEST_F(Printf, OncePerActiveIterationAndExecution) {
  constexpr int size = 1001;
  IntArray marks(size);
  marks[0] = 1;
  marks[37] = 2;
  marks[size - 1] = 3;
  auto plan = plan_of(print_marked, marks, size);
  EXPECT_EQ(printed_by(plan), (Lines{"before", "mark 1 at 0", "mark 2 at 37", "mark 3 at 1000"}));
  marks.clear();
  EXPECT_EQ(printed_by(plan), Lines{"before"});
}

void print_groups(KernelContext& ctx, const IntArray& in) {
  if (ctx.local_id() == 1) std::printf("group %d has %d\n", static_cast<int>(ctx.group_id()), in[ctx.global_id()]);
}

TEST_F(Printf, FromWorkItems) {
  auto plan = plan_of(Grid({4}, {2}), print_groups, IntArray::of({5, 6, 7, 8}));
  EXPECT_EQ(printed_by(plan), (Lines{"group 0 has 6", "group 1 has 8"}));
}

}  // namespace
}  // namespace gale::test
