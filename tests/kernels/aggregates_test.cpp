// Structs, private arrays, constant tables and array handles inside kernels.

#include "../support/compare.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <mdspan>
#include <utility>

namespace gale::test {
namespace {

using Aggregates = AgainstHost;

constexpr int size = 203;

enum class Kind : std::uint8_t { plain, doubled, negated };

/// Has padding, and members of every width.
struct Record {
  Kind kind;
  double weight;
  std::int16_t counts[3];
  bool seen;
  float level;

  int total() const { return counts[0] + counts[1] + counts[2]; }
  bool operator==(const Record&) const = default;
};

class Records : public AgainstHost {
 protected:
  Array<Record> random_records() {
    return tabulated<Record>(size, [&](auto) {
      const auto count = [&] { return random_value<std::int16_t>(0, 99); };
      return Record{static_cast<Kind>(random_value(0, 2)),
                    random_value(-1.0, 1.0),
                    {count(), count(), count()},
                    random_value(0, 1) == 1,
                    random_value(-1.0f, 1.0f)};
    });
  }
};

Record reweighted(Record record) {
  if (record.kind == Kind::doubled) record.weight *= 2;
  if (record.kind == Kind::negated) record.weight = -record.weight;
  return record;
}

void mark(Record& record) {
  record.seen = !record.seen;
  ++record.counts[record.total() % 3];
}

void update_records(Array<Record>& records, Array<Record>& copies) {
  for (auto i : parallel(records.size())) {
    Record copy = reweighted(records[i]);
    mark(copy);
    copies[i] = copy.level > 0.5f ? Record{} : copy;
    mark(records[i]);
  }
}

TEST_F(Records, AsElementsAndLocals) { expect_like_host(exactly, update_records, random_records(), random_records()); }

void gather_records(const Array<Record>& in, const IntArray& at, Array<Record>& out) {
  for (auto i : parallel(at.size())) out[i] = in[at[i]];
}

TEST_F(Records, CopiedWhole) {
  expect_like_host(exactly, gather_records, random_records(), random_array(size, 0, size - 1), Array<Record>(size));
}

// Each of these three travels differently in the host's calling convention.
struct PackedFloats {
  float x, y;
};

struct Mixed {
  std::int8_t small;
  int whole;
  double real;
};

struct Lookup {
  int bias;
  std::array<int, 9> values;
};

void struct_arguments(PackedFloats packed, Mixed mixed, const Mixed& referred, Lookup lookup, DoubleArray& a) {
  for (auto i : parallel(a.size()))
    a[i] = a[i] * packed.x + packed.y + mixed.small * mixed.whole + mixed.real - referred.real * referred.small +
           lookup.bias * lookup.values[4];
}

constexpr Lookup digits{100, {3, 1, 4, 1, 5, 9, 2, 6, 5}};

TEST_F(Aggregates, StructArguments) {
  expect_like_host(exactly, struct_arguments, PackedFloats{2, 0.5f}, Mixed{-3, 70000, 0.25}, Mixed{5, 1, 8}, digits,
                   random_whole_numbers<double>(size));
}

void look_up(Lookup copied, const Lookup& referred, IntArray& a) {
  for (auto i : parallel(a.size())) a[i] = copied.bias * copied.values[a[i]] + referred.values[8 - a[i]];
}

TEST_F(Aggregates, ArgumentIndexedByData) {
  const auto indices = random_array(size, 0, 8);
  const Lookup other{-2, {9, 8, 7, 6, 5, 4, 3, 2, 1}};
  expect_like_host(exactly, look_up, digits, other, indices);
  expect_like_host(exactly, look_up, other, digits, indices);
}

struct Particles {
  FloatArray position, velocity;
  float time_step;
};

void advance_by_reference(Particles& particles) {
  for (auto i : parallel(particles.position.size()))
    particles.position[i] += particles.time_step * particles.velocity[i];
}

void advance_by_value(Particles particles) { advance_by_reference(particles); }

TEST_F(Aggregates, ArraysInsideStructs) {
  const Particles particles{FloatArray::of({1, 2, 3}), FloatArray::of({10, 20, -30}), 0.5f};
  run(advance_by_reference, particles);
  EXPECT_TRUE(holds(particles.position, {6, 12, -12}));
  run(advance_by_value, particles);
  EXPECT_TRUE(holds(particles.position, {11, 22, -27}));
}

constexpr std::array<std::uint8_t, 16> squares = [] {
  std::array<std::uint8_t, 16> table{};
  for (int i = 0; i < 16; ++i) table[i] = static_cast<std::uint8_t>(i * i);
  return table;
}();

constexpr Mixed mixtures[2][2] = {{{-1, 10, 0.5}, {2, 20, 1.5}}, {{3, -30, 2.5}, {4, 40, -3.5}}};

void read_tables(const IntArray& in, DoubleArray& out) {
  static constexpr float weights[] = {0.25f, -2, 8};
  for (auto i : parallel(in.size())) {
    const int x = in[i];
    const int primes[] = {2, 3, 5, 7, 11};
    const Mixed& mixed = mixtures[x % 2][x / 2 % 2];
    out[i] = mixed.real * mixed.small + mixed.whole + weights[x % 3] + squares[x % 16] * primes[x % 5] + "gale"[x % 4];
  }
}

TEST_F(Aggregates, ConstantTables) {
  expect_like_host(exactly, read_tables, random_array(size, 0, 999), DoubleArray(size));
}

void sort_rows(FloatArray& a) {
  constexpr int width = 7;
  for (auto row : parallel(a.size() / width)) {
    float values[width];
    for (int k = 0; k < width; ++k) {
      values[k] = a[row * width + k];
      for (int at = k; at > 0 && values[at] < values[at - 1]; --at) std::swap(values[at], values[at - 1]);
    }
    for (int k = 0; k < width; ++k) a[row * width + k] = values[k];
  }
}

TEST_F(Aggregates, PrivateArraySorted) { expect_like_host(exactly, sort_rows, random_array<float>(size)); }

void commonest_digit(const IntArray& in, IntArray& out) {
  for (auto i : parallel(in.size())) {
    std::array<int, 10> counts{};
    for (int rest = in[i]; rest > 0; rest /= 10) ++counts[rest % 10];
    const auto before = counts;
    counts.fill(1);
    counts[in[i] % 10] = 0;
    const auto commonest = std::max_element(before.begin(), before.end()) - before.begin();
    out[i] = static_cast<int>(10 * commonest) + counts[commonest];
  }
}

TEST_F(Aggregates, PrivateArrayStartsAfreshEachIteration) {
  expect_like_host(exactly, commonest_digit, random_array(size, 0, 999'999'999), IntArray(size));
}

std::pair<int, float> split(int x) { return {x / 4, static_cast<float>(x % 4)}; }

void utilities(IntArray& a, IntArray& b, FloatArray& out) {
  for (auto i : parallel(a.size())) {
    auto first = split(a[i]), second = split(b[i]);
    if (second < first) std::swap(first, second);
    const auto [quotient, remainder] = first;
    const auto [least, greatest] = std::minmax(a[i], b[i]);
    int sum = std::max({least, quotient, 3}) + std::clamp(greatest, -5, 5);
    for (int value : std::array{least, greatest, second.first}) sum += value;
    out[i] = remainder + static_cast<float>(sum);
    std::swap(a[i], b[i]);
  }
}

TEST_F(Aggregates, StandardUtilities) {
  expect_like_host(exactly, utilities, random_array(size, -20, 20), random_array(size, -20, 20), FloatArray(size));
}

void through_views(const IntArray& in, IntArray& first, IntArray& second, int n) {
  using Extents = std::dextents<int, 2>;
  const std::mdspan<const int, Extents, std::layout_left> columns(&in[0], n, 3);
  const std::mdspan spaced(&first[0], std::layout_stride::mapping(Extents(n, 3), std::array{7, 2}));
  for (int i : parallel(spaced.extent(0))) {
    for (int j = 0; j < 3; ++j) spaced[i, j] = columns[i, j] + columns.stride(1);
    for (IntArray* out : {&first, &second}) (*out)[7 * i + 1] = i;
  }
}

TEST_F(Aggregates, MdspansAndListsOfArrays) {
  expect_like_host(exactly, through_views, random_array(3 * size, -20, 20), IntArray(7 * size), IntArray(7 * size),
                   size);
}

void choose_arrays(const IntArray& in, IntArray& even, IntArray& odd) {
  for (auto i : parallel(in.size())) {
    IntArray& chosen = in[i] % 2 == 0 ? even : odd;
    chosen[i] = in[i];
  }
}

TEST_F(Aggregates, ArrayChosenByData) {
  expect_like_host(exactly, choose_arrays, random_array<int>(size), filled(size, -1), filled(size, -2));
}

int sum_of(const IntArray& values) {
  int sum = 0;
  for (int value : values) sum += value;
  return sum;
}

void use_handles(const IntArray& in, IntArray& out) {
  IntArray tail = out.slice(3, out.size() - 3);
  for (auto i : parallel(tail.size())) tail.set(i, sum_of(in.slice(i, i % 4)) + in.get(i) - in.at(i + 3));
}

TEST_F(Aggregates, SlicesAndAccessors) {
  expect_like_host(exactly, use_handles, random_whole_numbers<int>(size), filled(size, -1));
}

}  // namespace
}  // namespace gale::test
