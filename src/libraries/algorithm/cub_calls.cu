#include "cub_calls.hpp"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

namespace gale::algorithm::cub_calls {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

/// CUB leaves its result in either half of a double buffer.
template <class T>
cudaError_t bring_back(const Room& room, cub::DoubleBuffer<T> buffer, T* home, int n) {
  if (room.memory == nullptr || buffer.Current() == home) return cudaSuccess;
  return cudaMemcpyAsync(home, buffer.Current(), n * sizeof(T), cudaMemcpyDeviceToDevice, room.stream);
}

}  // namespace

template <class T>
cudaError_t scan(Room& room, const T* in, T* out, int n, bool is_inclusive) {
  return is_inclusive ? cub::DeviceScan::InclusiveSum(room.memory, room.bytes, in, out, n, room.stream)
                      : cub::DeviceScan::ExclusiveSum(room.memory, room.bytes, in, out, n, room.stream);
}

template <class Key, class Value>
cudaError_t sort(Room& room, Buffers<Key> keys, Buffers<Value> values, int n, SortOptions options) {
  using Radix = cub::DeviceRadixSort;
  constexpr int bits = 8 * sizeof(Key);
  const auto sort_keys = [&](auto&... arrays) {
    return options.descends ? Radix::SortKeysDescending(room.memory, room.bytes, arrays..., n, 0, bits, room.stream)
                            : Radix::SortKeys(room.memory, room.bytes, arrays..., n, 0, bits, room.stream);
  };
  const auto sort_pairs = [&](auto&... arrays) {
    return options.descends ? Radix::SortPairsDescending(room.memory, room.bytes, arrays..., n, 0, bits, room.stream)
                            : Radix::SortPairs(room.memory, room.bytes, arrays..., n, 0, bits, room.stream);
  };
  if (!options.is_in_place)
    return options.has_values ? sort_pairs(keys.in, keys.out, values.in, values.out) : sort_keys(keys.in, keys.out);
  cub::DoubleBuffer<Key> both_keys(keys.in, keys.out);
  cub::DoubleBuffer<Value> both_values(values.in, values.out);
  cudaError_t status = options.has_values ? sort_pairs(both_keys, both_values) : sort_keys(both_keys);
  if (status == cudaSuccess) status = bring_back(room, both_keys, keys.in, n);
  return status == cudaSuccess ? bring_back(room, both_values, values.in, n) : status;
}

template <class Bits, class Flag>
cudaError_t compact(Room& room, const Bits* in, const Flag* flags, Bits* out, int* count, int n) {
  return cub::DeviceSelect::Flagged(room.memory, room.bytes, in, flags, out, count, n, room.stream);
}

template cudaError_t scan(Room&, const uint32_t*, uint32_t*, int, bool);
template cudaError_t scan(Room&, const uint64_t*, uint64_t*, int, bool);
template cudaError_t scan(Room&, const float*, float*, int, bool);
template cudaError_t scan(Room&, const double*, double*, int, bool);

template cudaError_t sort(Room&, Buffers<uint32_t>, Buffers<uint32_t>, int, SortOptions);
template cudaError_t sort(Room&, Buffers<uint32_t>, Buffers<uint64_t>, int, SortOptions);
template cudaError_t sort(Room&, Buffers<uint64_t>, Buffers<uint32_t>, int, SortOptions);
template cudaError_t sort(Room&, Buffers<uint64_t>, Buffers<uint64_t>, int, SortOptions);
template cudaError_t sort(Room&, Buffers<int32_t>, Buffers<uint32_t>, int, SortOptions);
template cudaError_t sort(Room&, Buffers<int32_t>, Buffers<uint64_t>, int, SortOptions);
template cudaError_t sort(Room&, Buffers<int64_t>, Buffers<uint32_t>, int, SortOptions);
template cudaError_t sort(Room&, Buffers<int64_t>, Buffers<uint64_t>, int, SortOptions);
template cudaError_t sort(Room&, Buffers<float>, Buffers<uint32_t>, int, SortOptions);
template cudaError_t sort(Room&, Buffers<float>, Buffers<uint64_t>, int, SortOptions);
template cudaError_t sort(Room&, Buffers<double>, Buffers<uint32_t>, int, SortOptions);
template cudaError_t sort(Room&, Buffers<double>, Buffers<uint64_t>, int, SortOptions);

template cudaError_t compact(Room&, const uint32_t*, const uint8_t*, uint32_t*, int*, int);
template cudaError_t compact(Room&, const uint32_t*, const uint32_t*, uint32_t*, int*, int);
template cudaError_t compact(Room&, const uint64_t*, const uint8_t*, uint64_t*, int*, int);
template cudaError_t compact(Room&, const uint64_t*, const uint32_t*, uint64_t*, int*, int);

}  // namespace gale::algorithm::cub_calls
