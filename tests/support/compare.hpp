#pragma once

#include "on_device.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <tuple>
#include <type_traits>
#include <vector>

namespace gale::test {

template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

/// Floating-point values agree if both are NaN, or within `tolerance`: relative above 1, and absolute below it.
template <class T>
bool agree(const T& actual, const T& expected, double tolerance) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(expected)) return std::isnan(actual);
    if (std::isinf(expected)) return actual == expected;
    return std::abs(actual - expected) <= tolerance * std::max(T{1}, std::abs(expected));
  } else {
    return actual == expected;
  }
}

template <class T>
bool agree(const std::complex<T>& actual, const std::complex<T>& expected, double tolerance) {
  return agree(actual.real(), expected.real(), tolerance) && agree(actual.imag(), expected.imag(), tolerance);
}

/// Whether the array has these elements. A failure shows the first few that differ.
template <class T>
testing::AssertionResult holds(const Array<T>& array, const std::vector<T>& expected, double tolerance = 0) {
  constexpr int most_shown = 5;
  const std::vector<T> actual = array.to_vector();
  if (actual.size() != expected.size())
    return testing::AssertionFailure() << "it has " << actual.size() << " elements, not " << expected.size();
  testing::AssertionResult failure = testing::AssertionFailure();
  std::int64_t differences = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (agree(actual[i], expected[i], tolerance) || ++differences > most_shown) continue;
    failure << "\n  element " << i << " is " << testing::PrintToString(actual[i]) << ", not "
            << testing::PrintToString(expected[i]);
  }
  if (differences == 0) return testing::AssertionSuccess();
  return failure << "\n  " << differences << " of " << actual.size() << " elements differ";
}

template <class T>
testing::AssertionResult holds_only(const Array<T>& array, std::type_identity_t<T> value) {
  return holds(array, std::vector<T>(array.size(), value));
}

template <class T>
Array<T> filled(std::int64_t size, T value) {
  Array<T> array = Array<T>::uninitialized(size);
  array.fill(value);
  return array;
}

/// The array whose element i is `element(i)`.
template <class T, class Element>
Array<T> tabulated(std::int64_t size, Element element) {
  Array<T> array = Array<T>::uninitialized(size);
  for (std::int64_t i = 0; i < size; ++i) array.set(i, static_cast<T>(element(i)));
  return array;
}

/// How a kernel is run on the device, and how closely it must follow the host.
struct Match {
  double tolerance = 0;  ///< For floating-point elements; see agree().
  int schedules = 1;     ///< Ranks 0 to schedules - 1 are run. Each may cost a compile.
  Math math = Math::standard;
};

inline constexpr Match exactly;

/// The fixture of tests that take the host's call of a kernel as the right answer.
class AgainstHost : public OnDevice {
 protected:
  /// Uniform between the bounds, which integers include. Each test draws the same values on every run.
  template <class T>
  T random_value(T low, T high) {
    if constexpr (std::is_floating_point_v<T>) {
      return std::uniform_real_distribution<T>(low, high)(engine_);
    } else {
      using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
      return static_cast<T>(std::uniform_int_distribution<Wide>(low, high)(engine_));
    }
  }

  template <class T>
  Array<T> random_array(std::int64_t size, T low, T high) {
    return tabulated<T>(size, [&](std::int64_t) { return random_value(low, high); });
  }

  /// Integers over their whole range; floating-point and complex parts between -1 and 1.
  template <class T>
  Array<T> random_array(std::int64_t size) {
    if constexpr (std::is_integral_v<T>) {
      return random_array(size, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
    } else if constexpr (std::is_floating_point_v<T>) {
      return random_array<T>(size, -1, 1);
    } else {
      using Part = typename T::value_type;
      return tabulated<T>(size, [&](std::int64_t) { return T{random_value<Part>(-1, 1), random_value<Part>(-1, 1)}; });
    }
  }

  /// Small whole numbers, whose sums are exact in any order even as floats.
  template <class T>
  Array<T> random_whole_numbers(std::int64_t size) {
    return Array<T>::copy_of(random_array<int>(size, -9, 9));
  }

  void seed(std::uint64_t value) { engine_.seed(value); }

  /// Runs the kernel on the host and on the device, and compares every array argument afterwards. Each run has its own
  /// copy of each array argument, so arguments never overlap; arrays inside structs or captures are not copied.
  template <class Kernel, class... Arguments>
  void expect_like_host(const Match& match, Kernel kernel, const Arguments&... arguments) const {
    std::tuple expected{separate(arguments)...};
    std::apply(kernel, expected);
    expect_on_device(match, std::tie(kernel), expected, arguments...);
  }

  template <class Kernel, class... Arguments>
  void expect_grid_like_host(const Match& match, const Grid& grid, Kernel kernel, const Arguments&... arguments) const {
    std::tuple expected{separate(arguments)...};
    std::apply([&](auto&... copies) { run_on_host(grid, kernel, copies...); }, expected);
    expect_on_device(match, std::tie(grid, kernel), expected, arguments...);
  }

 private:
  template <class Value>
  static Value separate(const Value& value) {
    return value;
  }

  template <class T>
  static Array<T> separate(const Array<T>& array) {
    return Array<T>::copy_of(array);
  }

  template <class Value>
  static void expect_argument(int /*position*/, const Value& /*actual*/, const Value& /*expected*/, double) {}

  template <class T>
  static void expect_argument(int position, const Array<T>& actual, const Array<T>& expected, double tolerance) {
    EXPECT_TRUE(holds(actual, expected.to_vector(), tolerance)) << "in argument " << position;
  }

  /// `head` is what task() takes between the id and the arguments.
  template <class Head, class... Arguments>
  void expect_on_device(const Match& match, const Head& head, const std::tuple<Arguments...>& expected,
                        const Arguments&... arguments) const {
    for (int rank = 0; rank < match.schedules; ++rank) {
      SCOPED_TRACE(testing::Message() << "schedule " << rank);
      [&]<int... position>(std::integer_sequence<int, position...>, Arguments... actual) {
        TaskGraph graph("test");
        std::apply([&](const auto&... first) { graph.task("task", first..., actual...); }, head);
        plan_for(graph).with_math(match.math).with_schedule(rank).execute();
        (expect_argument(position, actual, std::get<position>(expected), match.tolerance), ...);
      }(std::make_integer_sequence<int, sizeof...(Arguments)>{}, separate(arguments)...);
    }
  }

  std::mt19937_64 engine_{1};
};

}  // namespace gale::test
