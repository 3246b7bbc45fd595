#include "data.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <sstream>
#include <type_traits>
#include <utility>

#include "random.hpp"

namespace gale::fuzz {
namespace {

template <class T>
T small_value(Random& random) {
  return static_cast<T>(random.between(std::is_signed_v<T> ? -small_magnitude : 0, small_magnitude));
}

template <class T>
T any_value(Random& random, bool with_extremes) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_floating_point_v<T>) {
    if (with_extremes && random.percent(2))
      return random.pick({Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), Limits::max(),
                          Limits::denorm_min(), Limits::min(), -T{0}});
    if (random.percent(15)) return small_value<T>(random);
    const auto fraction = static_cast<T>(static_cast<std::int64_t>(random.bits()));
    return std::ldexp(fraction, random.between(-4, 10) - 63);
  } else {
    if (with_extremes && random.percent(10)) return random.pick({Limits::min(), Limits::max(), static_cast<T>(-1)});
    return random.percent(30) ? small_value<T>(random) : static_cast<T>(random.bits());
  }
}

template <class T>
Array<T> seeded_array(Random& random, std::int64_t size, bool small) {
  Array<T> array(size);
  // One NaN hides every other term of a sum, so most arrays of floats have none.
  const bool with_extremes = random.percent(std::is_floating_point_v<T> ? 30 : 70);
  for (T& element : array) {
    if constexpr (std::is_same_v<T, bool>)
      element = random.percent(50);
    else
      element = small ? small_value<T>(random) : any_value<T>(random, with_extremes);
  }
  return array;
}

template <std::size_t... Alternatives>
Storage empty_storage(Type type, std::index_sequence<Alternatives...> /*alternatives*/) {
  return std::array{Storage(std::in_place_index<Alternatives>)...}[static_cast<std::size_t>(type)];
}

template <class T>
bool same(T host, T device, bool either_zero) {
  if constexpr (std::is_floating_point_v<T>)
    return (std::isnan(host) && std::isnan(device)) ||
           (host == device && (either_zero || std::signbit(host) == std::signbit(device)));
  else if constexpr (std::is_same_v<T, bool>)
    return std::bit_cast<std::uint8_t>(host) == std::bit_cast<std::uint8_t>(device);
  else
    return host == device;
}

/// Names an element of a storage through the last argument that holds it, which is the output where two overlap.
std::string element_name(const Case& fuzz_case, std::size_t storage, std::int64_t position) {
  std::size_t array = storage;
  for (std::size_t candidate = storage; candidate < array_count; ++candidate) {
    const View& view = fuzz_case.views[candidate];
    if (view.storage == storage && position >= view.offset && position < view.offset + view.size) array = candidate;
  }
  return std::string(array_names[array]) + '[' + std::to_string(position - fuzz_case.views[array].offset) + ']';
}

template <class T>
std::optional<std::string> difference_in(const Case& fuzz_case, std::size_t storage, const Array<T>& host,
                                         const Array<T>& device) {
  const T* expected = host.data();
  const T* actual = device.data();
  std::int64_t first = 0;
  std::int64_t count = 0;
  for (std::int64_t position = 0; position < host.size(); ++position)
    if (!same(expected[position], actual[position], fuzz_case.either_zero) && count++ == 0) first = position;
  if (count == 0) return std::nullopt;

  std::ostringstream text;
  text.precision(std::numeric_limits<T>::max_digits10);
  text << element_name(fuzz_case, storage, first) << " is " << +actual[first] << " on the device and "
       << +expected[first] << " on the host (" << count << " of " << host.size() << " elements differ)";
  return text.str();
}

}  // namespace

Data seeded_data(const Case& fuzz_case) {
  Random random(~fuzz_case.seed);
  Data data;
  for (std::size_t storage = 0; storage < array_count; ++storage) {
    std::int64_t size = 0;
    for (const View& view : fuzz_case.views)
      if (view.storage == storage) size = std::max(size, std::int64_t{view.offset} + view.size);
    data[storage] = empty_storage(signatures[fuzz_case.signature][storage % input_count],
                                  std::make_index_sequence<std::variant_size_v<Storage>>());
    std::visit([&]<class T>(Array<T>& array) { array = seeded_array<T>(random, size, fuzz_case.views[storage].small); },
               data[storage]);
  }
  return data;
}

std::optional<std::string> first_difference(const Case& fuzz_case, const Data& host, const Data& device) {
  for (std::size_t storage = 0; storage < array_count; ++storage) {
    const auto compare = [&]<class T>(const Array<T>& expected) {
      return difference_in(fuzz_case, storage, expected, std::get<Array<T>>(device[storage]));
    };
    if (auto difference = std::visit(compare, host[storage])) return difference;
  }
  return std::nullopt;
}

}  // namespace gale::fuzz
