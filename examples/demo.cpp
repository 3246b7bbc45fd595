// Runs two ordinary functions on every device found, and compares each result and time with the plain call.

#include <gale/gale.hpp>

#include <fmt/core.h>
#include <stb_image_write.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <random>
#include <vector>

using gale::FloatArray;
using gale::IntArray;
using gale::parallel;

namespace {

constexpr int max_steps = 256;

void matmul(const FloatArray& a, const FloatArray& b, FloatArray& c, int n) {
  for (int i : parallel(n))
    for (int j : parallel(n)) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

void mandelbrot(IntArray& steps, int width, int height) {
  const float pixel = 3.0f / static_cast<float>(width);
  for (int row : parallel(height))
    for (int column : parallel(width)) {
      const float real = static_cast<float>(column) * pixel - 2.2f;
      const float imaginary = (static_cast<float>(row) - 0.5f * static_cast<float>(height)) * pixel;
      float x = 0, y = 0;
      int step = 0;
      while (step < max_steps && x * x + y * y <= 4) {
        const float next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
        ++step;
      }
      steps[row * width + column] = step;
    }
}

template <class Work>
double milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

/// Calls `sequential`, then runs the graph on each device. Returns whether `out` always passed `agrees`.
template <class T, class Sequential, class Agrees>
bool compare_devices(const gale::TaskGraph& graph, gale::Array<T>& out, Sequential sequential, Agrees agrees) {
  const double sequential_time = milliseconds(sequential);
  const std::vector<T> expected = out.to_vector();
  fmt::print("  {:<10}{:<42}{:>10.3f} ms\n", "host", "the sequential function", sequential_time);

  bool all_right = true;
  for (const gale::Device& device : gale::devices()) {
    fmt::print("  {:<10}{:<42.40}", device.id(), device.name());
    std::fflush(stdout);
    try {
      out.fill(-1);
      gale::ExecutionPlan plan(graph.snapshot());
      plan.with_device(device);
      const auto execute = [&] { plan.execute(); };
      const double first = milliseconds(execute);
      std::array<double, 5> times{};
      for (double& time : times) time = milliseconds(execute);
      std::ranges::sort(times);
      const double median = times[times.size() / 2];
      const bool right = agrees(out.to_vector(), expected);
      fmt::print("{:>10.3f} ms {:>8.1f}x   {} (first run {:.0f} ms)\n", median, sequential_time / median,
                 right ? "correct" : "WRONG", first);
      all_right = all_right && right;
    } catch (const gale::Error& error) {
      fmt::print("failed: {}\n", error.what());
      all_right = false;
    }
  }
  return all_right;
}

bool show_matmul() {
  constexpr int n = 768;
  constexpr std::int64_t elements = std::int64_t{n} * n;
  FloatArray a(elements), b(elements), c(elements);
  std::mt19937 generator(1);
  std::uniform_real_distribution<float> unit(0, 1);
  for (float& value : a.span()) value = unit(generator);
  for (float& value : b.span()) value = unit(generator);

  gale::TaskGraph graph("matmul");
  graph.task("multiply", matmul, a, b, c, n).persist_on_device(c);

  fmt::print("Matrix product, {0} x {0}\n", n);
  const auto agrees = [](const std::vector<float>& actual, const std::vector<float>& expected) {
    return std::ranges::equal(actual, expected, [](float x, float y) { return std::abs(x - y) <= 1e-4f * y; });
  };
  return compare_devices(graph, c, [&] { matmul(a, b, c, n); }, agrees);
}

bool write_picture(const char* path, const IntArray& steps, int width, int height) {
  std::vector<std::uint8_t> pixels;
  for (const int step : steps.span()) {
    const double t = std::sqrt(static_cast<double>(step) / max_steps), u = 1 - t;
    for (const double level : {9 * u * t * t * t, 15 * u * u * t * t, 8.5 * u * u * u * t})
      pixels.push_back(static_cast<std::uint8_t>(255 * level));
  }
  const bool written = stbi_write_png(path, width, height, 3, pixels.data(), 3 * width) != 0;
  fmt::print("\n{} {}\n", written ? "Wrote" : "Could not write", path);
  return written;
}

bool show_mandelbrot() {
  constexpr int width = 1536, height = 1280;
  IntArray steps(std::int64_t{width} * height);

  gale::TaskGraph graph("mandelbrot");
  graph.task("escape", mandelbrot, steps, width, height).persist_on_device(steps);

  fmt::print("\nMandelbrot set, {} x {}\n", width, height);
  // A device may fuse a multiply with an add, which changes the count for a few pixels on the edge of the set.
  const auto agrees = [](const std::vector<int>& actual, const std::vector<int>& expected) {
    std::size_t different = 0;
    for (std::size_t i = 0; i < actual.size(); ++i) different += actual[i] != expected[i] ? 1 : 0;
    return different <= actual.size() / 200 && std::ranges::min(actual) >= 0;
  };
  const bool right = compare_devices(graph, steps, [&] { mandelbrot(steps, width, height); }, agrees);
  return write_picture("mandelbrot.png", steps, width, height) && right;
}

}  // namespace

int main() try {
  const bool matmul_right = show_matmul();
  return show_mandelbrot() && matmul_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
