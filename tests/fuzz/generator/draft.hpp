#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "arithmetic.hpp"
#include "case.hpp"
#include "random.hpp"
#include "text.hpp"

// The state of one kernel while it is written.

namespace gale::fuzz {

/// Where a sum can overflow, a store writes at most `store_limit`, and each accumulating statement adds at most
/// `sum_limit` in all. A variable starts within `sum_limit` and has at most three such statements, so it may be stored
/// as it is. An array has at most nine, so its elements stay below 2^24.
inline constexpr double store_limit = 0x1p21;
inline constexpr double sum_limit = 0x1p19;

/// A number of iterations. The generator knows its value, and sizes the arrays by it.
struct Extent {
  std::string text;
  int value;
};

/// A position from 0 up to, but not including, an extent.
struct Axis {
  std::string position;
  Extent extent;
};

struct ArrayParameter {
  std::string text;
  Type type = Type::int32;
  bool small = false;
  int size = 1;          ///< Enough for every index written so far.
  int result_slots = 0;  ///< Further elements at the end, for results computed outside all loops.
};

/// An input and the output of the same type that lie in one storage.
struct Overlap {
  std::size_t input;
  int shift;  ///< Element i of the output is element i + shift of the input.
};

struct PrivateArray {
  Expression elements;  ///< Its name, with the type and bound of each element.
  int size;
  bool writable;
};

struct Helper {
  Expression result;  ///< Its name, with the type and bound of what it returns.
  std::vector<Expression> parameters;
};

/// What the code at one point may use.
struct Scope {
  std::vector<Expression> values;
  std::vector<Expression> variables;   ///< Values that may be assigned anything within their bound.
  std::vector<Expression> unobserved;  ///< Values that the next result includes, so that they are not dead code.
  std::vector<PrivateArray> private_arrays;
  std::vector<std::size_t> readable;  ///< Arrays that no iteration of the enclosing nest writes.
  std::vector<Axis> axes;
  double trips = 1;  ///< The most times that this point runs.
  bool can_break = false;
  bool can_continue = false;
  std::optional<Expression> returns;  ///< In a helper, its result.
};

struct Draft {
  explicit Draft(std::uint64_t seed) : random(seed), arithmetic(random.percent(35)) {}

  std::string fresh_name(const char* stem) { return stem + std::to_string(name_count++); }
  /// Makes a value readable, and has the next result depend on it.
  void publish(const Expression& value) {
    scope.values.push_back(value);
    scope.unobserved.push_back(value);
  }

  Random random;
  Arithmetic arithmetic;
  Writer out;
  Scope scope;
  std::array<ArrayParameter, array_count> arrays;
  std::optional<Overlap> overlap;
  std::vector<Extent> sizes;
  std::vector<Helper> helpers;
  bool either_zero = false;
  int name_count = 0;
};

/// A block of the generated code, whose opening line is already written. Its declarations end with it.
template <class Body>
void scoped(Draft& draft, const Body& body) {
  Scope outer = draft.scope;
  body();
  draft.scope = std::move(outer);
}

}  // namespace gale::fuzz
