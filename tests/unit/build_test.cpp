// The builder's simplifications and ranges, against the same expressions left as they are.

#include "ir/build.hpp"

#include "ir/evaluate.hpp"
#include "ir/text.hpp"
#include "ir/verify.hpp"
#include "random.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

namespace gale::ir {
namespace {

constexpr std::array types = {boolean, i8, i16, i32, i64, f32, f64};

/// One expression, built in both ways. A pool keeps one node for each structure, so each way has its own.
struct Twins {
  Expr plain, simplified;
};

struct Evaluators {
  Evaluator plain, simplified;
};

/// Random expressions over a few variables, each made from earlier ones so that the rewrites find their patterns.
class Expressions {
 public:
  explicit Expressions(std::uint64_t seed) : random_(seed) {
    const std::array used = {boolean, random_.pick(types), random_.pick(types)};
    for (const Type type : {used[0], used[1], used[1], used[2]}) {
      variables_.push_back({plain_pool_.variable(type), pool_.variable(type, random_range(type))});
    }
    all_ = variables_;
    while (all_.size() < 40) try_to_add(random_.pick(used));
  }

  /// Operands come before their users.
  const std::vector<Twins>& all() const { return all_; }

  Evaluators random_inputs() {
    Evaluators evaluators;
    for (const auto& [plain, variable] : variables_) {
      const Range range = variable.range();
      const Bits special = random_value(variable.type());
      const std::array choices = {range.low, range.high, random_.between(range.low, range.high),
                                  std::clamp(special, range.low, range.high)};
      const Bits value = variable.type().is_float() ? special : random_.pick(choices);
      evaluators.plain.set(plain, value);
      evaluators.simplified.set(variable, value);
    }
    return evaluators;
  }

 private:
  Bits random_value(Type type) {
    using Limits = std::numeric_limits<double>;
    constexpr std::array reals = {0.0,
                                  -0.0,
                                  1.0,
                                  -1.0,
                                  2.0,
                                  0.5,
                                  3.0,
                                  0.1,
                                  1e30,
                                  1e-40,
                                  Limits::infinity(),
                                  -Limits::infinity(),
                                  Limits::quiet_NaN()};
    if (type.is_float()) return float_bits(random_.pick(reals), type);
    const std::uint64_t power = std::uint64_t{1} << random_.below(type.bits());
    const std::array<std::uint64_t, 8> choices = {0,     1,         ~std::uint64_t{0}, random_.bits() % 17 - 8,
                                                  power, power - 1, 0 - power,         random_.bits()};
    return wrap(random_.pick(choices), type);
  }

  Range random_range(Type type) {
    if (type.is_float() || random_.one_in(4)) return full_range(type);
    const Bits first = random_.one_in(2) ? 0 : random_value(type), second = random_value(type);
    return {std::min(first, second), std::max(first, second)};
  }

  Twins operand(Type type) {
    std::vector<Twins> fitting;
    std::ranges::copy_if(all_, std::back_inserter(fitting), [&](Twins twins) { return twins.plain.type() == type; });
    if (!fitting.empty() && !random_.one_in(4)) return random_.one_in(2) ? fitting.back() : random_.pick(fitting);
    const Bits value = random_value(type);
    return {plain_pool_.constant(type, value), pool_.constant(type, value)};
  }

  void try_to_add(Type operand_type) {
    const auto op = static_cast<Op>(random_.between(static_cast<int>(Op::add), static_cast<int>(Op::select)));
    const Signature signature = info(op).signature;
    const Type type = signature == Signature::comparison   ? boolean
                      : signature == Signature::conversion ? random_.pick(types)
                                                           : operand_type;
    if (signature == Signature::conversion) operand_type = all_.back().plain.type();
    Node node{.op = op, .type = type, .range = full_range(type)};
    std::vector<Expr> simplified;
    for (int i = 0; i < info(op).operands; ++i) {
      const Twins twins = operand(op == Op::select && i == 0 ? boolean : operand_type);
      node.operands.push_back(twins.plain);
      simplified.push_back(twins.simplified);
    }
    if (is_well_typed(node)) all_.push_back({plain_pool_.intern(node), make(op, type, simplified)});
  }

  test::Random random_;
  Pool plain_pool_, pool_;
  std::vector<Twins> variables_, all_;
};

/// Whether the IR leaves the value open. What uses such a value may differ too.
bool is_unspecified(Expr expr, Evaluator& value_of) {
  const auto is_nan = [&](Expr real) {
    return real.type().is_float() && std::isnan(float_value(value_of(real), real.type()));
  };
  switch (expr.op()) {
    case Op::div:
    case Op::rem:
    case Op::udiv:
    case Op::urem: return !expr.type().is_float() && value_of(expr[1]) == 0;
    case Op::float_to_signed:
    case Op::float_to_unsigned: {
      const double real = std::trunc(float_value(value_of(expr[0]), expr[0].type()));
      const double low = expr.is(Op::float_to_signed) ? static_cast<double>(full_range(expr.type()).low) : 0;
      return !(real >= low && real < low + std::ldexp(1.0, expr.type().bits()));
    }
    case Op::fmin:
    case Op::fmax:
      return float_value(value_of(expr[0]), expr.type()) == 0 && float_value(value_of(expr[1]), expr.type()) == 0;
    case Op::bitcast:
    case Op::float_to_half: return is_nan(expr[0]);
    default: return false;
  }
}

bool same_value(Bits a, Bits b, Type type) {
  return a == b || (type.is_float() && std::isnan(float_value(a, type)) && std::isnan(float_value(b, type)));
}

std::string text_of(Expr expr) { return print(Block{{Report{Report::Kind::print, "", {expr}}}}); }

TEST(Build, SimplifiesWithoutChangingAValueAndInfersTrueRanges) {
  for (int seed = 0; seed < 3000; ++seed) {
    Expressions expressions(seed);
    for (int trial = 0; trial < 8; ++trial) {
      Evaluators values = expressions.random_inputs();
      ExprSet unspecified;
      for (const auto& [plain, simplified] : expressions.all()) {
        const Bits expected = values.plain(plain), actual = values.simplified(simplified);
        const auto story = [&] {
          return fmt::format("seed {}, trial {}:\n{}gives {}, and\n{}gives {}", seed, trial, text_of(plain), expected,
                             text_of(simplified), actual);
        };
        ASSERT_TRUE(simplified.type() == plain.type() && is_well_typed(*simplified.operator->())) << story();
        ASSERT_TRUE(plain.type().is_float() || (Range{actual, actual}.within(simplified.range()))) << story();
        const auto is_open = [&](Expr operand) { return unspecified.contains(operand); };
        if (is_unspecified(plain, values.plain) || std::ranges::any_of(plain->operands, is_open))
          unspecified.insert(plain);
        else
          ASSERT_TRUE(same_value(actual, expected, plain.type())) << story();
      }
    }
  }
}

}  // namespace
}  // namespace gale::ir
