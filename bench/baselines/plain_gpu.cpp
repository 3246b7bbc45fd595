#include "baselines/plain_gpu.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bench {
namespace {

constexpr std::string_view common_text = R"(
#define KERNEL(name) ENTRY void plain_##name
#define STORE_GROUP_SUM(value, sums)                             \
  SHARED float tree[1024];                                       \
  tree[LOCAL_X] = (value);                                       \
  for (int width = LOCAL_SIZE / 2; width > 0; width /= 2) {      \
    BARRIER;                                                     \
    if (LOCAL_X < width) tree[LOCAL_X] += tree[LOCAL_X + width]; \
  }                                                              \
  if (LOCAL_X == 0) sums[GROUP] = tree[0]

KERNEL(add_partial_sums)(IN(float) partial_sums, OUT(float) total) {
  float sum = 0;
  for (int i = LOCAL_X; i < (N + LOCAL_SIZE - 1) / LOCAL_SIZE; i += LOCAL_SIZE) sum += partial_sums[i];
  STORE_GROUP_SUM(sum, total);
}
)";

std::vector<Extent> block_shapes(const Program& program) {
  if (program.required_block) return {*program.required_block};
  if (std::ranges::any_of(program.steps, [](const Step& step) { return step.iterations.y > 1; }))
    return {{16, 16}, {32, 8}, {32, 32}, {8, 32}, {128, 2}};
  return {{256}, {64}, {128}, {512}, {1024}};  // Powers of two, as the summing tree needs.
}

Extent groups_covering(Extent iterations, Extent block) {
  const auto cover = [](int count, int size) { return (count + size - 1) / size; };
  return {cover(iterations.x, block.x), cover(iterations.y, block.y), cover(iterations.z, block.z)};
}

}  // namespace

std::string gpu_source(const Program& program, std::string_view prelude) {
  const auto [m, n, k] = program.shape;
  return fmt::format("{}\n#define M {}\n#define N {}\n#define K {}\n{}{}\n", prelude, m, n, k, common_text,
                     program.gpu_text);
}

std::vector<LaunchList> launch_lists(const Program& program) {
  std::vector<LaunchList> lists;
  for (const Extent block : block_shapes(program)) {
    std::vector<Launch> launches;
    for (const Step& step : program.steps) {
      launches.push_back({"plain_" + step.kernel, step.buffers, groups_covering(step.iterations, block)});
      if (step.partial_sums) {
        launches.back().buffers.back() = *step.partial_sums;
        launches.push_back({"plain_add_partial_sums", {*step.partial_sums, step.buffers.back()}, {}});
      }
    }
    lists.push_back({fmt::format("{}x{}", block.x, block.y), block, std::move(launches)});
  }
  return lists;
}

}  // namespace bench
