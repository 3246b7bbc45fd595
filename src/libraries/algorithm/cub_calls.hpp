#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

// The part of CUB that nvcc compiles. As in CUB, a call without memory only tells how many bytes it needs.

namespace gale::algorithm::cub_calls {

struct Room {
  void* memory;
  std::size_t bytes;
  cudaStream_t stream;
};

template <class T>
cudaError_t scan(Room& room, const T* in, T* out, int n, bool is_inclusive);

/// An input and its output. In place, `in` has the input and gets the output, and `out` is as much scratch.
template <class T>
struct Buffers {
  T *in, *out;
};

struct SortOptions {
  bool has_values, is_in_place, descends;
};

template <class Key, class Value>
cudaError_t sort(Room& room, Buffers<Key> keys, Buffers<Value> values, int n, SortOptions options);

template <class Bits, class Flag>
cudaError_t compact(Room& room, const Bits* in, const Flag* flags, Bits* out, int* count, int n);

}  // namespace gale::algorithm::cub_calls
