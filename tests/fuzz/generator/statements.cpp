#include "statements.hpp"

#include <algorithm>
#include <utility>

#include "expressions.hpp"

namespace gale::fuzz {
namespace {

constexpr int most_trips = 4;

/// A name, with a type and the bound that everything assigned to it must keep. Tight bounds allow plain signed and
/// floating-point arithmetic; loose ones reach the ends of the types.
Expression random_slot(Draft& draft, std::string name) {
  Expression slot = draft.arithmetic.any(std::move(name), random_type(draft));
  if (draft.arithmetic.can_overflow(slot.type) && (is_float(slot.type) || draft.random.percent(40))) slot.bound = 2048;
  return slot;
}

Expression value_for(Draft& draft, const Expression& slot, int depth) {
  return draft.arithmetic.fit(expression(draft, slot.type, depth), slot.type, slot.bound);
}

void declare_variable(Draft& draft) {
  const Expression variable = random_slot(draft, draft.fresh_name("v"));
  draft.out.line("$0 $1 = $2;", {name_of(variable.type), variable, value_for(draft, variable, 1)});
  draft.scope.variables.push_back(variable);
  draft.publish(variable);
}

void declare_private_array(Draft& draft) {
  const PrivateArray array{random_slot(draft, draft.fresh_name("table")), draft.random.between(2, 9), true};
  Expression element = array.elements;
  draft.out.line("$0 $1[$2] = {$3, $4};", {name_of(element.type), element, array.size, value_for(draft, element, 0),
                                           value_for(draft, element, 0)});
  element.text += splice("[$0]", {choice(draft, array.size)});
  draft.publish(element);
  draft.scope.private_arrays.push_back(array);
}

void assignment(Draft& draft) {
  Expression target = draft.random.pick(draft.scope.variables);
  if (const auto& arrays = draft.scope.private_arrays;
      !arrays.empty() && arrays.back().writable && draft.random.percent(50)) {
    target = arrays.back().elements;
    target.text += splice("[$0]", {choice(draft, arrays.back().size)});
  }
  Expression value = expression(draft, target.type, draft.random.between(0, 2));
  if (draft.random.percent(60)) value = draft.arithmetic.combine(target, draft.random.pick({'+', '-', '*'}), value);
  draft.out.line("$0 = $1;", {target, draft.arithmetic.fit(value, target.type, target.bound)});
}

void maybe_jump(Draft& draft) {
  const Scope& scope = draft.scope;
  if (scope.returns && draft.random.percent(40))
    draft.out.line("if ($0) return $1;", {condition(draft), value_for(draft, *scope.returns, 1)});
  else if (scope.can_break && draft.random.percent(30))
    draft.out.line("if ($0) break;", {condition(draft)});
  else if (scope.can_continue && draft.random.percent(scope.can_break ? 30 : 5))
    draft.out.line("if ($0) continue;", {condition(draft)});
}

void short_loop(Draft& draft, const std::function<void()>& body) {
  const Expression counter{draft.fresh_name("w"), Type::int32, most_trips};
  const std::string trips =
      draft.random.percent(65) ? choice(draft, most_trips + 1) : std::to_string(draft.random.between(1, most_trips));
  const int form = draft.random.between(0, 3);
  if (form == 0) {
    draft.out.line("int $0 = $1;", {counter, trips});
    draft.out.line("while ($0-- > 0 && $1) {", {counter, condition(draft, 0)});
  } else if (form == 1) {
    draft.out.line("int $0 = 0;", {counter});
    draft.out.line("do {");
  } else {
    draft.out.line("for (int $0 = 0; $0 < $1; ++$0) {", {counter, trips});
  }
  scoped(draft, [&] {
    draft.scope.values.push_back(counter);
    draft.scope.axes.push_back({counter.text, {std::to_string(most_trips), most_trips}});
    draft.scope.trips *= most_trips;
    draft.scope.can_break = draft.scope.can_continue = true;
    body();
  });
  draft.out.line(form == 1 ? "} while (++$0 < $1);" : "}", {counter, trips});
}

void statement(Draft& draft, int depth);

void block(Draft& draft, int depth) {
  scoped(draft, [&] {
    for (int count = draft.random.pick({1, 1, 2}); count > 0; --count) {
      maybe_jump(draft);
      statement(draft, depth);
    }
  });
}

void branch(Draft& draft, int depth) {
  draft.out.line("if ($0) {", {condition(draft, 2)});
  block(draft, depth);
  if (draft.random.percent(20)) {
    draft.out.line("} else if ($0) {", {condition(draft)});
    block(draft, depth);
  }
  if (draft.random.percent(50)) {
    draft.out.line("} else {");
    block(draft, depth);
  }
  draft.out.line("}");
}

void switch_statement(Draft& draft, int depth) {
  draft.out.line("switch ($0) {", {choice(draft, 5)});
  auto labels = draft.random.shuffled<const char*>({"case 0", "case 1", "case 2: case 4", "case 3", "default"});
  labels.resize(draft.random.between(2, 3));
  for (const char* label : labels) {
    draft.out.line("$0: {", {label});
    block(draft, depth);
    draft.out.line(draft.random.percent(75) ? "} break;" : "}");
  }
  draft.out.line("}");
}

void loop(Draft& draft, int depth) {
  short_loop(draft, [&] { block(draft, depth); });
}

void statement(Draft& draft, int depth) {
  if (depth == 0 || draft.random.percent(30)) return assignment(draft);
  const auto compound = draft.random.pick({branch, branch, loop, loop, switch_statement});
  compound(draft, draft.random.between(0, depth - 1));
}

}  // namespace

void private_code(Draft& draft, int depth) {
  for (int count = draft.random.between(1, 2); count > 0; --count) declare_variable(draft);
  if (draft.random.percent(20)) declare_private_array(draft);
  block(draft, depth);
}

void guarded(Draft& draft, const std::function<void()>& statement) {
  if (draft.random.percent(65)) return statement();
  if (draft.random.percent(25))
    return short_loop(draft, [&] {
      maybe_jump(draft);
      statement();
    });
  draft.out.line("if ($0) {", {condition(draft)});
  scoped(draft, statement);
  draft.out.line("}");
}

void helper_function(Draft& draft, const std::string& name) {
  Helper helper{random_slot(draft, name), {}};
  std::string parameters;
  for (int count = draft.random.between(1, 3); count > 0; --count) {
    const Expression& parameter = helper.parameters.emplace_back(random_slot(draft, draft.fresh_name("v")));
    parameters += splice(count > 1 ? "$0 $1, " : "$0 $1", {name_of(parameter.type), parameter});
  }
  draft.out.line("$0 $1($2) {", {name_of(helper.result.type), name, parameters});
  scoped(draft, [&] {
    draft.scope = {};
    draft.scope.values = draft.scope.variables = draft.scope.unobserved = helper.parameters;
    draft.scope.returns = helper.result;
    block(draft, 2);
    draft.out.line("return $0;",
                   {draft.arithmetic.fit(result(draft, helper.result.type), helper.result.type, helper.result.bound)});
  });
  draft.out.line("}");
  draft.helpers.push_back(std::move(helper));
}

}  // namespace gale::fuzz
