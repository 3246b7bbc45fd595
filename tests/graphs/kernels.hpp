#pragma once

#include <gale/gale.hpp>

// The tests of graphs share a few kernels, and mostly one size, so that they compile little.

namespace gale::test {

inline constexpr int size = 4096;

inline void add_constant(const FloatArray& in, FloatArray& out, float constant) {
  for (auto i : parallel(out.size())) out[i] = in[i] + constant;
}

inline void add_arrays(const FloatArray& a, const FloatArray& b, FloatArray& out) {
  for (auto i : parallel(out.size())) out[i] = a[i] + b[i];
}

inline void multiply(FloatArray& a, float factor) {
  for (auto i : parallel(a.size())) a[i] *= factor;
}

inline void increment(FloatArray& a) {
  for (auto i : parallel(a.size())) a[i] += 1;
}

inline void fill_first(IntArray& a, int count, int value) {
  for (int i : parallel(count)) a[i] = value;
}

}  // namespace gale::test
