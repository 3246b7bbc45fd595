#include "ir/polynomial.hpp"

#include "ir/build.hpp"

#include <algorithm>
#include <numeric>

namespace gale::ir {

class Polynomial::Expander {
 public:
  explicit Expander(bool trust_wide) : trust_wide_(trust_wide) {}

  const Polynomial& operator()(Expr expr) {
    if (const auto found = known_.find(expr); found != known_.end()) return found->second;
    Polynomial result = expand(expr);
    if (too_large(result)) result = atom(expr);
    return known_.emplace(expr, std::move(result)).first->second;
  }

 private:
  static Polynomial atom(Expr expr) {
    Polynomial result;
    result.add({expr}, 1);
    return result;
  }

  /// Hashes and random generators multiply without end; indices do not.
  static bool too_large(const Polynomial& polynomial) {
    constexpr std::int64_t largest = std::int64_t{1} << 56;
    return polynomial.terms_.size() > 48 || std::ranges::any_of(polynomial.terms_, [](const auto& term) {
             return term.first.size() > 6 || (!term.first.empty() && (term.second > largest || term.second < -largest));
           });
  }

  Polynomial expand(Expr expr) {
    if (expr.is(Op::constant)) return Polynomial(expr->immediate);
    const bool holds = expr->exact || (trust_wide_ && expr.type() == i64);
    if (!holds || expr.type().is_bool() || expr.type().is_vector()) return atom(expr);
    switch (expr.op()) {
      case Op::add: return (*this)(expr[0]) + (*this)(expr[1]);
      case Op::sub: return (*this)(expr[0]) - (*this)(expr[1]);
      case Op::mul: return (*this)(expr[0]) * (*this)(expr[1]);
      case Op::sext: return expr[0].type().is_bool() ? atom(expr) : (*this)(expr[0]);
      case Op::trunc: return (*this)(expr[0]);
      default: return atom(expr);
    }
  }

  bool trust_wide_;
  std::unordered_map<Expr, Polynomial> known_;
};

bool Polynomial::ProductOrder::operator()(const Product& a, const Product& b) const {
  return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend(), OlderFirst());
}

Polynomial::Polynomial(std::int64_t constant) { add({}, constant); }

Polynomial Polynomial::of(Expr index) { return Expander(true)(index); }

Polynomial Polynomial::exactly(Expr value) { return Expander(false)(value); }

void Polynomial::add(const Product& product, std::int64_t coefficient) {
  std::int64_t& sum = terms_[product];
  sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(sum) + static_cast<std::uint64_t>(coefficient));
  if (sum == 0) terms_.erase(product);
}

std::int64_t Polynomial::constant_term() const {
  const auto found = terms_.find({});
  return found == terms_.end() ? 0 : found->second;
}

std::optional<std::int64_t> Polynomial::constant() const {
  const std::int64_t value = constant_term();
  return terms_.size() == (value != 0 ? 1 : 0) ? std::optional(value) : std::nullopt;
}

std::int64_t Polynomial::divisor() const {
  std::int64_t result = 0;
  for (const auto& [product, coefficient] : terms_)
    result = coefficient == full_range(i64).low ? 1 : std::gcd(result, coefficient);
  return result;
}

std::optional<Polynomial> Polynomial::stride(Expr variable) const {
  Polynomial result;
  for (const auto& [product, coefficient] : terms_) {
    Product others = product;
    const std::size_t power = std::erase(others, variable);
    if (power > 1 || std::ranges::any_of(others, [&](Expr atom) { return uses(atom, variable); })) return std::nullopt;
    if (power == 1) result.add(others, coefficient);
  }
  return result;
}

bool Polynomial::uses_any(const ExprSet& variables) const { return !partition(variables).second.is_zero(); }

std::pair<Polynomial, Polynomial> Polynomial::partition(const ExprSet& variables) const {
  std::pair<Polynomial, Polynomial> parts;
  for (const auto& [product, coefficient] : terms_) {
    const bool used = std::ranges::any_of(product, [&](Expr atom) { return ir::uses_any(atom, variables); });
    (used ? parts.second : parts.first).add(product, coefficient);
  }
  return parts;
}

std::pair<Polynomial, Polynomial> Polynomial::divide(std::int64_t divisor) const {
  std::pair<Polynomial, Polynomial> parts;
  for (const auto& [product, coefficient] : terms_) {
    if (coefficient % divisor == 0)
      parts.first.add(product, coefficient / divisor);
    else
      parts.second.add(product, coefficient);
  }
  return parts;
}

Expr Polynomial::to_expr(Pool& pool, Type type) const {
  Expr sum = pool.constant(type, 0);
  for (const auto& [product, coefficient] : terms_) {
    if (product.empty()) continue;
    Expr term = pool.constant(type, 1);
    for (const Expr atom : product) term = term * (atom.type().is_bool() ? resize_unsigned : resize)(atom, type);
    sum = coefficient == -1 ? sum - term : sum + term * coefficient;
  }
  return sum + constant_term();
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial result = *this;
  for (const auto& [product, coefficient] : other.terms_) result.add(product, coefficient);
  return result;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial result;
  for (const auto& [left, a] : terms_) {
    for (const auto& [right, b] : other.terms_) {
      Product product;
      std::ranges::merge(left, right, std::back_inserter(product), OlderFirst());
      result.add(product, static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b)));
    }
  }
  return result;
}

Expr offset_as_index(Expr offset, int shift) {
  const auto [quotient, remainder] = Polynomial::of(offset).divide(std::int64_t{1} << shift);
  Pool& pool = offset.pool();
  return quotient.to_expr(pool) + binary(Op::ashr, remainder.to_expr(pool), pool.index(shift));
}

}  // namespace gale::ir
