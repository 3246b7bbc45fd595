// The jobs on CUDA.

#include "cub_calls.hpp"
#include "jobs.hpp"

namespace gale::algorithm {
namespace {

using cub_calls::Room;
using provider::Builder;
using provider::Dispatch;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw Error(std::string("CUB failed: ") + cudaGetErrorString(status));
}

/// Calls `call` once without arrays, to learn how much scratch it needs.
void add_call(std::vector<provider::Access> accesses, const std::function<cudaError_t(Room&, const Dispatch&)>& call,
              Builder& builder) {
  const std::size_t last = accesses.size();
  const std::vector<Dispatch::Buffer> none(last, {nullptr, 0});
  Room needed{nullptr, 0, nullptr};
  check(call(needed, {builder.native(), none}));
  accesses.push_back(writes(builder.scratch(static_cast<std::int64_t>(needed.bytes))));
  builder.note("runs on CUB");
  builder.call(accesses, [=](const Dispatch& d) {
    Room room{d.pointer(last), needed.bytes, static_cast<cudaStream_t>(d.stream)};
    check(call(room, d));
  });
}

template <class T>
void add(const Scan<T>& scan, Builder& builder) {
  add_call(
      {reads(scan.in), writes(scan.out)},
      [n = static_cast<int>(scan.in.size()), is_inclusive = scan.is_inclusive](Room& room, const Dispatch& d) {
        return cub_calls::scan(room, d.pointer<const T>(0), d.pointer<T>(1), n, is_inclusive);
      },
      builder);
}

template <class T>
void add_copy(const Array<T>& from, const Array<T>& to, Builder& builder) {
  builder.call({reads(from), writes(to)}, [bytes = from.size_bytes()](const Dispatch& d) {
    check(cudaMemcpyAsync(d.pointer(1), d.pointer(0), bytes, cudaMemcpyDeviceToDevice,
                          static_cast<cudaStream_t>(d.stream)));
  });
}

template <class Key, class Bits, class Value>
void add_sort(const Sort<Bits, Value>& sort, Builder& builder) {
  const auto n = static_cast<int>(sort.keys.size());
  const cub_calls::SortOptions options{!sort.values.empty(), sort.keys_in_place || sort.values_in_place, sort.descends};
  std::vector accesses{reads(sort.keys), writes(sort.sorted_keys), reads(sort.values), writes(sort.sorted_values)};
  if (options.is_in_place) {  // CUB takes both arrays in place, or neither.
    if (!sort.keys_in_place) add_copy(sort.keys, sort.sorted_keys, builder);
    if (!sort.values_in_place && options.has_values) add_copy(sort.values, sort.sorted_values, builder);
    accesses = {updates(sort.sorted_keys), writes(builder.scratch<Bits>(n)), updates(sort.sorted_values),
                writes(builder.scratch<Value>(sort.values.size()))};
  }
  add_call(
      std::move(accesses),
      [=](Room& room, const Dispatch& d) {
        return cub_calls::sort<Key, Value>(room, {d.pointer<Key>(0), d.pointer<Key>(1)},
                                           {d.pointer<Value>(2), d.pointer<Value>(3)}, n, options);
      },
      builder);
}

template <class Bits, class Value>
void add(const Sort<Bits, Value>& sort, Builder& builder) {
  switch (sort.kind) {
    case Keys::unsigned_integers: return add_sort<Bits>(sort, builder);
    case Keys::signed_integers: return add_sort<std::make_signed_t<Bits>>(sort, builder);
    case Keys::reals: return add_sort<std::conditional_t<sizeof(Bits) == sizeof(float), float, double>>(sort, builder);
  }
}

template <class Bits, class Flag>
void add(const Compaction<Bits, Flag>& compaction, Builder& builder) {
  add_call(
      {reads(compaction.in), reads(compaction.flags), updates(compaction.out), writes(compaction.count)},
      [n = static_cast<int>(compaction.in.size())](Room& room, const Dispatch& d) {
        return cub_calls::compact(room, d.pointer<const Bits>(0), d.pointer<const Flag>(1), d.pointer<Bits>(2),
                                  d.pointer<int>(3), n);
      },
      builder);
}

}  // namespace

GALE_EXPORT void gale_add_job(const Job& job, Builder& builder) {
  std::visit([&](const auto& which) { add(which, builder); }, job);
}

}  // namespace gale::algorithm
