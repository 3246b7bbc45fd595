#include "support/on_device.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

namespace gale::test {
namespace {

static_assert(std::uniform_random_bit_generator<Philox>);

TEST(Philox, GivesThePublishedAnswers) {
  struct KnownAnswer {
    std::uint64_t seed, stream, block;
    std::array<std::uint32_t, 4> words;
  };
  // The philox4x32-10 rows of Random123's kat_vectors. The key is the seed; the counter is the block, then the stream.
  constexpr std::uint64_t ones = ~std::uint64_t{0};
  for (const auto& [seed, stream, block, words] : {
           KnownAnswer{0, 0, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
           KnownAnswer{ones, ones, ones, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
           KnownAnswer{0x299f31d0a4093822,
                       0x0370734413198a2e,
                       0x85a308d3243f6a88,
                       {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
       }) {
    Philox random(seed, stream, block);
    for (const std::uint32_t word : words) EXPECT_EQ(random.next_u32(), word);
  }
}

TEST(Philox, WordsRunOnAcrossBlocks) {
  constexpr std::uint64_t before_carry = 0xffff'ffff;
  Philox random(1, 2, before_carry);
  for (int i = 0; i < 3; ++i) random.next_u32();
  Philox copy = random;
  const std::uint64_t low = copy.next_u32();
  const std::uint64_t high = Philox(1, 2, before_carry + 1).next_u32();
  EXPECT_EQ(random.next_u64(), low | (high << 32));
}

/// Checks the mean and the variance of the first draw of many streams, to five standard errors of a normal sample.
template <class Draw>
void expect_moments(Draw draw, double mean, double variance) {
  constexpr int count = 20000;
  double total = 0;
  double squares = 0;
  for (int stream = 0; stream < count; ++stream) {
    const double deviation = draw(Philox(7, stream)) - mean;
    total += deviation;
    squares += deviation * deviation;
  }
  EXPECT_NEAR(total / count, 0, 5 * std::sqrt(variance / count));
  EXPECT_NEAR(squares / count, variance, 5 * variance * std::sqrt(2.0 / count));
}

TEST(Philox, DistributionsHaveTheirMoments) {
  expect_moments([](Philox random) { return random.uniform(); }, 0.5, 1.0 / 12);
  expect_moments([](Philox random) { return random.uniform<double>(); }, 0.5, 1.0 / 12);
  expect_moments([](Philox random) { return random.normal(); }, 0, 1);
  expect_moments([](Philox random) { return random.normal<double>(); }, 0, 1);
}

struct Draws {
  std::uint64_t bits;
  float uniform, normal;
  double precise_uniform;
};

void draw(Array<Draws>& out, std::uint64_t seed) {
  for (const auto i : parallel(out.size())) {
    Philox random(seed, i);
    // Neighbouring iterations reach the end of a block at different times.
    for (std::int64_t skipped = 0; skipped < i % 7; ++skipped) random.next_u32();
    out[i] = {random.next_u64(), random.uniform(), random.normal(), random.uniform<double>()};
  }
}

using PhiloxOnDevice = OnDevice;

TEST_F(PhiloxOnDevice, GivesTheHostsStream) {
  constexpr std::uint64_t seed = 0xfedc'ba98'7654'3210;
  Array<Draws> actual(1001);
  Array<Draws> expected(actual.size());
  run(draw, actual, seed);
  draw(expected, seed);
  for (int i = 0; i < actual.size(); ++i) {
    ASSERT_EQ(actual[i].bits, expected[i].bits) << i;
    ASSERT_EQ(actual[i].uniform, expected[i].uniform) << i;
    ASSERT_EQ(actual[i].precise_uniform, expected[i].precise_uniform) << i;
    ASSERT_NEAR(actual[i].normal, expected[i].normal, 1e-5) << i;
  }
}

}  // namespace
}  // namespace gale::test
