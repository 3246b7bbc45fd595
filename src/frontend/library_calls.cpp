#include "frontend/library_calls.hpp"

#include <llvm/ADT/STLExtras.h>

#include <limits>
#include <map>

namespace gale::frontend {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace): this file is formulas in the IR
using Operands = std::span<const Expr>;
using Results = std::vector<Expr>;
using enum MathFunction;

template <class... Values>
Expr call(MathFunction function, Values... operands) {
  return math(function, {operands...});
}

Expr real(Expr model, double value) { return model.pool().real(model.type(), value); }
Expr infinity(Expr model) { return real(model, std::numeric_limits<double>::infinity()); }
Expr is_infinite(Expr x) { return equal(call(fabs, x), infinity(x)); }
Expr is_finite(Expr x) { return less(call(fabs, x), infinity(x)); }
Expr is_zero(Expr x) { return equal(x, real(x, 0)); }
Expr to_long(Expr x) { return convert(Op::float_to_signed, x, i64); }
Expr exponent_of(Expr x) { return convert(Op::float_to_signed, call(logb, x), i32); }

Results split_exponent(Operands x) {
  const Expr exponent = exponent_of(x[0]) + 1;
  const Expr is_special = is_zero(x[0]) | ~is_finite(x[0]);
  return {select(is_special, x[0], call(ldexp, x[0], negate(exponent))),
          select(is_special, like(exponent, 0), exponent)};
}

Results split_fraction(Operands x) {
  const Expr whole = call(MathFunction::trunc, x[0]);
  return {call(copysign, select(is_infinite(x[0]), real(x[0], 0), x[0] - whole), x[0]), whole};
}

Results integer_exponent(Operands x) {
  const Expr exponent = exponent_of(x[0]);
  const Range limits = full_range(i32);
  return {select(is_infinite(x[0]), like(exponent, limits.high),
                 select(is_zero(x[0]) | is_nan(x[0]), like(exponent, limits.low), exponent))};
}

/// An infinite part as 1 and another as 0, signs kept: C's rule for the direction of a complex infinity.
Expr direction(Expr x) { return call(copysign, select(is_infinite(x), real(x, 1), real(x, 0)), x); }

Results complex_product(Operands z) { return {z[0] * z[2] - z[1] * z[3], z[0] * z[3] + z[1] * z[2]}; }

/// Clang multiplies inline, and calls this only when both parts came out as NaN, to recover an infinity.
Results recover_product(Operands z) {
  const Expr left = is_infinite(z[0]) | is_infinite(z[1]), right = is_infinite(z[2]) | is_infinite(z[3]);
  const Expr overflowed =
      is_infinite(z[0] * z[2]) | is_infinite(z[1] * z[3]) | is_infinite(z[0] * z[3]) | is_infinite(z[1] * z[2]);
  Results parts;
  for (std::size_t i = 0; i < 4; ++i)
    parts.push_back(
        select(i < 2 ? left : right, direction(z[i]), select(is_nan(z[i]), call(copysign, real(z[i], 0), z[i]), z[i])));
  const Expr scale =
      select(left | right | overflowed, infinity(z[0]), real(z[0], std::numeric_limits<double>::quiet_NaN()));
  const Results product = complex_product(parts);
  return {scale * product[0], scale * product[1]};
}

/// Divides by the larger part of the denominator first, so that no square overflows.
Results complex_quotient(Operands z) {
  const Expr a = z[0], b = z[1], c = z[2], d = z[3];
  const Expr steep = less(call(fabs, c), call(fabs, d));
  const Expr large = select(steep, d, c), small = select(steep, c, d), ratio = small / large;
  const Expr scale = large + small * ratio;
  const Results plain = {select(steep, a * ratio + b, a + b * ratio) / scale,
                         select(steep, b * ratio - a, b - a * ratio) / scale};
  const Expr by_zero = is_zero(c) & is_zero(d);
  const Expr of_infinity = (is_infinite(a) | is_infinite(b)) & is_finite(c) & is_finite(d);
  const Expr by_infinity = (is_infinite(c) | is_infinite(d)) & is_finite(a) & is_finite(b);
  const Results grown = complex_product({{direction(a), direction(b), c, negate(d)}});
  const Results shrunk = complex_product({{a, b, direction(c), negate(direction(d))}});
  Results results;
  for (std::size_t i = 0; i < 2; ++i) {
    const Expr limit =
        select(by_zero, call(copysign, infinity(a), c) * z[i],
               select(of_infinity, infinity(a) * grown[i], select(by_infinity, real(a, 0) * shrunk[i], plain[i])));
    results.push_back(select(is_nan(plain[0]) & is_nan(plain[1]), limit, plain[i]));
  }
  return results;
}

/// `scale * x`, except that a zero stays zero when the scale has overflowed.
Expr scaled(Expr scale, Expr x) { return select(is_zero(x), x * call(copysign, real(x, 1), scale), scale * x); }

Results complex_exp(Operands z) {
  const Expr length = call(exp, z[0]);
  return {length * call(cos, z[1]), scaled(length, call(sin, z[1]))};
}

Results complex_log(Operands z) { return {call(log, call(hypot, z[0], z[1])), call(atan2, z[1], z[0])}; }

Results complex_sqrt(Operands z) {
  const Expr half = real(z[0], 0.5);
  const Expr larger = call(sqrt, half * call(fabs, z[0]) + call(hypot, half * z[0], half * z[1]));
  const Expr smaller = select(is_zero(larger), larger, half * call(fabs, z[1]) / larger);
  const Expr left = less(z[0], real(z[0], 0)), upright = is_infinite(z[1]);
  return {select(left & ~upright, smaller, larger), call(copysign, select(left | upright, larger, smaller), z[1])};
}

Results complex_pow(Operands z) {
  const Results logarithm = complex_log(z.first(2));
  const Results power = complex_exp(complex_product({{z[2], z[3], logarithm[0], logarithm[1]}}));
  const Expr vanishes = is_zero(z[0]) & is_zero(z[1]) & less(real(z[0], 0), z[2]);
  return {select(vanishes, real(z[0], 0), power[0]), select(vanishes, real(z[0], 0), power[1])};
}

Results complex_sinh(Operands z) {
  return {call(sinh, z[0]) * call(cos, z[1]), scaled(call(cosh, z[0]), call(sin, z[1]))};
}
Results complex_cosh(Operands z) {
  return {call(cosh, z[0]) * call(cos, z[1]), scaled(call(sinh, z[0]), call(sin, z[1]))};
}

Results complex_tanh(Operands z) {
  const Expr t = call(tanh, z[0]), s = call(tan, z[1]);
  const Expr secant = real(t, 1) / call(cosh, z[0]);
  const Expr scale = real(t, 1) + t * t * s * s;
  return {t * (real(t, 1) + s * s) / scale, s * secant * secant / scale};
}

/// sin z is -i sinh iz, and tan z is -i tanh iz.
template <Results (*hyperbolic)(Operands)>
Results rotated(Operands z) {
  const Results w = hyperbolic({{negate(z[1]), z[0]}});
  return {w[1], negate(w[0])};
}

const std::map<llvm::StringRef, Results (*)(Operands)>& formulas() {
  static const std::map<llvm::StringRef, Results (*)(Operands)> table = {
      {"fmin", [](Operands x) { return Results{binary(Op::fmin, x[0], x[1])}; }},
      {"fmax", [](Operands x) { return Results{binary(Op::fmax, x[0], x[1])}; }},
      {"fdim", [](Operands x) { return Results{select(binary(Op::le, x[0], x[1]), real(x[0], 0), x[0] - x[1])}; }},
      {"nearbyint", [](Operands x) { return Results{call(rint, x[0])}; }},
      {"roundeven", [](Operands x) { return Results{call(rint, x[0])}; }},
      {"scalbn", [](Operands x) { return Results{call(ldexp, x[0], x[1])}; }},
      {"lround", [](Operands x) { return Results{to_long(call(round, x[0]))}; }},
      {"llround", [](Operands x) { return Results{to_long(call(round, x[0]))}; }},
      {"lrint", [](Operands x) { return Results{to_long(call(rint, x[0]))}; }},
      {"llrint", [](Operands x) { return Results{to_long(call(rint, x[0]))}; }},
      {"ilogb", integer_exponent},
      {"frexp", split_exponent},
      {"modf", split_fraction},
      {"sincos", [](Operands x) { return Results{call(sin, x[0]), call(cos, x[0])}; }},
      {"abs", [](Operands x) { return Results{maximum(x[0], negate(x[0]))}; }},
      {"labs", [](Operands x) { return Results{maximum(x[0], negate(x[0]))}; }},
      {"llabs", [](Operands x) { return Results{maximum(x[0], negate(x[0]))}; }},
      {"__mulsc3", recover_product},
      {"__muldc3", recover_product},
      {"__divsc3", complex_quotient},
      {"__divdc3", complex_quotient},
      {"cabs", [](Operands z) { return Results{call(hypot, z[0], z[1])}; }},
      {"carg", [](Operands z) { return Results{call(atan2, z[1], z[0])}; }},
      {"cexp", complex_exp},
      {"clog", complex_log},
      {"csqrt", complex_sqrt},
      {"cpow", complex_pow},
      {"csinh", complex_sinh},
      {"ccosh", complex_cosh},
      {"ctanh", complex_tanh},
      {"csin", rotated<complex_sinh>},
      {"ctan", rotated<complex_tanh>},
      {"ccos", [](Operands z) { return complex_cosh({{negate(z[1]), z[0]}}); }},
  };
  return table;
}

bool is_known(llvm::StringRef name) { return formulas().contains(name) || find_math_function(name); }

}  // namespace

llvm::StringRef generic_name(llvm::StringRef name) {
  return !is_known(name) && name.ends_with("f") && is_known(name.drop_back()) ? name.drop_back() : name;
}

bool is_library_function(llvm::StringRef name) {
  return is_known(generic_name(name)) || name == "printf" || name == "__printf_chk" || name == "puts";
}

bool is_pure_library_function(llvm::StringRef name) {
  name = generic_name(name);
  return is_known(name) && name != "frexp" && name != "modf" && name != "sincos";
}

std::optional<std::vector<ir::Expr>> expand_library_call(llvm::StringRef name, std::span<const ir::Expr> operands) {
  if (const auto formula = formulas().find(name); formula != formulas().end()) return formula->second(operands);
  const std::optional<MathFunction> function = find_math_function(name);
  if (!function || std::ssize(operands) != info(*function).operands) return std::nullopt;
  return Results{math(*function, {operands.begin(), operands.end()})};
}

}  // namespace gale::frontend
