#pragma once

#include <optional>
#include <string>

#include "draft.hpp"
#include "elements.hpp"

namespace gale::fuzz {

struct Operation;

/// A variable or element that a loop updates with one operation. The caller keeps it out of scope meanwhile.
struct Accumulator {
  Expression target;
  const Operation* operation;
  double limit;            ///< Of its first value and of each term.
  double sharers = 1;      ///< The trips of its update are spread over this many separate accumulators.
  std::string position{};  ///< The variable that records where a minimum or maximum was found, if any.
};

/// Declares a variable to accumulate in.
Accumulator variable_accumulator(Draft& draft, Type type);
Accumulator element_accumulator(Draft& draft, const Cell& cell);

void initialize(Draft& draft, const Accumulator& accumulator);
void accumulate(Draft& draft, const Accumulator& accumulator, const Expression& term);
/// Sets the target to `previous` combined with the term: one step of a scan.
void accumulate_from(Draft& draft, const Accumulator& accumulator, const Expression& previous, const Expression& term);
/// Makes the result readable, once its loop has ended.
void publish(Draft& draft, const Accumulator& accumulator);

}  // namespace gale::fuzz
