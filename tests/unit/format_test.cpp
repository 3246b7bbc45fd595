#include "ir/format.hpp"

#include "ir/evaluate.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstdio>
#include <limits>
#include <type_traits>

namespace gale::ir {
namespace {

template <class T>
Bits logged(T value) {
  if constexpr (std::is_floating_point_v<T>)
    return to_bits(value);
  else
    return static_cast<std::make_signed_t<T>>(value);
}

template <class... Values>
void expect_like_printf(const char* format, Values... values) {
  std::array<char, 512> expected{};
  std::snprintf(expected.data(), expected.size(), format, values...);
  EXPECT_EQ(apply_format(format, std::array{logged(values)...}), expected.data()) << format;
}

TEST(Format, PrintsIntegersAsPrintfDoes) {
  for (const int value : {0, 65, -1, 300, 70'000, std::numeric_limits<int>::min()})
    for (const char* format :
         {"%d", "%i", "%u", "%x", "%#X", "%o", "%+08d", "%-6d|", "% .3d", "%hd", "%hu", "%hhd", "%hhx"})
      expect_like_printf(format, value);
  for (const long long value : {0LL, -1LL, 1LL << 40, std::numeric_limits<long long>::min()})
    for (const char* format : {"%lld", "%llu", "%ld", "%zu", "%jx", "%td", "%24llo"}) expect_like_printf(format, value);
  expect_like_printf("%c%3c", int{'a'}, int{'%'});
}

TEST(Format, PrintsFloatsAsPrintfDoes) {
  using Limits = std::numeric_limits<double>;
  for (const double value :
       {-0.0, 0.1, -1234.5, Limits::max(), Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN()})
    for (const char* format : {"%f", "%lf", "%F", "%.0e", "%E", "%#g", "%G", "%a", "%A", "%+012.3f"})
      expect_like_printf(format, value);
}

TEST(Format, KeepsTheTextAroundConversions) {
  expect_like_printf("%%d is %d%%, {%g} and %%%u%%%%\n", 1, 2.5, 3U);
  EXPECT_EQ(apply_format("100%% plain", {}), "100% plain");
  EXPECT_EQ(apply_format("", {}), "");
}

}  // namespace
}  // namespace gale::ir
