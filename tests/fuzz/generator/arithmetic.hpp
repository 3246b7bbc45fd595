#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "case.hpp"

namespace gale::fuzz {

const char* name_of(Type type);
int bits_of(Type type);
bool is_float(Type type);
bool is_signed(Type type);

inline constexpr double unbounded = std::numeric_limits<double>::infinity();

struct Expression {
  std::string text;  ///< Needs no parentheses as an operand, and has exactly this type.
  Type type;
  double bound;  ///< No value has a greater magnitude.
};

/// Builds expressions that are defined for all values within their operands' bounds. Unless the kernel is strict,
/// floats only ever hold integers that they represent exactly, so neither fusing nor reordering can change them.
class Arithmetic {
 public:
  explicit Arithmetic(bool strict) : strict_(strict) {}

  bool strict() const { return strict_; }
  /// The bound of a value about which nothing else is known.
  double largest(Type type) const;
  /// Whether a sum or product that leaves the type's range would be undefined or inexact.
  bool can_overflow(Type type) const;

  Expression any(std::string text, Type type) const;
  Expression constant(std::int64_t value, Type type) const;
  Expression convert(const Expression& value, Type type) const;
  /// Converts, and folds the value into the limit if it might not be within it.
  Expression fit(const Expression& value, Type type, double limit) const;
  /// One of + - * & | ^, on operands of one type. On bools, all of + - * mean exclusive or.
  Expression combine(Expression left, char operation, Expression right) const;
  /// Undoes integer promotion, and clamps the bound to the type.
  Expression narrowed(const std::string& text, Type type, double bound) const;

 private:
  bool strict_;
};

}  // namespace gale::fuzz
