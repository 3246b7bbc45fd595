#include "ir/polynomial.hpp"

#include "ir/build.hpp"
#include "ir/evaluate.hpp"
#include "random.hpp"

#include <gtest/gtest.h>

#include <array>

namespace gale::ir {
namespace {

class Polynomials : public testing::Test {
 protected:
  Expr random_index(int depth) {
    if (depth == 0) return random.one_in(3) ? pool.index(random.between(-6, 6)) : random.pick(std::array{x, y, z});
    const Op op = random.pick(std::array{Op::add, Op::add, Op::sub, Op::mul, Op::mul, Op::div, Op::min});
    const Expr left = random_index(depth - 1);
    return binary(op, left, op == Op::div ? pool.index(random.between(1, 4)) : random_index(depth - 1));
  }

  Bits value_of(const Polynomial& polynomial) { return evaluate(polynomial.to_expr(pool)); }

  test::Random random{1};
  Pool pool;
  Evaluator evaluate;
  Expr x = pool.variable(i64), y = pool.variable(i64), z = pool.variable(i64, {-9, 9});
};

TEST_F(Polynomials, AgreeWithTheirExpressions) {
  for (int round = 0; round < 2000; ++round) {
    SCOPED_TRACE(round);
    for (const Expr variable : {x, y, z}) evaluate.set(variable, random.between(-9, 8));
    const Expr a = random_index(3), b = random_index(2);
    const Polynomial p = Polynomial::of(a), q = Polynomial::of(b);
    const Bits value = evaluate(a);
    ASSERT_EQ(value_of(p), value);
    ASSERT_EQ(value_of(Polynomial::exactly(a)), value);
    ASSERT_EQ(value_of(p + q), value + evaluate(b));
    ASSERT_EQ(value_of(p * q), value * evaluate(b));
    ASSERT_TRUE(p.is_zero() || value % p.divisor() == 0);

    const auto [quotient, remainder] = p.divide(4);
    ASSERT_EQ(quotient * Polynomial(4) + remainder, p);
    const auto [fixed, moving] = p.partition({x});
    ASSERT_EQ(fixed + moving, p);
    ASSERT_FALSE(fixed.uses_any({x}));

    if (const std::optional<Polynomial> stride = p.stride(x)) {
      evaluate.set(x, evaluate(x) + 1);
      ASSERT_EQ(evaluate(a) - value, value_of(*stride));
    }
  }
}

TEST_F(Polynomials, AreEqualHoweverTheyWereWritten) {
  EXPECT_EQ(Polynomial::of((x + y) * (x - y)), Polynomial::of(x * x - y * y));
  EXPECT_EQ(Polynomial::of((x + 1) * y + 3 - y * x - y).constant(), 3);
  EXPECT_EQ(Polynomial::of(x * 6 + y * 9).divisor(), 3);
}

TEST_F(Polynomials, HaveAStrideOnlyWhereTheyAreLinear) {
  EXPECT_EQ(Polynomial::of((z + x) * y + x).stride(x), Polynomial::of(y + 1));
  EXPECT_EQ(Polynomial::of(y).stride(x), Polynomial());
  EXPECT_EQ(Polynomial::of(x * x).stride(x), std::nullopt);
  EXPECT_EQ(Polynomial::of(x / 2).stride(x), std::nullopt);
}

TEST_F(Polynomials, DoNotSeeThroughArithmeticThatMayWrap) {
  const Expr small = pool.variable(i8, {0, 100});
  EXPECT_EQ(Polynomial::of(resize(small + 27, i64)).constant_term(), 27);
  EXPECT_EQ(Polynomial::of(resize(small + 28, i64)).constant_term(), 0);
  EXPECT_EQ(Polynomial::of(x + 1).constant_term(), 1);
  EXPECT_EQ(Polynomial::exactly(x + 1).constant_term(), 0);
}

}  // namespace
}  // namespace gale::ir
