#include "ir/format.hpp"

#include "ir/evaluate.hpp"
#include "ir/support.hpp"

#include <algorithm>

namespace gale::ir {
namespace {

std::string print_value(const Conversion& conversion, Bits value) {
  const char letter = conversion.letter;
  const auto is_one_of = [&](std::string_view letters) { return letters.contains(letter); };
  const std::string start = fmt::format("%{}", conversion.flags);
  const Type type = conversion.length.empty()   ? i32
                    : conversion.length == "h"  ? i16
                    : conversion.length == "hh" ? i8
                                                : i64;
  if (is_one_of("fFeEgGaA")) return print_one(start + letter, from_bits<double>(value));
  if (is_one_of("di")) return print_one(start + "lld", static_cast<long long>(wrap(value, type)));
  if (is_one_of("uxXo"))
    return print_one(start + "ll" + letter, static_cast<unsigned long long>(as_unsigned(value, type)));
  require(letter == 'c', "a printf conversion that the plugin should have refused");
  return print_one(start + letter, static_cast<int>(value));
}

std::string unescaped(std::string_view literal) {
  std::string text;
  for (std::size_t i = 0; i < literal.size(); i += literal[i] == '%' ? 2 : 1) text += literal[i];
  return text;
}

}  // namespace

Conversion next_conversion(std::string_view format, std::size_t from) {
  std::size_t start = format.find('%', from);
  while (start != std::string_view::npos && format.substr(start, 2) == "%%") start = format.find('%', start + 2);
  if (start == std::string_view::npos) return {start, format.size(), {}, {}, '\0'};
  const std::size_t length = std::min(format.find_first_not_of("-+ #0123456789.", start + 1), format.size());
  const std::size_t letter = std::min(format.find_first_not_of("hljzt", length), format.size());
  return {start, std::min(letter + 1, format.size()), format.substr(start + 1, length - start - 1),
          format.substr(length, letter - length), letter < format.size() ? format[letter] : '\0'};
}

std::string escaped_for_printf(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '%' ? 2 : 1, c);
  return escaped;
}

std::string apply_format(std::string_view format, std::span<const Bits> values) {
  std::string text;
  std::size_t done = 0;
  for (const Bits value : values) {
    const Conversion conversion = next_conversion(format, done);
    text += unescaped(format.substr(done, conversion.start - done)) + print_value(conversion, value);
    done = conversion.end;
  }
  return text + unescaped(format.substr(done));
}

}  // namespace gale::ir
