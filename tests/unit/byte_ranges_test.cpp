#include "runtime/byte_ranges.hpp"

#include "random.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <utility>

namespace gale::runtime {
namespace {

constexpr int size = 48;
using Model = std::bitset<size>;

ByteRange first_stretch(const Model& model, ByteRange range) {
  while (!range.empty() && !model[range.begin]) ++range.begin;
  std::int64_t end = range.begin;
  while (end < range.end && model[end]) ++end;
  return {range.begin, end};
}

/// All empty ranges are alike.
std::pair<std::int64_t, std::int64_t> bounds(ByteRange range) {
  if (range.empty()) return {};
  return {range.begin, range.end};
}

TEST(ByteSet, BehavesAsABitset) {
  test::Random random(1);
  const auto random_range = [&] {
    const std::int64_t begin = random.below(size);
    return ByteRange{begin, std::min<std::int64_t>(begin + random.between(-1, random.one_in(8) ? size : 6), size)};
  };
  ByteSet set;
  Model model;
  for (int step = 0; step < 20'000; ++step) {
    const ByteRange changed = random_range(), asked = random_range();
    const bool adds = random.one_in(2);
    adds ? set.add(changed) : set.remove(changed);
    for (std::int64_t byte = changed.begin; byte < changed.end; ++byte) model[byte] = adds;

    ASSERT_EQ(set.empty(), model.none()) << step;
    ASSERT_EQ(set.meets(asked), !first_stretch(model, asked).empty()) << step;
    ASSERT_EQ(bounds(set.first_within(asked)), bounds(first_stretch(model, asked))) << step;
    ASSERT_EQ(bounds(set.first_missing(asked)), bounds(first_stretch(~model, asked))) << step;
  }
}

}  // namespace
}  // namespace gale::runtime
