#pragma once

#include "ir/expr.hpp"

#include <bit>
#include <span>
#include <vector>

namespace gale::ir {

inline Bits to_bits(float value) { return std::bit_cast<std::int32_t>(value); }
inline Bits to_bits(double value) { return std::bit_cast<Bits>(value); }

template <class T>
T from_bits(Bits bits) {
  if constexpr (sizeof(T) == 4)
    return std::bit_cast<T>(static_cast<std::int32_t>(bits));
  else
    return std::bit_cast<T>(bits);
}

inline Bits float_bits(double value, Type type) {
  return type.scalar == Scalar::f32 ? to_bits(static_cast<float>(value)) : to_bits(value);
}
inline double float_value(Bits bits, Type type) {
  return type.scalar == Scalar::f32 ? from_bits<float>(bits) : from_bits<double>(bits);
}

/// The value of a scalar node for these values of its operands.
Bits fold_operation(const Node& node, std::span<const Bits> operands);

/// Evaluates scalar expressions of one pool on the host. Once warm, it allocates nothing.
class Evaluator {
 public:
  void set(Expr variable, Bits value);
  Bits operator()(Expr expr);

 private:
  struct Slot {
    Bits value = 0;
    std::uint64_t epoch = 0;
  };

  Slot& slot(Expr expr);

  std::vector<Slot> slots_;
  std::uint64_t epoch_ = 1;
};

}  // namespace gale::ir
