// Tasks from files of OpenCL C, CUDA C++ and PTX.

#include "../support/compare.hpp"
#include "kernels.hpp"
#include "prebuilt_fixture.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace gale::test {
namespace {

class Prebuilt : public InEachLanguage {
 protected:
  template <class... Arguments>
  ExecutionPlan plan_of(const char* kernels, const char* entry, const Grid& grid, const Arguments&... arguments) const {
    return plan_for(TaskGraph("loaded").prebuilt_task("foreign", entry, write_source(kernels), grid, arguments...));
  }

  static IntArray indices(int count) { return tabulated<int>(count, std::identity{}); }
};

TEST_P(Prebuilt, MovesOnlyWhatItsArgumentsSay) {
  ExecutionPlan plan = offset_plan(write_source(add_offset));
  const Profile first = plan.execute().profile();
  EXPECT_EQ(first.bytes_to_device, in.size_bytes());
  EXPECT_EQ(first.kernel_launches, 1);
  EXPECT_TRUE(holds_only(out, 6));
  const Profile second = plan.execute().profile();
  EXPECT_EQ(second.bytes_to_device + second.compilations, 0);
}

TEST_P(Prebuilt, FileIsReadWhenTheTaskIsAdded) {
  const std::string file = write_source(add_offset);
  ExecutionPlan adding = offset_plan(file);
  ExecutionPlan subtracting = offset_plan(write_source(R"(
KERNEL void add_offset(GLOBAL const int* in, GLOBAL int* out, int offset) { out[X] = in[X] - offset; })"));
  std::filesystem::remove(file);
  adding.execute();
  EXPECT_TRUE(holds_only(out, 6));
  subtracting.execute();
  EXPECT_TRUE(holds_only(out, -4));
}

TEST_P(Prebuilt, EntryPicksAmongKernelsWithSimilarNames) {
  constexpr const char* kernels = R"(
KERNEL void store_more(GLOBAL int* out) { out[X] = 1; }
KERNEL void store(GLOBAL int* out) { out[X] = 2; }
KERNEL void restore(GLOBAL int* out) { out[X] = 3; })";
  int expected = 0;
  for (const char* entry : {"store_more", "store", "restore"}) {
    plan_of(kernels, entry, Grid({elements}), writes(out)).execute();
    EXPECT_TRUE(holds_only(out, ++expected)) << entry;
  }
}

TEST_P(Prebuilt, GridOfTwoDimensions) {
  constexpr int width = 40, height = elements / width, group_height = 5;
  constexpr const char* kernel = R"(
KERNEL void locate(GLOBAL int* out) { out[Y * WIDTH + X] = (GROUP_HEIGHT * 100 + Y) * 100 + X; })";
  plan_of(kernel, "locate", Grid({width, height}, {8, group_height}), writes(out)).execute();
  const auto expected = [](auto i) { return (std::int64_t{group_height} * 100 + i / width) * 100 + i % width; };
  EXPECT_TRUE(holds(out, tabulated<int>(elements, expected).to_vector()));
}

TEST_P(Prebuilt, SlicesAtOddOffsets) {
  ExecutionPlan plan =
      plan_of(add_offset, "add_offset", Grid({3}), reads(indices(elements).slice(33, 3)), writes(out.slice(1, 3)), 100);
  for (int execution = 0; execution < 4; ++execution) {
    out.fill(-1);
    plan.execute();
    EXPECT_TRUE(holds(out.slice(0, 5), {-1, 133, 134, 135, -1}));
  }
}

TEST_P(Prebuilt, OverlappingSlicesThatAreRead) {
  constexpr const char* kernel = R"(
KERNEL void add(GLOBAL const int* a, GLOBAL const int* b, GLOBAL int* out) { out[X] = a[X] + b[X]; })";
  const IntArray a = indices(elements);
  plan_of(kernel, "add", Grid({3}), reads(a.slice(1, 3)), reads(a.slice(2, 3)), writes(out.slice(0, 3))).execute();
  EXPECT_TRUE(holds(out.slice(0, 4), {3, 5, 7, -1}));
}

TEST_P(Prebuilt, OneSliceAsInputAndOutput) {
  const IntArray part = in.slice(1, 3);
  plan_of(add_offset, "add_offset", Grid({3}), reads(part), updates(part), 5).execute();
  EXPECT_TRUE(holds(in.slice(0, 5), {1, 6, 6, 6, 1}));
}

TEST_P(Prebuilt, OverlappingSlicesSeeEachOthersWrites) {
  constexpr const char* kernel = R"(
KERNEL void chain(GLOBAL const int* in, GLOBAL int* out, int count) {
  for (int i = 0; i < count; ++i) out[i] = in[i] + 1;
})";
  ExecutionPlan plan = plan_of(kernel, "chain", Grid({1}), reads(in.slice(1, 3)), updates(in.slice(2, 3)), 3);
  if (tested_device().backend() == Backend::opencl) {  // It has no pointer into the middle of a buffer to give.
    EXPECT_NE(error_of([&] { plan.execute(); }).find("overlap"), std::string::npos);
    EXPECT_TRUE(holds(in.slice(0, 6), {1, 1, 1, 1, 1, 1}));
    return;
  }
  plan.execute();
  EXPECT_TRUE(holds(in.slice(0, 6), {1, 1, 2, 3, 4, 1}));
}

TEST_P(Prebuilt, AtomicsArray) {
  constexpr const char* kernel = R"(
KERNEL void draw(GLOBAL int* counters, GLOBAL int* tickets) { tickets[X] = ATOMIC_ADD(&counters[1], 1); })";
  const IntArray counters = IntArray::of({-1, 0, -1});
  ExecutionPlan plan = plan_of(kernel, "draw", Grid({elements}), updates(counters), writes(out));
  for (int execution = 0; execution < 4; ++execution) {
    plan.execute();
    std::ranges::sort(out);
    EXPECT_TRUE(holds(
        out, tabulated<int>(elements, [&](auto i) { return i + std::int64_t{elements} * execution; }).to_vector()));
  }
  EXPECT_TRUE(holds(counters, {-1, 4 * elements, -1}));
}

TEST_P(Prebuilt, ValuesOfEachSize) {
  struct Pair {
    std::int32_t first, second;
  };
  constexpr const char* kernel = R"(
typedef struct { int first, second; } Pair;
KERNEL void store(unsigned char a, long b, short c, GLOBAL long* out, float d, Pair e) {
  out[0] = a; out[1] = b; out[2] = c; out[3] = (long)(4 * d); out[4] = e.first; out[5] = e.second;
})";
  const LongArray values(6);
  plan_of(kernel, "store", Grid({1}), std::uint8_t{200}, std::int64_t{-5'000'000'000}, std::int16_t{-3}, writes(values),
          2.5f, Pair{7, 8})
      .execute();
  EXPECT_TRUE(holds(values, {200, -5'000'000'000, -3, 10, 7, 8}));
}

TEST_P(Prebuilt, ValuesAndGridFollowReferences) {
  int items = 1, offset = 0;
  ExecutionPlan plan =
      plan_of(add_offset, "add_offset", Grid({std::ref(items)}), reads(in), updates(out), std::ref(offset));
  plan.execute();
  for (int next : {elements, elements, elements, elements, 0, 17, 64}) {
    items = next;
    ++offset;
    out.clear();
    EXPECT_EQ(plan.execute().profile().compilations, 0);
    EXPECT_TRUE(holds_only(out.slice(0, items), 1 + offset));
    EXPECT_TRUE(holds_only(out.slice(items, elements - items), 0));
  }
}

TEST_P(Prebuilt, TakesAnotherArrayAndGrid) {
  const IntArray other(3);
  ExecutionPlan plan = offset_plan(write_source(add_offset));
  plan.execute();
  plan.rebind(out, other).with_grid("loaded.foreign", Grid({3})).execute();
  EXPECT_TRUE(holds_only(other, 6));
}

TEST_P(Prebuilt, BetweenCompiledTasks) {
  const std::string file = write_source("KERNEL void twice(GLOBAL float* a) { a[X] *= 2; }");
  for (const Device& around : {tested_device(), device("cpu")}) {
    FloatArray a(size);
    TaskGraph graph("mixed");
    graph.task("before", increment, a)
        .prebuilt_task("twice", "twice", file, Grid({size}, {64}), updates(a))
        .task("after", increment, a);
    ExecutionPlan plan = plan_for(graph);
    plan.with_device("mixed.before", around).with_device("mixed.after", around);
    float expected = 0;
    for (int execution = 0; execution < 6; ++execution) {
      plan.execute();
      expected = 2 * (expected + 1) + 1;
    }
    EXPECT_TRUE(holds_only(a, expected)) << "with the others on " << around.id();
  }
}

TEST_P(Prebuilt, FileWithByteOrderMarkAndCarriageReturns) {
  std::string text = "\xEF\xBB\xBF";
  for (const char c : source_of(add_offset)) text += c == '\n' ? std::string("\r\n") : std::string(1, c);
  offset_plan(write_file(file_name(), text)).execute();
  EXPECT_TRUE(holds_only(out, 6));
}

TEST_P(Prebuilt, CompilerFlagsDefineAMacro) {
  ExecutionPlan plan = plan_of("KERNEL void store(GLOBAL int* out) { out[X] = TENS * 10 + ONES; }", "store",
                               Grid({elements}), writes(out));
  for (const auto& [flags, expected] : {std::pair("-DTENS=4 -DONES=2", 42), {"-DTENS=1  -DONES=7", 17}}) {
    plan.with_compiler_flags(GetParam().backend, flags).execute();
    EXPECT_TRUE(holds_only(out, expected));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Prebuilt, InEachLanguage::languages(), InEachLanguage::name_of);

using PrebuiltPtx = WithFiles;

TEST_F(PrebuiltPtx, RunsOnCuda) {
  if (tested_device().backend() != Backend::cuda) GTEST_SKIP() << "only CUDA takes PTX";
  const std::string file = write_file("source.ptx", R"(.version 7.0
.target sm_75
.address_size 64

.visible .entry add_in_place(.param .u64 array, .param .u32 offset) {
  .reg .b32 %group, %width, %index, %offset, %value;
  .reg .b64 %address;
  ld.param.u64 %address, [array];
  ld.param.u32 %offset, [offset];
  cvta.to.global.u64 %address, %address;
  mov.u32 %group, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %index, %tid.x;
  mad.lo.u32 %index, %group, %width, %index;
  mad.wide.u32 %address, %index, 4, %address;
  ld.global.u32 %value, [%address];
  add.s32 %value, %value, %offset;
  st.global.u32 [%address], %value;
  ret;
}
)");
  const IntArray a = filled(size + 1, 1);
  TaskGraph graph("ptx");
  plan_for(graph.prebuilt_task("add", "add_in_place", file, Grid({size}, {128}), updates(a.slice(1, size)), 5))
      .execute();
  EXPECT_EQ(a.get(0), 1);
  EXPECT_TRUE(holds_only(a.slice(1, size), 6));
}

}  // namespace
}  // namespace gale::test
