#include "accumulations.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "expressions.hpp"

namespace gale::fuzz {

struct Operation {
  enum class Kind : std::uint8_t { sum, product, bitwise, logical, extremum };

  Kind kind;
  int weight;
  // $0 is the running value, and $1 the term.
  const char* value;
  const char* statement;
  const char* improves = nullptr;
};

namespace {

using Kind = Operation::Kind;

constexpr auto operations = std::to_array<Operation>({
    {Kind::sum, 10, "$0 + $1", "$0 += $1"},
    {Kind::sum, 1, "$0 - $1", "$0 -= $1"},
    {Kind::sum, 1, "$0 + 1", "$0++"},
    {Kind::product, 2, "$0 * $1", "$0 *= $1"},
    {Kind::bitwise, 1, "$0 & $1", "$0 &= $1"},
    {Kind::bitwise, 1, "$1 | $0", "$0 |= $1"},
    {Kind::bitwise, 2, "$0 ^ $1", "$0 ^= $1"},
    {Kind::logical, 1, "$0 && $1", "$0 = $1 && $0"},
    {Kind::logical, 1, "$0 || $1", "$0 = $1 || $0"},
    {Kind::extremum, 3, "std::min($0, $1)", "if ($1 < $0) $0 = $1", "$1 < $0"},
    {Kind::extremum, 3, "std::max($0, $1)", "if ($1 > $0) $0 = $1", "$1 > $0"},
});

bool grows(Kind kind) { return kind == Kind::sum || kind == Kind::product; }

const Operation* random_operation(Draft& draft, Type type, bool may_grow) {
  const auto applies = [&](Kind kind) {
    if (kind == Kind::bitwise) return !is_float(type);
    if (kind == Kind::logical) return type == Type::boolean;
    return type != Type::boolean && (may_grow || !grows(kind));
  };
  std::vector<const Operation*> choices;
  for (const Operation& operation : operations)
    if (applies(operation.kind)) choices.insert(choices.end(), operation.weight, &operation);
  const Operation* operation = draft.random.pick(choices);
  draft.either_zero |= is_float(type) && operation->kind == Kind::extremum;
  return operation;
}

Expression first_value(Draft& draft, const Accumulator& accumulator) {
  const Type type = accumulator.target.type;
  if (draft.random.percent(30)) return draft.arithmetic.fit(expression(draft, type, 0), type, accumulator.limit);
  const Kind kind = accumulator.operation->kind;
  return draft.arithmetic.constant(kind == Kind::sum ? 0 : draft.random.pick({-1, 1, 3}), type);
}

/// Keeps sums in range, and products from ending as zero or infinity.
Expression tamed(Draft& draft, const Accumulator& accumulator, const Expression& term) {
  const Arithmetic& arithmetic = draft.arithmetic;
  const Type type = accumulator.target.type;
  const Kind kind = accumulator.operation->kind;
  if (kind == Kind::product) {
    const char* pattern = arithmetic.can_overflow(type) ? "$0($1 > 1 ? -1 : 1)"
                          : is_float(type)              ? "$0($1 > 1 ? -1.001 : 0.999)"
                                                        : "$0(($1 & 6) | 1)";
    return arithmetic.any(splice(pattern, {name_of(type), term}), type);
  }
  if (kind == Kind::sum && arithmetic.can_overflow(type))
    return arithmetic.fit(term, type, std::max(1.0, sum_limit * accumulator.sharers / draft.scope.trips));
  return arithmetic.fit(term, type, accumulator.limit);
}

}  // namespace

Accumulator variable_accumulator(Draft& draft, Type type) {
  const Operation* operation = random_operation(draft, type, true);
  Accumulator accumulator{draft.arithmetic.any(draft.fresh_name("total"), type), operation, unbounded,
                          draft.scope.trips};
  if (draft.arithmetic.can_overflow(type) && (grows(operation->kind) || is_float(type))) {
    accumulator.limit = sum_limit;
    accumulator.target.bound = store_limit;
  }
  draft.out.line("$0 $1 = $2;", {name_of(type), accumulator.target, first_value(draft, accumulator)});
  if (operation->improves != nullptr && draft.random.percent(40)) {
    accumulator.position = draft.fresh_name("at");
    draft.out.line("int $0 = -1;", {accumulator.position});
  }
  return accumulator;
}

Accumulator element_accumulator(Draft& draft, const Cell& cell) {
  const Expression target = element(draft, cell);
  const double limit = limit_of(draft, draft.arrays[cell.array]);
  const bool may_grow = !draft.arithmetic.can_overflow(target.type) || limit != unbounded;
  return {target, random_operation(draft, target.type, may_grow), limit};
}

void initialize(Draft& draft, const Accumulator& accumulator) {
  draft.out.line("$0 = $1;", {accumulator.target, first_value(draft, accumulator)});
}

void accumulate(Draft& draft, const Accumulator& accumulator, const Expression& term) {
  const Operation& operation = *accumulator.operation;
  const Expression& target = accumulator.target;
  Expression value = tamed(draft, accumulator, term);
  if (operation.kind == Kind::extremum) {
    const std::string name = draft.fresh_name("term");
    draft.out.line("const $0 $1 = $2;", {name_of(value.type), name, value});
    value.text = name;
  }
  if (!accumulator.position.empty()) {
    draft.out.line("if ($0) {", {splice(operation.improves, {target, value})});
    draft.out.line("$0 = $1;", {target, value});
    draft.out.line("$0 = int($1);", {accumulator.position, flattened(draft.scope.axes).position});
    draft.out.line("}");
    return;
  }
  const std::string pattern = draft.random.percent(60) ? operation.statement : std::string("$0 = ") + operation.value;
  const bool rounds = is_float(target.type) && draft.arithmetic.strict() && grows(operation.kind);
  draft.out.line(pattern + (rounds ? ";  // Rounds, so the order matters." : ";"), {target, value});
}

void accumulate_from(Draft& draft, const Accumulator& accumulator, const Expression& previous, const Expression& term) {
  draft.out.line("$0 = $1;", {accumulator.target,
                              splice(accumulator.operation->value, {previous, tamed(draft, accumulator, term)})});
}

void publish(Draft& draft, const Accumulator& accumulator) {
  draft.publish(accumulator.target);
  if (!accumulator.position.empty()) draft.publish(draft.arithmetic.any(accumulator.position, Type::int32));
}

}  // namespace gale::fuzz
