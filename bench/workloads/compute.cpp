// Workloads that arithmetic limits. `k` counts Mandelbrot's steps at most, and the samples of each Monte Carlo stream.

#include "workloads/workload.hpp"

#include <gale/gale.hpp>

#include <cmath>
#include <cstdint>
#include <numbers>

namespace bench {
namespace {

using gale::FloatArray;
using gale::IntArray;
using gale::parallel;

void n_body(const FloatArray& x, const FloatArray& y, const FloatArray& z, const FloatArray& mass, FloatArray& ax,
            FloatArray& ay, FloatArray& az, int n) {
  for (int i : parallel(n)) {
    float sum_x = 0, sum_y = 0, sum_z = 0;
    for (int j = 0; j < n; ++j) {
      const float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
      const float inverse = 1 / std::sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
      const float pull = mass[j] * inverse * inverse * inverse;
      sum_x += pull * dx;
      sum_y += pull * dy;
      sum_z += pull * dz;
    }
    ax[i] = sum_x;
    ay[i] = sum_y;
    az[i] = sum_z;
  }
}

void define_n_body(Problem& problem) {
  const int n = problem.shape.n;
  const FloatArray x = problem.input(n), y = problem.input(n), z = problem.input(n), mass = problem.input(n, {0.5f, 1});
  const FloatArray ax = problem.output(n), ay = problem.output(n), az = problem.output(n);
  problem.task("n_body", n_body, x, y, z, mass, ax, ay, az, n);
  problem.program.gpu_text = R"(
    KERNEL(n_body)(IN(float) x, IN(float) y, IN(float) z, IN(float) mass, OUT(float) ax, OUT(float) ay, OUT(float) az) {
      if (X >= N) return;
      float sum_x = 0, sum_y = 0, sum_z = 0;
      for (int j = 0; j < N; ++j) {
        const float dx = x[j] - x[X], dy = y[j] - y[X], dz = z[j] - z[X];
        const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
        const float pull = mass[j] * inverse * inverse * inverse;
        sum_x += pull * dx;
        sum_y += pull * dy;
        sum_z += pull * dz;
      }
      ax[X] = sum_x;
      ay[X] = sum_y;
      az[X] = sum_z;
    })";
  problem.step("n_body", {n}, {x, y, z, mass, ax, ay, az});
  problem.iterations = amount(n, n);
}

void dft(const FloatArray& in_real, const FloatArray& in_imaginary, FloatArray& out_real, FloatArray& out_imaginary,
         int n) {
  const float turn = 2 * std::numbers::pi_v<float> / static_cast<float>(n);
  for (int k : parallel(n)) {
    float real = 0, imaginary = 0;
    for (int t = 0; t < n; ++t) {
      const float angle = turn * static_cast<float>(t * k % n);
      real += in_real[t] * std::cos(angle) + in_imaginary[t] * std::sin(angle);
      imaginary += in_imaginary[t] * std::cos(angle) - in_real[t] * std::sin(angle);
    }
    out_real[k] = real;
    out_imaginary[k] = imaginary;
  }
}

void define_dft(Problem& problem) {
  const int n = problem.shape.n;
  const FloatArray in_real = problem.input(n), in_imaginary = problem.input(n);
  const FloatArray out_real = problem.output(n), out_imaginary = problem.output(n);
  problem.task("dft", dft, in_real, in_imaginary, out_real, out_imaginary, n);
  problem.program.gpu_text = R"(
    KERNEL(dft)(IN(float) in_real, IN(float) in_imaginary, OUT(float) out_real, OUT(float) out_imaginary) {
      if (X >= N) return;
      float real = 0, imag = 0;
      for (int t = 0; t < N; ++t) {
        const float angle = 6.28318531f / N * (float)(t * X % N);
        real += in_real[t] * cosf(angle) + in_imaginary[t] * sinf(angle);
        imag += in_imaginary[t] * cosf(angle) - in_real[t] * sinf(angle);
      }
      out_real[X] = real;
      out_imaginary[X] = imag;
    })";
  problem.step("dft", {n}, {in_real, in_imaginary, out_real, out_imaginary});
  problem.iterations = amount(n, n);
}

float normal_cdf(float x) {
  const float t = 1 / (1 + 0.2316419f * std::abs(x));
  const float series = t * (0.3193815f + t * (-0.3565638f + t * (1.781478f + t * (-1.821256f + t * 1.330274f))));
  const float tail = 0.3989423f * std::exp(-0.5f * x * x) * series;
  return x > 0 ? 1 - tail : tail;
}

void black_scholes(const FloatArray& price, const FloatArray& strike, const FloatArray& years, FloatArray& call,
                   FloatArray& put, int n) {
  constexpr float rate = 0.02f, volatility = 0.3f;
  for (int i : parallel(n)) {
    const float spread = volatility * std::sqrt(years[i]);
    const float d1 = (std::log(price[i] / strike[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
    const float discounted = strike[i] * std::exp(-rate * years[i]);
    const float value = price[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    call[i] = value;
    put[i] = value - price[i] + discounted;
  }
}

void define_black_scholes(Problem& problem) {
  const int n = problem.shape.n;
  const FloatArray price = problem.input(n, {20, 60}), strike = problem.input(n, {20, 60});
  const FloatArray years = problem.input(n, {0.25f, 10}), call = problem.output(n), put = problem.output(n);
  problem.task("black_scholes", black_scholes, price, strike, years, call, put, n);
  problem.program.gpu_text = R"(
    FUNCTION float normal_cdf(float x) {
      const float t = 1 / (1 + 0.2316419f * fabsf(x));
      const float series = t * (0.3193815f + t * (-0.3565638f + t * (1.781478f + t * (-1.821256f + t * 1.330274f))));
      const float tail = 0.3989423f * expf(-0.5f * x * x) * series;
      return x > 0 ? 1 - tail : tail;
    }
    KERNEL(black_scholes)(IN(float) price, IN(float) strike, IN(float) years, OUT(float) call, OUT(float) put) {
      if (X >= N) return;
      const float rate = 0.02f, volatility = 0.3f;
      const float spread = volatility * sqrtf(years[X]);
      const float d1 = (logf(price[X] / strike[X]) + (rate + 0.5f * volatility * volatility) * years[X]) / spread;
      const float discounted = strike[X] * expf(-rate * years[X]);
      const float value = price[X] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
      call[X] = value;
      put[X] = value - price[X] + discounted;
    })";
  problem.step("black_scholes", {n}, {price, strike, years, call, put});
  problem.iterations = n;
  problem.bytes = amount(n, 20);
}

void mandelbrot(IntArray& steps, int m, int n, int limit) {
  const float pixel = 3.0f / static_cast<float>(n);
  for (int i : parallel(m))
    for (int j : parallel(n)) {
      const float real = static_cast<float>(j) * pixel - 2, imaginary = static_cast<float>(i) * pixel - 1.5f;
      float x = 0, y = 0;
      int step = 0;
      while (step < limit && x * x + y * y <= 4) {
        const float next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
        ++step;
      }
      steps[i * n + j] = step;
    }
}

void define_mandelbrot(Problem& problem) {
  const auto [m, n, limit] = problem.shape;
  const IntArray steps = problem.integer_output(elements(m, n));
  problem.task("mandelbrot", mandelbrot, steps, m, n, limit);
  problem.program.gpu_text = R"(
    KERNEL(mandelbrot)(OUT(int) steps) {
      if (X >= N || Y >= M) return;
      const float pixel = 3.0f / N, real = X * pixel - 2, imag = Y * pixel - 1.5f;
      float x = 0, y = 0;
      int count = 0;
      while (count < K && x * x + y * y <= 4) {
        const float next_x = x * x - y * y + real;
        y = 2 * x * y + imag;
        x = next_x;
        ++count;
      }
      steps[Y * N + X] = count;
    })";
  problem.step("mandelbrot", {n, m}, {steps});
  problem.tolerance.outliers = 0.01;
  problem.iterations = amount(m, n);
}

float next_uniform(std::uint32_t& state) {
  state = state * 1664525u + 1013904223u;
  return static_cast<float>(state >> 8) * 0x1p-24f;
}

void monte_carlo(IntArray& hits, int n, int samples) {
  for (int i : parallel(n)) {
    std::uint32_t state = static_cast<std::uint32_t>(i) * 2654435761u;
    int inside = 0;
    for (int sample = 0; sample < samples; ++sample) {
      const float x = next_uniform(state), y = next_uniform(state);
      if (x * x + y * y <= 1) ++inside;
    }
    hits[i] = inside;
  }
}

void define_monte_carlo(Problem& problem) {
  const int n = problem.shape.n, samples = problem.shape.k;
  const IntArray hits = problem.integer_output(n);
  problem.task("monte_carlo", monte_carlo, hits, n, samples);
  problem.program.gpu_text = R"(
    FUNCTION float next_uniform(unsigned* state) {
      *state = *state * 1664525u + 1013904223u;
      return (float)(*state >> 8) * (1.0f / 16777216);
    }
    KERNEL(monte_carlo)(OUT(int) hits) {
      if (X >= N) return;
      unsigned state = (unsigned)X * 2654435761u;
      int inside = 0;
      for (int i = 0; i < K; ++i) {
        const float x = next_uniform(&state), y = next_uniform(&state);
        if (x * x + y * y <= 1) ++inside;
      }
      hits[X] = inside;
    })";
  problem.step("monte_carlo", {n}, {hits});
  problem.tolerance.outliers = 0.001;
  problem.iterations = amount(n, samples);
}

}  // namespace

std::vector<Workload> compute_workloads() {
  return {
      {"n_body", define_n_body, {{1, 512}, {1, 8192}, {1, 8191}, {1, 65536}, {1, 65521}}},
      {"dft", define_dft, {{1, 256}, {1, 4096}, {1, 4093}, {1, 32768}, {1, 32749}}},
      {"black_scholes", define_black_scholes, {{1, 1 << 14}, {1, 1 << 24}, {1, 16777213}, {1, 1 << 26}, {1, 67108859}}},
      {"mandelbrot",
       define_mandelbrot,
       {{128, 128, 200}, {1024, 1024, 1000}, {1021, 1031, 1000}, {4096, 4096, 1000}, {4093, 4099, 1000}}},
      {"monte_carlo",
       define_monte_carlo,
       {{1, 4096, 64}, {1, 1 << 16, 1024}, {1, 65521, 1021}, {1, 1 << 22, 1024}, {1, 4194301, 1021}}},
  };
}

}  // namespace bench
