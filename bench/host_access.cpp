#include "host_access.hpp"

#include "timing.hpp"

#include <gale/array.hpp>

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

namespace bench {
namespace {

constexpr int size = 1 << 16;  // Fits the cache, so that memory does not hide the cost of an access.

/// A std::vector behind a test that always passes, but which the compiler must keep.
class GuardedVector {
 public:
  int& operator[](int index) {
    if (!open_.load(std::memory_order_acquire)) [[unlikely]]
      open();
    return values_[index];
  }

 private:
  [[gnu::noinline]] void open() {
    values_.resize(size);
    open_ = true;
  }

  std::vector<int> values_;
  std::atomic<bool> open_ = false;
};

template <class Elements>
[[gnu::noinline]] void fill_each(Elements&& elements) {
  for (int i = 0; i < size; ++i) elements[i] = i;
}

template <class Elements>
[[gnu::noinline]] std::int64_t read_each(Elements&& elements) {
  std::int64_t total = 0;
  for (int i = 0; i < size; ++i) total += elements[i];
  return total;
}

struct Times {
  double fill_ms, read_ms;
  bool right;
};

/// `access` is called for each pass, so that making a view counts.
template <class Access>
Times time_access(Access access) {
  std::int64_t total = 0;
  const double fill_ms = median_milliseconds([&] { fill_each(access()); });
  const double read_ms = median_milliseconds([&] { total = read_each(access()); });
  return {fill_ms, read_ms, total == std::int64_t{size} * (size - 1) / 2};
}

}  // namespace

std::vector<Row> measure_host_access(const Row& row) {
  std::vector<Row> rows;
  const auto add_rows = [&](const std::string& way, Times gale, const char* rival_name, Times rival) {
    for (const auto& [action, ms] : {std::pair{"host_fill_", &Times::fill_ms}, {"host_read_", &Times::read_ms}}) {
      Row& added = rows.emplace_back(row);
      added.workload = action + way;
      added.shape = std::to_string(size);
      added.iterations = size;
      added.gale_ms = gale.*ms;
      added.plain = {rival_name, rival.*ms};
      if (!gale.right || !rival.right) added.error = "the values read are not those written";
    }
  };

  gale::IntArray viewed(size), indexed(size);
  std::vector<int> vector(size);
  GuardedVector guarded;
  add_rows("span", time_access([&] { return viewed.span(); }), "std::vector",
           time_access([&]() -> auto& { return vector; }));
  add_rows("index", time_access([&]() -> auto& { return indexed; }), "vector and branch",
           time_access([&]() -> auto& { return guarded; }));
  return rows;
}

}  // namespace bench
