#include "runtime/library_arguments.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>

namespace gale {
namespace {

using runtime::Region;
using Kind = provider::Argument::Kind;

bool overlaps(const Region& a, const Region& b) {
  return !a.range.empty() && !b.range.empty() && a.first() < b.last() && b.first() < a.last();
}

std::int64_t alignment_of(const Region& array) {
  constexpr std::uintptr_t most = 256;
  if (array.range.empty()) return most;
  const auto host = reinterpret_cast<std::uintptr_t>(array.storage().host());
  const auto begin = static_cast<std::uintptr_t>(array.range.begin);
  return std::int64_t{1} << std::countr_zero((host + begin) | (host % ir::buffer_alignment + begin) | most);
}

}  // namespace

void runtime::LibraryArguments::describe(std::vector<std::int64_t>& facts) const {
  facts.insert(facts.end(), values_.begin(), values_.end());
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    facts.insert(facts.end(), {arrays_[a].range.size(), alignment_of(arrays_[a])});
    for (std::size_t b = 0; b < a; ++b)
      facts.push_back(overlaps(arrays_[a], arrays_[b]) ? arrays_[a].first() - arrays_[b].first() : INT64_MIN);
  }
}

std::size_t runtime::LibraryArguments::index_of(std::string_view name, Kind kind) const {
  constexpr std::array kinds{"an array", "an integer", "a real number", "a struct of options"};
  const auto found = std::ranges::find(declared_, name, &provider::Argument::name);
  if (found == declared_.end() || found->kind != kind)
    fail("the provider wants {} named '{}', which its factory does not give", kinds[static_cast<std::size_t>(kind)],
         name);
  return static_cast<std::size_t>(found - declared_.begin());
}

Region runtime::make_stand_in(std::byte* host, std::int64_t size, std::size_t element_bytes) {
  Region region = Region::wrap(host, size, element_bytes);
  region.storage().make_temporary(false);
  return region;
}

namespace provider {

std::string_view name_of(Type type) {
  constexpr std::array names{"int8_t",
                             "int16_t",
                             "int32_t",
                             "int64_t",
                             "uint8_t",
                             "uint16_t",
                             "uint32_t",
                             "uint64_t",
                             "Half",
                             "BFloat16",
                             "float",
                             "double",
                             "std::complex<float>",
                             "std::complex<double>",
                             "another type"};
  return names[static_cast<std::size_t>(type)];
}

std::int64_t product(std::initializer_list<std::int64_t> sizes) {
  if (std::ranges::any_of(sizes, [](std::int64_t size) { return size < 0; }))
    fail("a size is negative: {}", fmt::join(sizes, " x "));
  if (std::ranges::contains(sizes, 0)) return 0;
  // Far above any array, and low enough that a few such products can be added.
  constexpr std::int64_t largest = std::int64_t{1} << 56;
  std::int64_t result = 1;
  for (const std::int64_t size : sizes)
    if (__builtin_mul_overflow(result, size, &result) || result > largest)
      fail("the sizes are too large: {}", fmt::join(sizes, " x "));
  return result;
}

bool Arguments::has(std::string_view name) const {
  return std::ranges::contains(implementation_.declared_, name, &Argument::name);
}

std::int64_t Arguments::integer(std::string_view name) const {
  return implementation_.values_[implementation_.index_of(name, Kind::integer)];
}

std::int64_t Arguments::count(std::string_view name) const {
  const std::int64_t value = integer(name);
  if (value < 0) fail("'{}' is {}, and cannot be negative", name, value);
  return value;
}

double Arguments::real(std::string_view name) const {
  return std::bit_cast<double>(implementation_.values_[implementation_.index_of(name, Kind::real)]);
}

const char* Arguments::bytes(std::string_view name, std::size_t size) const {
  const std::string& given = implementation_.declared_[implementation_.index_of(name, Kind::options)].bytes;
  if (given.size() != size) fail("'{}' has {} bytes, and the provider wants {}", name, given.size(), size);
  return given.data();
}

detail::ArrayBase Arguments::stand_in(std::string_view name, std::size_t element_bytes) const {
  const Region& array = implementation_.array(name);
  if (array.range.empty()) return {};
  const Region whole = runtime::make_stand_in(
      array.first(), array.range.size() / static_cast<std::int64_t>(element_bytes), element_bytes);
  implementation_.stand_ins.push_back({whole, implementation_.index_of(name, Kind::array)});
  return whole.keeper;
}

Type Arguments::type(std::string_view name) const {
  return implementation_.declared_[implementation_.index_of(name, Kind::array)].array.type;
}

std::int64_t Arguments::size(std::string_view name) const {
  const std::size_t index = implementation_.index_of(name, Kind::array);
  return implementation_.arrays_[index].range.size() / implementation_.declared_[index].array.element_bytes;
}

std::int64_t Arguments::alignment(std::string_view name) const { return alignment_of(implementation_.array(name)); }

bool Arguments::overlap(std::string_view a, std::string_view b) const {
  return overlaps(implementation_.array(a), implementation_.array(b));
}

bool Arguments::in_place(std::string_view a, std::string_view b) const {
  return overlap(a, b) && implementation_.array(a).first() == implementation_.array(b).first();
}

void Arguments::require_size(std::string_view name, std::int64_t needed) const {
  if (size(name) < needed) fail("'{}' has {} elements, and needs {}", name, size(name), needed);
}

void Arguments::require_type(std::string_view name, std::initializer_list<Type> allowed) const {
  if (std::ranges::contains(allowed, type(name))) return;
  std::vector<std::string_view> names;
  for (const Type each : allowed) names.push_back(name_of(each));
  fail("the elements of '{}' are {}, and must be {}", name, name_of(type(name)), fmt::join(names, " or "));
}

void Arguments::require_apart(std::string_view a, std::string_view b) const {
  if (overlap(a, b)) fail("'{}' and '{}' must not overlap", a, b);
}

}  // namespace provider

}  // namespace gale
