#pragma once

#include "ir/type.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace gale::ir {

enum class MathCost : std::uint8_t {
  instruction,  ///< Processors have an instruction for it, or nearly.
  vector_call,  ///< glibc's libmvec has it.
  scalar_call,
  loose,  ///< As scalar_call, and GPU libraries miss 4 ulp in float, so they compute it in double.
};

// The one table of math functions. The names are C's for double; CUDA adds "f" for float, and OpenCL overloads.
// clang-format off
#define GALE_MATH_FUNCTIONS(X)                                                                                   \
  X(sqrt, 1, instruction)  X(fabs, 1, instruction)   X(floor, 1, instruction) X(ceil, 1, instruction)            \
  X(trunc, 1, instruction) X(round, 1, instruction)  X(rint, 1, instruction)  X(rsqrt, 1, instruction)           \
  X(copysign, 2, instruction)                        X(fma, 3, instruction)                                      \
  X(exp, 1, vector_call)   X(exp2, 1, vector_call)   X(exp10, 1, vector_call) X(expm1, 1, vector_call)           \
  X(log, 1, vector_call)   X(log2, 1, vector_call)   X(log10, 1, vector_call) X(log1p, 1, vector_call)           \
  X(sin, 1, vector_call)   X(cos, 1, vector_call)    X(tan, 1, vector_call)   X(asin, 1, vector_call)            \
  X(acos, 1, vector_call)  X(atan, 1, vector_call)   X(sinh, 1, vector_call)  X(cosh, 1, vector_call)            \
  X(tanh, 1, vector_call)  X(asinh, 1, vector_call)  X(acosh, 1, vector_call) X(atanh, 1, vector_call)           \
  X(erf, 1, vector_call)   X(erfc, 1, vector_call)   X(cbrt, 1, vector_call)  X(pow, 2, vector_call)             \
  X(atan2, 2, vector_call) X(hypot, 2, vector_call)  X(fmod, 2, scalar_call)  X(remainder, 2, scalar_call)       \
  X(logb, 1, scalar_call)  X(ldexp, 2, scalar_call)  X(nextafter, 2, scalar_call)                                \
  X(tgamma, 1, loose)      X(lgamma, 1, loose)
// clang-format on

/// All operands have the result's type, except that the second of ldexp is an i32.
enum class MathFunction : std::uint8_t {
#define GALE_ENUMERATOR(name, operands, cost) name,
  GALE_MATH_FUNCTIONS(GALE_ENUMERATOR)
#undef GALE_ENUMERATOR
};

struct MathInfo {
  std::string_view name;
  int operands;
  MathCost cost;
};

const MathInfo& info(MathFunction function);
std::optional<MathFunction> find_math_function(std::string_view name);

/// What the host's C library gives.
Bits evaluate_math(MathFunction function, Type type, std::span<const Bits> operands);

}  // namespace gale::ir
