#include "expressions.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "elements.hpp"

namespace gale::fuzz {
namespace {

Expression constant(Draft& draft, Type type) {
  Random& random = draft.random;
  if (is_float(type) && draft.arithmetic.strict() && random.percent(60))
    return draft.arithmetic.any(
        splice("$0($1)", {name_of(type), random.pick({"0.1", "0.5", "-1.75", "3.3", "1e-3", "1e10", "1e-39"})}), type);
  if (random.percent(80)) return draft.arithmetic.constant(random.between(-4, 9), type);
  const std::int64_t power = std::int64_t{1} << random.pick({7, 8, 15, 16, 24, 31, 32, 62});
  return draft.arithmetic.constant(random.pick({power, power - 1, -power}), type);
}

/// The same axis, visited at a neighbouring or repeated position.
Axis displaced(Draft& draft, Axis axis) {
  const char* pattern = draft.random.pick({"std::clamp(int($0) + $2, 0, $1 - 1)", "std::max(int($0) - $2, 0)",
                                           "(($0 + $2) % $1)", "($0 / $2)", "($0 >= $2 ? $0 - $2 : 0)"});
  axis.position = splice(pattern, {axis.position, axis.extent, draft.random.between(1, 3)});
  return axis;
}

Expression read(Draft& draft) {
  Random& random = draft.random;
  const std::size_t array = random.pick(draft.scope.readable);
  if (random.percent(12)) return element(draft, array, choice(draft, splice("int($0.size())", {draft.arrays[array]})));

  std::vector<Axis> axes = draft.scope.axes;
  const std::size_t kept = random.between(1, 2);
  while (axes.size() > kept) axes.erase(axes.begin() + random.between(0, static_cast<int>(axes.size()) - 1));
  for (Axis& axis : axes)
    if (random.percent(20)) axis = displaced(draft, axis);
  return element(draft, random_cell(draft, array, axes));
}

/// A value of whatever type it has.
Expression leaf(Draft& draft) {
  Random& random = draft.random;
  if (!draft.scope.private_arrays.empty() && random.percent(12)) {
    PrivateArray array = random.pick(draft.scope.private_arrays);
    array.elements.text += splice("[$0]", {choice(draft, array.size)});
    return array.elements;
  }
  if (!draft.scope.readable.empty() && random.percent(50)) return read(draft);
  // The later of two draws: the newest values are the ones that differ between iterations.
  const std::vector<Expression>& values = draft.scope.values;
  return values[std::max({random.below(values.size()), random.below(values.size())})];
}

Expression operand(Draft& draft, Type type, int depth) {
  return draft.random.percent(25) ? constant(draft, type) : expression(draft, type, depth);
}

// Each form builds an expression of the given type from operands of the given depth.
using Form = Expression (*)(Draft&, Type, int);

Expression binary(Draft& draft, Type type, int depth) {
  const char operation = draft.random.pick(std::string_view(is_float(type) ? "++-**" : "++-**&|^"));
  Expression left = expression(draft, type, depth);
  return draft.arithmetic.combine(std::move(left), operation, operand(draft, type, depth));
}

Expression conversion(Draft& draft, Type type, int depth) {
  return draft.arithmetic.convert(expression(draft, random_type(draft), depth + 1), type);
}

Expression selection(Draft& draft, Type type, int depth) {
  const std::array parts{condition(draft, depth), expression(draft, type, depth), operand(draft, type, depth)};
  return {splice("($0 ? $1 : $2)", {parts[0], parts[1], parts[2]}), type, std::max(parts[1].bound, parts[2].bound)};
}

Expression extremum(Draft& draft, Type type, int depth) {
  draft.either_zero |= is_float(type);
  const std::array parts{expression(draft, type, depth), operand(draft, type, depth)};
  return {splice("std::$0($1, $2)", {draft.random.pick({"min", "max"}), parts[0], parts[1]}), type,
          std::max(parts[0].bound, parts[1].bound)};
}

Expression call(Draft& draft, Type type, int depth) {
  if (draft.helpers.empty()) return binary(draft, type, depth);
  Helper helper = draft.random.pick(draft.helpers);
  std::string arguments;
  for (const Expression& parameter : helper.parameters) {
    if (!arguments.empty()) arguments += ", ";
    arguments += draft.arithmetic.fit(expression(draft, parameter.type, depth), parameter.type, parameter.bound).text;
  }
  helper.result.text += '(' + arguments + ')';
  return draft.arithmetic.convert(helper.result, type);
}

Expression division(Draft& draft, Type type, int depth) {
  if (is_float(type) && !draft.arithmetic.strict()) return binary(draft, type, depth);
  const Expression dividend = expression(draft, type, depth);
  const bool is_quotient = is_float(type) || draft.random.percent(50);
  if (draft.random.percent(50))
    return {splice("$0($1, $2)", {is_quotient ? "quotient" : "modulo", dividend, expression(draft, type, depth)}), type,
            is_float(type) ? unbounded : dividend.bound};
  const std::string text = splice("$0 $1 $2", {dividend, is_quotient ? "/" : "%", draft.random.between(2, 17)});
  return draft.arithmetic.narrowed(text, type, dividend.bound);
}

Expression shift(Draft& draft, Type type, int depth) {
  const Expression value = expression(draft, type, depth);
  const int mask = bits_of(type) - 1;
  const std::string amount = draft.random.percent(50)
                                 ? std::to_string(draft.random.between(1, mask))
                                 : splice("($0 & $1)", {expression(draft, Type::int32, depth), mask});
  const bool is_left = draft.random.percent(50);
  return draft.arithmetic.narrowed(splice("$0 $1 $2", {value, is_left ? "<<" : ">>", amount}), type,
                                   is_left ? unbounded : value.bound);
}

Expression complement(Draft& draft, Type type, int depth) {
  return draft.arithmetic.narrowed('~' + expression(draft, type, depth).text, type, unbounded);
}

/// Only functions whose results are exact or correctly rounded.
Expression function(Draft& draft, Type type, int depth) {
  const Expression value = expression(draft, type, depth);
  const char* pattern = draft.arithmetic.strict() && draft.random.percent(60)
                            ? draft.random.pick({"std::sqrt(std::fabs($0))", "std::floor($0)", "std::ceil($0)"})
                            : draft.random.pick({"-$0", "std::fabs($0)"});
  return draft.arithmetic.narrowed(splice(pattern, {value}), type, value.bound);
}

Expression comparison(Draft& draft, Type type, int depth) {
  Random& random = draft.random;
  const Expression left = depth > 0 ? expression(draft, random_type(draft), depth) : leaf(draft);
  // Wide values are rarely equal, so this tests a few of their bits.
  if (!is_float(left.type) && random.percent(25))
    return draft.arithmetic.any(splice("(($0 & $1) == 0)", {left, random.pick({1, 3, 4})}), type);
  const char* relation = random.pick({"<", "<=", ">", ">=", "<", ">", "==", "!="});
  return draft.arithmetic.any(splice("($0 $1 $2)", {left, relation, operand(draft, left.type, 0)}), type);
}

Expression logic(Draft& draft, Type type, int depth) {
  const char* pattern = draft.random.pick({"($0 && $1)", "($0 || $1)", "(!$0 && $1)", "($0 || !$1)", "($0 != $1)"});
  return draft.arithmetic.any(splice(pattern, {condition(draft, depth), condition(draft, depth)}), type);
}

Form random_form(Random& random, Type type) {
  if (type == Type::boolean) return random.pick({comparison, comparison, comparison, logic, logic, selection});
  if (random.percent(40)) return binary;
  if (random.percent(55)) return random.pick({conversion, selection, extremum, call, call, division});
  return is_float(type) ? random.pick({function, binary}) : random.pick({shift, shift, division, complement});
}

}  // namespace

Type random_type(Draft& draft) {
  if (draft.random.percent(50)) return draft.random.pick(draft.arrays).type;
  return static_cast<Type>(draft.random.between(0, static_cast<int>(Type::float64)));
}

Expression expression(Draft& draft, Type type, int depth) {
  if (depth <= 0) return draft.arithmetic.convert(leaf(draft), type);
  const Form form = random_form(draft.random, type);
  return form(draft, type, draft.random.between(0, depth - 1));
}

Expression condition(Draft& draft, int depth) {
  return depth <= 0 ? comparison(draft, Type::boolean, 0) : expression(draft, Type::boolean, depth);
}

std::string choice(Draft& draft, const Piece& count) {
  return splice("wrap($0, $1)", {expression(draft, Type::int32, 0), count.text});
}

Expression result(Draft& draft, Type type) {
  const std::vector<Expression> unobserved = std::exchange(draft.scope.unobserved, {});
  Expression total = expression(draft, type, draft.random.between(0, unobserved.empty() ? 3 : 1));
  for (const Expression& value : unobserved)
    total = draft.arithmetic.combine(total, '+', draft.arithmetic.convert(value, type));
  return total;
}

}  // namespace gale::fuzz
