#include "support/on_device.hpp"

#include <array>
#include <cstdint>
#include <vector>

namespace gale::test {
namespace {

constexpr int count = 67;

template <class Make>
auto array_from(Make make) {
  Array<decltype(make(0))> result(count);
  for (int i = 0; i < count; ++i) result[i] = make(i);
  return result;
}

/// Has padding after `tag`, after `age` and at the end.
struct Particle {
  std::int8_t tag;
  double mass;
  std::int16_t age;
  std::array<float, 3> position;
  bool alive;

  bool operator==(const Particle&) const = default;
};

Particle particle(int i) {
  const auto x = static_cast<float>(i);
  return {static_cast<std::int8_t>(-i), i + 0.25, static_cast<std::int16_t>(100 * i), {x, 2 * x, -x}, i % 3 != 0};
}

struct Rgb {
  std::uint8_t red, green, blue;

  bool operator==(const Rgb&) const = default;
};
static_assert(sizeof(Rgb) == 3);

Rgb pixel(int i) {
  return {static_cast<std::uint8_t>(i), static_cast<std::uint8_t>(255 - i), static_cast<std::uint8_t>(3 * i)};
}

using StructOnDevice = OnDevice;

void age_particles(Array<Particle>& particles) {
  for (const auto i : parallel(particles.size())) {
    Particle& one = particles[i];
    if (!one.alive) continue;
    ++one.age;
    one.mass += one.tag;
    one.position[i % 3] += 0.5F;
    one.alive = one.age < 3000;
  }
}

TEST_F(StructOnDevice, FieldsOfMixedTypesChangeInPlace) {
  auto actual = array_from(particle);
  auto expected = array_from(particle);
  run(age_particles, actual);
  age_particles(expected);
  EXPECT_EQ(actual.to_vector(), expected.to_vector());
}

void reverse_the_living(const Array<Particle>& in, Array<Particle>& out, Particle stand_in) {
  for (const auto i : parallel(in.size())) out[in.size() - 1 - i] = in[i].alive ? in[i] : stand_in;
}

TEST_F(StructOnDevice, WholeStructsAreCopiedFromArraysAndArguments) {
  const auto in = array_from(particle);
  Array<Particle> actual(count);
  Array<Particle> expected(count);
  run(reverse_the_living, in, actual, particle(100));
  reverse_the_living(in, expected, particle(100));
  EXPECT_EQ(actual.to_vector(), expected.to_vector());
}

Rgb rotated(Rgb color) { return {color.green, color.blue, color.red}; }

void rotate_even_pixels(Array<Rgb>& pixels) {
  for (const auto i : parallel(0, pixels.size(), 2)) pixels[i] = rotated(pixels[i]);
}

TEST_F(StructOnDevice, ThreeByteStoresLeaveTheirNeighboursAlone) {
  auto actual = array_from(pixel);
  auto expected = array_from(pixel);
  auto unaligned = expected.slice(1, count - 2);
  run(rotate_even_pixels, actual.slice(1, count - 2));
  rotate_even_pixels(unaligned);
  EXPECT_EQ(actual.to_vector(), expected.to_vector());
}

struct Scaling {
  FloatArray in;
  float factor;
  FloatArray out;
};

void scale(Scaling& job) {
  for (const auto i : parallel(job.in.size())) job.out[i] = job.factor * job.in.get(i);
}

TEST_F(StructOnDevice, AnArgumentMayHoldArrays) {
  const Scaling job{FloatArray::of({1, 2, 3}), 0.5F, FloatArray(3)};
  run(scale, job);
  EXPECT_EQ(job.out.to_vector(), (std::vector{0.5F, 1.0F, 1.5F}));
}

}  // namespace
}  // namespace gale::test
