#include "arithmetic.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "text.hpp"

namespace gale::fuzz {
namespace {

struct TypeFacts {
  const char* name;
  int bits;
  bool is_signed;
};

const TypeFacts& facts_of(Type type) {
  static constexpr auto facts = std::to_array<TypeFacts>({
      {"bool", 1, false},
      {"int8_t", 8, true},
      {"uint8_t", 8, false},
      {"int16_t", 16, true},
      {"uint16_t", 16, false},
      {"int", 32, true},
      {"unsigned", 32, false},
      {"int64_t", 64, true},
      {"uint64_t", 64, false},
      {"float", 32, true},
      {"double", 64, true},
  });
  return facts.at(static_cast<std::size_t>(type));
}

/// The product of two folded values is still exact in a float.
constexpr double folded_bound = 1000;

std::string cast(Type type, const std::string& text) { return splice("$0($1)", {name_of(type), text}); }

}  // namespace

const char* name_of(Type type) { return facts_of(type).name; }
int bits_of(Type type) { return facts_of(type).bits; }
bool is_float(Type type) { return type == Type::float32 || type == Type::float64; }
bool is_signed(Type type) { return facts_of(type).is_signed; }

double Arithmetic::largest(Type type) const {
  if (is_float(type)) return strict_ ? unbounded : 0x1p24;
  return is_signed(type) ? std::ldexp(1, bits_of(type) - 1) : std::ldexp(1, bits_of(type)) - 1;
}

bool Arithmetic::can_overflow(Type type) const {
  return is_float(type) ? !strict_ : is_signed(type) && bits_of(type) >= 32;
}

Expression Arithmetic::any(std::string text, Type type) const { return {std::move(text), type, largest(type)}; }

Expression Arithmetic::constant(std::int64_t value, Type type) const {
  const Type written = std::abs(value) <= std::numeric_limits<std::int32_t>::max() ? Type::int32 : Type::int64;
  return convert({splice(value < 0 ? "($0)" : "$0", {value}), written, static_cast<double>(std::abs(value))}, type);
}

Expression Arithmetic::narrowed(const std::string& text, Type type, double bound) const {
  const bool is_known = !(is_float(type) && strict_) && bound < largest(type);
  return {bits_of(type) < 32 ? cast(type, text) : '(' + text + ')', type, is_known ? bound : largest(type)};
}

Expression Arithmetic::convert(const Expression& value, Type type) const {
  if (value.type == type) return value;
  if (type == Type::boolean) return any(splice("($0 != 0)", {value}), type);
  if (is_float(type)) {
    if (strict_) return any(cast(type, value.text), type);
    const Expression exact = fit(value, value.type, largest(type));
    return {cast(type, exact.text), type, exact.bound};
  }
  if (value.bound < largest(type) && (is_signed(type) || !is_signed(value.type)))
    return {cast(type, value.text), type, value.bound};
  if (!is_float(value.type)) return any(cast(type, value.text), type);
  return {splice("truncated<$0>($1)", {name_of(type), value}), type, std::min(value.bound, largest(type))};
}

Expression Arithmetic::fit(const Expression& value, Type type, double limit) const {
  Expression converted = convert(value, type);
  if (converted.bound <= limit) return converted;
  const double bound = std::floor(std::min(limit, folded_bound));
  const int modulus = static_cast<int>(bound) + 1;
  if (is_float(type)) return {cast(type, splice("int($0) % $1", {converted, modulus})), type, bound};
  return narrowed(splice("$0 % $1", {converted, modulus}), type, bound);
}

Expression Arithmetic::combine(Expression left, char operation, Expression right) const {
  const Type type = left.type;
  const std::string symbol(1, operation);
  const bool is_bitwise = operation == '&' || operation == '|' || operation == '^';
  if (is_bitwise)
    return narrowed(splice("$0 $1 $2", {left, symbol, right}), type, 2 * std::max(left.bound, right.bound));
  if (type == Type::boolean) return any(splice("($0 != $1)", {left, right}), type);

  const auto bound = [&] { return operation == '*' ? left.bound * right.bound : left.bound + right.bound; };
  if (is_float(type)) {
    if (bound() > largest(type)) {
      left = fit(left, type, folded_bound);
      right = fit(right, type, folded_bound);
    }
  } else if (const Type promoted = bits_of(type) < 32 ? Type::int32 : type;
             is_signed(promoted) && bound() > largest(promoted) / 2) {
    const Type wrapping = bits_of(type) == 64 ? Type::uint64 : Type::uint32;
    return any(cast(type, splice("$0($1) $2 $0($3)", {name_of(wrapping), left, symbol, right})), type);
  }
  const bool may_wrap = operation == '-' && !is_signed(type);
  return narrowed(splice("$0 $1 $2", {left, symbol, right}), type, may_wrap ? unbounded : bound());
}

}  // namespace gale::fuzz
