// Nests whose schedule turns on how they walk memory: transposes, row reductions, neighbourhoods, sparse rows.

#include "../support/compare.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>

namespace gale::test {
namespace {

struct Pattern {
  const char* name;
  void (*kernel)(const FloatArray& in, const FloatArray& weights, FloatArray& out, int rows, int columns);
};

void transpose(const FloatArray& in, const FloatArray& /*weights*/, FloatArray& out, int rows, int columns) {
  for (int i : parallel(rows))
    for (int j : parallel(columns)) out[j * rows + i] = in[i * columns + j];
}

void matrix_vector(const FloatArray& in, const FloatArray& weights, FloatArray& out, int rows, int columns) {
  for (int i : parallel(rows)) {
    float sum = 0;
    for (int j = 0; j < columns; ++j) sum += in[i * columns + j] * weights[j];
    out[i] = sum;
  }
}

void vector_matrix(const FloatArray& in, const FloatArray& weights, FloatArray& out, int rows, int columns) {
  for (int j : parallel(columns)) {
    float sum = 0;
    for (int i = 0; i < rows; ++i) sum += in[i * columns + j] * weights[i];
    out[j] = sum;
  }
}

void row_softmax(const FloatArray& in, const FloatArray& /*weights*/, FloatArray& out, int rows, int columns) {
  for (int i : parallel(rows)) {
    float greatest = -infinity<float>, sum = 0;
    for (int j = 0; j < columns; ++j) greatest = std::max(greatest, in[i * columns + j]);
    for (int j = 0; j < columns; ++j) {
      out[i * columns + j] = std::exp(in[i * columns + j] - greatest);
      sum += out[i * columns + j];
    }
    // Scaled to about 1, where the tolerance is relative.
    for (int j = 0; j < columns; ++j) out[i * columns + j] *= static_cast<float>(columns) / sum;
  }
}

void clamped_convolution(const FloatArray& in, const FloatArray& weights, FloatArray& out, int rows, int columns) {
  for (int i : parallel(rows))
    for (int j : parallel(columns)) {
      float sum = 0;
      for (int down = -3; down <= 3; ++down)
        for (int across = -3; across <= 3; ++across)
          sum += weights[(down + 3) * 7 + across + 3] *
                 in[std::clamp(i + down, 0, rows - 1) * columns + std::clamp(j + across, 0, columns - 1)];
      out[i * columns + j] = sum;
    }
}

void five_point_stencil(const FloatArray& in, const FloatArray& /*weights*/, FloatArray& out, int rows, int columns) {
  for (int i : parallel(1, rows - 1))
    for (int j : parallel(1, columns - 1)) {
      const int at = i * columns + j;
      out[at] = 0.25f * (in[at - 1] + in[at + 1] + in[at - columns] + in[at + columns]) - in[at];
    }
}

constexpr int depth = 5;

void seven_point_stencil(const FloatArray& in, const FloatArray& weights, FloatArray& out, int rows, int columns) {
  const int plane = rows * columns;
  for (int k : parallel(1, depth - 1))
    for (int i : parallel(1, rows - 1))
      for (int j : parallel(1, columns - 1)) {
        const int at = k * plane + i * columns + j;
        out[at] = weights[0] * in[at] + weights[1] * (in[at - 1] + in[at + 1] + in[at - columns] + in[at + columns] +
                                                      in[at - plane] + in[at + plane]);
      }
}

constexpr Pattern patterns[] = {
    {"Transpose", transpose},
    {"MatrixVector", matrix_vector},
    {"VectorMatrix", vector_matrix},
    {"RowSoftmax", row_softmax},
    {"ClampedConvolution", clamped_convolution},
    {"FivePointStencil", five_point_stencil},
    {"SevenPointStencil", seven_point_stencil},
};

class AccessPattern : public AgainstHost, public testing::WithParamInterface<Pattern> {
 protected:
  template <class Extent>
  void check(int schedules, Extent rows, Extent columns) {
    SCOPED_TRACE(testing::Message() << rows << " x " << columns);
    const std::int64_t size = std::int64_t{depth} * rows * columns + 64;
    expect_like_host({.tolerance = 1e-4, .schedules = schedules}, GetParam().kernel, random_array<float>(size),
                     random_array<float>(size), random_array<float>(size), rows, columns);
  }
};

TEST_P(AccessPattern, WithKnownSizes) {
  check(2, 67, 131);
  check(1, 128, 256);
}

TEST_P(AccessPattern, WithSizesByReference) {
  for (const auto& [rows, columns] : {std::pair{0, 0}, {1, 1}, {17, 17}, {2, 1031}, {1031, 3}, {64, 128}})
    check(1, std::ref(rows), std::ref(columns));
}

INSTANTIATE_TEST_SUITE_P(Each, AccessPattern, testing::ValuesIn(patterns),
                         [](const auto& instance) { return instance.param.name; });

using SparseRows = AgainstHost;

void sparse_matrix_vector(const IntArray& starts, const IntArray& columns, const FloatArray& values,
                          const FloatArray& x, FloatArray& y) {
  for (auto row : parallel(y.size())) {
    float sum = 0;
    for (int at = starts[row]; at < starts[row + 1]; ++at) sum += values[at] * x[columns[at]];
    y[row] = sum;
  }
}

TEST_F(SparseRows, OfUnevenLength) {
  constexpr int rows = 517;
  auto starts = tabulated<int>(rows + 1, [&](auto row) { return row % 100 == 50 ? 700 : random_value(0, 6); });
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  const int entries = starts.get(rows);
  expect_like_host({.schedules = 2}, sparse_matrix_vector, starts, random_array(entries, 0, rows - 1),
                   random_whole_numbers<float>(entries), random_whole_numbers<float>(rows), filled(rows, -1.0f));
}

void look_up_some(const IntArray& keys, const FloatArray& table, FloatArray& out) {
  for (auto i : parallel(keys.size())) out[i] = keys[i] >= 0 ? table[keys[i]] : -1;
}

using Lookups = AgainstHost;

TEST_F(Lookups, NeverFollowTheKeysThatATestRejects) {
  for (const int one_in : {1, 2, 37}) {
    const auto keys =
        tabulated<int>(1003, [&](auto) { return random_value(1, one_in) == 1 ? random_value(0, 49) : -2'000'000'000; });
    expect_like_host({.schedules = 2}, look_up_some, keys, random_array<float>(50), FloatArray(keys.size()));
  }
}

}  // namespace
}  // namespace gale::test
