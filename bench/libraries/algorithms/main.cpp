// Times the tasks of <gale/algorithm.hpp>, <gale/sparse.hpp> and <gale/nn.hpp> beside direct calls, on the device that
// GALE_DEVICE names. Usage: gale_bench_algorithms [part of a row's name]

#include "../../timing.hpp"
#include "peer.hpp"

#include <gale/algorithm.hpp>
#include <gale/sparse.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace bench {
namespace {

using namespace gale;

std::uint32_t random_bits() {
  static std::uint64_t state = 1;
  state = state * 6364136223846793005 + 1442695040888963407;
  return static_cast<std::uint32_t>(state >> 32);
}

template <class T>
Array<T> random_array(std::int64_t size, double low = -1, double high = 1) {
  Array<T> array = Array<T>::uninitialized(size);
  for (T& element : array) element = static_cast<T>(low + (high - low) * 0x1p-32 * random_bits());
  return array;
}

/// One line of the table. An OpenCL device has the peer of the CPU.
class Row {
 public:
  explicit Row(std::string name) : name_(std::move(name)) {
    const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../lib/gale_bench";
    (device_.backend() == Backend::cuda
         ? provider::load<MakePeer>((folder / "libgale_bench_cuda_peer.so").string(), "make_cuda_peer")
         : make_cpu_peer)(peer);
  }

  template <class T>
  T* copy(const Array<T>& array) {
    return static_cast<T*>(peer->place(array.data(), array.size_bytes()));
  }

  /// `direct` is given its own copy of `out`. The two results may differ by `tolerance` times the largest element.
  template <class T, class Direct, class... Task>
  void time(const Array<T>& out, double tolerance, Direct direct, const Task&... task) {
    T* const direct_out = copy(out);
    const Peer::Run run = direct(direct_out);
    ExecutionPlan plan(TaskGraph("bench").library_task("task", task...).snapshot());
    plan.with_device(device_).with_math(math);
    const std::function<void()> execute = [&] { plan.execute(); };
    for (int i = 0; i < 3; ++i) execute();
    if (!run.call) return print(median_milliseconds(execute), "| |");
    run.call();
    const std::vector<double> times = device_.backend() == Backend::cuda
                                          ? interleaved_milliseconds({execute, run.call})
                                          : std::vector{median_milliseconds(execute), median_milliseconds(run.call)};
    std::vector<T> expected(out.size());
    peer->fetch(expected.data(), direct_out, out.size_bytes());
    double largest = 0;
    for (const double element : expected) largest = std::max(largest, std::abs(element));
    if (!std::ranges::equal(out, expected, [&](double a, double b) { return std::abs(a - b) <= tolerance * largest; }))
      throw Error("the results differ");
    print(times[0], fmt::format("{} | {:.4g} | {:.2f}x", run.name, times[1], times[0] / times[1]));
  }

  std::unique_ptr<Peer> peer;
  Math math = Math::standard;
  double flops = 0;

 private:
  void print(double milliseconds, const std::string& beside) const {
    fmt::print("| {} | {:.4g} | {} | {} |\n", name_, milliseconds, beside,
               flops > 0 ? fmt::format("{:.0f}", flops / milliseconds / 1e6) : "");
  }

  std::string name_;
  Device device_ = default_device();
};

void scan(Row& row, int n) {
  const IntArray in = random_array<int>(n, -9, 9), out(n);
  row.time(out, 0, [&](int* to) { return row.peer->scan(row.copy(in), to, n); }, algorithm::inclusive_scan, in, out, n);
}

void sort(Row& row, int n, algorithm::Order order) {
  const FloatArray in = random_array<float>(n), out(n);
  const auto direct = [&](float* to) {
    return row.peer->sort(row.copy(in), to, n, order == algorithm::Order::descending);
  };
  row.time(out, 0, direct, algorithm::sort, in, out, n, order);
}

template <class Value>
void sort_by_key(Row& row, int n) {
  const IntArray keys = random_array<int>(n, -0x1p31, 0x1p31), sorted(n);
  const Array<Value> in = random_array<Value>(n), out(n);
  const auto direct = [&](Value* to) {
    return row.peer->sort_by_key(row.copy(keys), row.copy(in), row.copy(sorted), to, n);
  };
  row.time(out, 0, direct, algorithm::sort_by_key, keys, in, sorted, out, n);
}

void compact(Row& row, int n) {
  const FloatArray in = random_array<float>(n), out(n);
  const ByteArray flags = random_array<std::int8_t>(n, 0, 2);
  const IntArray count(1);
  const auto direct = [&](float* to) {
    return row.peer->compact(row.copy(in), row.copy(flags), to, row.copy(count), n);
  };
  row.time(out, 0, direct, algorithm::compact, in, flags, out, count, n);
}

/// Rows have 1 to 31 entries, scattered within about 2,000 columns of the diagonal.
void multiply(Row& row, int rows, int n) {
  std::vector<int> offsets{0}, indices;
  for (int r = 0; r < rows; ++r) {
    int column = std::max(r - 1000, 0);
    for (std::uint32_t left = random_bits() % 31 + 1; left > 0 && column < rows; --left)
      indices.push_back(std::exchange(column, column + 1 + static_cast<int>(random_bits() % 128)));
    offsets.push_back(static_cast<int>(indices.size()));
  }
  const sparse::Pattern pattern(rows, rows, offsets, indices);
  const FloatArray values = random_array<float>(pattern.entries()), x = random_array<float>(rows * n), y(rows * n);
  const Peer::Csr a{rows,
                    rows,
                    offsets.back(),
                    row.copy(IntArray::wrap(offsets)),
                    row.copy(IntArray::wrap(indices)),
                    row.copy(values)};
  row.time(
      y, 1e-5, [&](float* to) { return row.peer->multiply(a, row.copy(x), to, n, row.math); }, sparse::matmul, pattern,
      values, x, y, n);
}

template <class T>
void convolve(Row& row, const nn::Images& images, const nn::Convolution& layer) {
  const std::int64_t depth = images.channels / layer.groups * layer.size.y * layer.size.x;
  const Array<T> in = random_array<T>(images.size()), weights = random_array<T>(layer.filters * depth),
                 out(result_of(images, layer).size());
  row.flops = 2 * static_cast<double>(out.size() * depth);
  const auto direct = [&](T* to) {
    return row.peer->convolve(provider::type_of<T>, images, layer, row.math, row.copy(in), row.copy(weights), to);
  };
  row.time(out, sizeof(T) == 2 || row.math == Math::fast ? 1e-2 : 1e-5, direct, nn::convolve, in, weights, out, images,
           layer);
}

void max_pool(Row& row, const nn::Images& images) {
  const nn::Pooling layer{{3, 3}, {2, 2}, {1, 1}};
  const FloatArray in = random_array<float>(images.size()), out(result_of(images, layer).size());
  row.time(
      out, 0, [&](float* to) { return row.peer->max_pool(images, layer, row.copy(in), to); }, nn::max_pool, in, out,
      images, layer);
}

void softmax(Row& row, int rows, int columns) {
  const FloatArray in = random_array<float>(rows * columns), out(in.size());
  row.time(
      out, 1e-5, [&](float* to) { return row.peer->softmax(row.copy(in), to, rows, columns); }, nn::softmax, in, out,
      rows, columns);
}

void relu(Row& row, int n) {
  const FloatArray in = random_array<float>(n), out(n);
  row.time(out, 0, [&](float* to) { return row.peer->relu(row.copy(in), to, n); }, nn::relu, in, out, n);
}

template <class T>
void attend(Row& row, const nn::Attention& shape) {
  const std::int64_t size = shape.heads * shape.queries * shape.head_size;
  const Array<T> q = random_array<T>(size), k = random_array<T>(size), v = random_array<T>(size), out(size);
  row.flops = (shape.causal ? 2 : 4) * static_cast<double>(size * shape.keys);
  const auto direct = [&](T* to) {
    return sizeof(T) == 2 ? row.peer->attend(shape, row.copy(q), row.copy(k), row.copy(v), to) : Peer::Run{};
  };
  row.time(out, 1e-2, direct, nn::attention, q, k, v, out, shape);
}

int run(std::string_view filter) {
  int failures = 0;
  const auto add = [&](const std::string& name, Math math, auto function, const auto&... arguments) {
    if (!name.contains(filter)) return;
    try {
      Row row(name + (math == Math::fast ? ", fast math" : ""));
      row.math = math;
      function(row, arguments...);
    } catch (const Error& error) {
      ++failures;
      fmt::print("| {} | FAILED: {} |\n", name, error.what());
    }
    std::fflush(stdout);
  };
  using enum Math;
  using enum nn::Layout;
  using fmt::format;
  const bool is_gpu = default_device().is_gpu();
  const int scale = is_gpu ? 16 : 1;
  fmt::print("{}\n\n| Task | Gale, ms | Beside | ms | Ratio | GFLOP/s |\n|---|--:|---|--:|--:|--:|\n",
             default_device().name());
  for (const int n : {4096, is_gpu ? 1 << 25 : 1 << 22}) {
    add(format("scan, {} ints", n), standard, scan, n);
    add(format("sort, {} floats", n), standard, sort, n, algorithm::Order::ascending);
    add(format("sort descending, {} floats", n), standard, sort, n, algorithm::Order::descending);
    add(format("sort by key, {} ints and floats", n), standard, sort_by_key<float>, n);
    add(format("sort by key, {} ints and doubles", n), standard, sort_by_key<double>, n);
    add(format("compact, {} floats", n), standard, compact, n);
    add(format("relu, {} floats", n), standard, relu, n);
    add(format("softmax, {} x 1024", n / 1024), standard, softmax, n / 1024, 1024);
  }
  for (const auto& [rows, columns] : {std::pair(16, 50257), {262144, 10}})
    add(format("softmax, {} x {}", rows, columns), standard, softmax, rows, columns);
  for (const int rows : {4096, is_gpu ? 1 << 21 : 1 << 19}) {
    for (const Math math : {standard, fast}) add(format("sparse matvec, {} rows", rows), math, multiply, rows, 1);
    add(format("sparse matmul, {} rows x 64", rows / 4), standard, multiply, rows / 4, 64);
  }
  const auto layer = [&](const char* name, Math math, auto function, nn::Images images, nn::Convolution window) {
    window.padding = {window.size.y / 2, window.size.x / 2};
    add(format("convolve {}, {}x{}x{}x{} to {}", name, images.batch, images.channels, images.height, images.width,
               window.filters),
        math, function, images, window);
  };
  layer("3x3", standard, convolve<float>, {1, 16, 14, 14}, {16, {3, 3}});
  for (const Math math : {standard, fast}) layer("3x3", math, convolve<float>, {4 * scale, 64, 56, 56}, {64, {3, 3}});
  layer("3x3 Half nhwc", standard, convolve<Half>, {4 * scale, 256, 28, 28, nhwc}, {256, {3, 3}});
  layer("7x7 stride 2", standard, convolve<float>, {4 * scale, 3, 224, 224}, {64, {7, 7}, {2, 2}});
  layer("5x5", standard, convolve<float>, {scale, 1, 1024, 1024}, {1, {5, 5}});
  layer("3x3 depthwise", standard, convolve<float>, {4 * scale, 128, 56, 56},
        {.filters = 128, .size = {3, 3}, .groups = 128});
  layer("3x3", standard, convolve<float>, {4 * scale, 64, 56, 56}, {3, {3, 3}});
  for (const nn::Images& images :
       {nn::Images{1, 16, 14, 14}, {4 * scale, 64, 112, 112}, {4 * scale, 64, 112, 112, nhwc}})
    add(format("max pool 3x3 {}, {}x{}x{}x{}", images.layout == nchw ? "nchw" : "nhwc", images.batch, images.channels,
               images.height, images.width),
        standard, max_pool, images);
  for (const int length : {128, is_gpu ? 4096 : 1024}) {
    const nn::Attention shape{.heads = is_gpu ? 32 : 8, .queries = length, .head_size = 128, .causal = true};
    add(format("attention Half, {} x {} x 128", shape.heads, length), standard, attend<Half>, shape);
    add(format("attention float, {} x {} x 128", shape.heads, length), standard, attend<float>, shape);
  }
  return failures;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  return bench::run(argc > 1 ? argv[1] : "") == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
