#include "check.hpp"

#include "chunks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace bench {
namespace {

bool is_poison(float value) { return !std::isfinite(value); }
bool is_poison(int value) { return value == integer_poison; }

/// The root mean square of a sample. Elements that cancel to nearly zero carry errors in proportion to this.
template <class T>
double typical_size(const T* values, std::int64_t size) {
  const std::int64_t stride = size / 4096 | 1;
  double squares = 0, count = 0;
  for (std::int64_t i = 0; i < size; i += stride) {
    if (is_poison(values[i])) continue;
    squares += static_cast<double>(values[i]) * values[i];
    ++count;
  }
  return count > 0 ? std::sqrt(squares / count) : 0;
}

struct Differences {
  std::int64_t count = 0, first = INT64_MAX;
  bool poison = false;

  void add(const Differences& other) {
    count += other.count;
    first = std::min(first, other.first);
    poison = poison || other.poison;
  }
};

template <class T>
std::optional<std::string> disagreement(const gale::Array<T>& actual_array, const gale::Array<T>& expected_array,
                                        Tolerance tolerance) {
  const T *actual = actual_array.data(), *expected = expected_array.data();
  const std::int64_t size = expected_array.size();
  const double relative = std::is_integral_v<T> ? 0 : tolerance.relative, typical = typical_size(expected, size);

  Differences all;
  std::mutex mutex;
  for_each_chunk(size, [&](std::int64_t first, std::int64_t end) {
    Differences found;
    for (std::int64_t i = first; i < end; ++i) {
      const bool poison = is_poison(actual[i]) || is_poison(expected[i]);
      const double error = std::abs(static_cast<double>(actual[i]) - expected[i]);
      if (poison || error > relative * (std::abs(expected[i]) + typical)) found.add({1, i, poison});
    }
    const std::scoped_lock lock(mutex);
    all.add(found);
  });
  if (!all.poison && static_cast<double>(all.count) <= tolerance.outliers * static_cast<double>(size))
    return std::nullopt;
  return fmt::format("{} of {} elements differ, first [{}]: {} against {}", all.count, size, all.first,
                     actual[all.first], expected[all.first]);
}

}  // namespace

void check_results(std::string_view actual_name, const std::vector<Data>& actual, std::string_view expected_name,
                   const std::vector<Data>& expected, Tolerance tolerance) {
  for (std::size_t index = 0; index < actual.size(); ++index) {
    const auto compare = [&]<class Array>(const Array& array) {
      return disagreement(array, std::get<Array>(expected.at(index)), tolerance);
    };
    if (const auto text = std::visit(compare, actual[index]))
      throw std::runtime_error(fmt::format("{} against {}, result {}: {}", actual_name, expected_name, index, *text));
  }
}

}  // namespace bench
