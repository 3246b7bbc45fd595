#pragma once

#include "ir/expr.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace gale::ir {

/// An integer as a sum of products of atoms: the form in which indices are analysed. An atom is a variable, or
/// whatever cannot be seen through, such as a division or arithmetic that may wrap. Atoms count as signed.
class Polynomial {
 public:
  /// Atoms, oldest first; none for the constant term.
  using Product = std::vector<Expr>;
  /// Newest atom last, so that a sum adds what changes least first.
  struct ProductOrder {
    bool operator()(const Product& a, const Product& b) const;
  };
  using Terms = std::map<Product, std::int64_t, ProductOrder>;

  Polynomial() = default;
  explicit Polynomial(std::int64_t constant);

  /// An index: 64-bit arithmetic is taken not to wrap, since no array is that large.
  static Polynomial of(Expr index);
  /// Any integer: only arithmetic that provably does not wrap is expanded.
  static Polynomial exactly(Expr value);

  bool is_zero() const { return terms_.empty(); }
  std::int64_t constant_term() const;
  std::optional<std::int64_t> constant() const;
  Polynomial without_constant() const { return *this - Polynomial(constant_term()); }
  /// The greatest common divisor of the coefficients; 0 for zero.
  std::int64_t divisor() const;

  /// What one step of `variable` adds, or nothing if that is not the same for all its values.
  std::optional<Polynomial> stride(Expr variable) const;
  bool uses_any(const ExprSet& variables) const;
  /// The terms that use none of the variables, and the others.
  std::pair<Polynomial, Polynomial> partition(const ExprSet& variables) const;
  /// A quotient from the terms that are multiples, and the rest.
  std::pair<Polynomial, Polynomial> divide(std::int64_t divisor) const;

  /// Modulo the width of `type`.
  Expr to_expr(Pool& pool, Type type = i64) const;

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator-(const Polynomial& other) const { return *this + other * Polynomial(-1); }
  Polynomial operator*(const Polynomial& other) const;
  bool operator==(const Polynomial&) const = default;

 private:
  class Expander;

  void add(const Product& product, std::int64_t coefficient);

  Terms terms_;
};

/// An offset in bytes as an index of elements of 2^`shift` bytes, with the shift around as few terms as possible.
Expr offset_as_index(Expr offset, int shift);

}  // namespace gale::ir
