#include "passes/recognise.hpp"

#include "ir/simplify.hpp"

#include <algorithm>
#include <optional>

namespace gale::passes {
namespace {

struct Step {
  std::optional<Op> op;  ///< None for an assignment.
  Expr value, mask;
  Expr before{};  ///< Of a minimum or maximum: what the value has to beat.
};

bool is_ring(Op op) { return op == Op::add || op == Op::sub || op == Op::mul || is_bitwise(op); }

/// Splits a condition into a contest and the terms that do not use `old`.
std::optional<std::pair<Contest, Expr>> split_contest(Expr condition, Expr old, Expr value) {
  std::optional<Contest> contest;
  Expr rest = old.pool().truth(true);
  for (const Expr term : conjuncts(condition)) {
    if (!uses(term, old)) {
      rest = rest & term;
      continue;
    }
    if (contest) return std::nullopt;
    contest = as_contest(term, old, value);
    if (!contest) return std::nullopt;
  }
  return contest ? std::optional(std::pair(*contest, rest)) : std::nullopt;
}

/// A constant, if the condition is true or false whatever its terms are. Tries only a few terms.
Expr settled(Expr condition, int terms_left = 8) {
  Expr term = condition;
  while (term.is(Op::select) || is_bitwise(term.op())) term = term[0];
  if (term.is(Op::constant) || terms_left == 0) return condition;
  const auto given = [&](bool value) {
    return settled(substitute(condition, term, term.pool().truth(value)), terms_left - 1);
  };
  const Expr if_false = given(false);
  return if_false.is(Op::constant) && if_false == given(true) ? if_false : condition;
}

/// Reads `!(v <= best)` as `best < v`, which differs only for NaN.
Expr skipping_nan(Expr condition, Expr best) {
  Expr result = condition.pool().truth(true);
  for (const Expr term : conjuncts(condition)) {
    const Expr opposite = best.type().is_float() && uses(term, best) ? negated(term) : Expr();
    const bool is_order = opposite && (opposite.is(Op::lt) || opposite.is(Op::le)) && opposite[0].type().is_float();
    result = result & (is_order ? binary(opposite.is(Op::lt) ? Op::le : Op::lt, opposite[1], opposite[0]) : term);
  }
  return result;
}

class Decomposer {
 public:
  Decomposer(Expr old, bool is_contended) : old_(old), is_contended_(is_contended) {}

  std::vector<Step> steps;

  bool decompose(Expr value, Expr mask) {
    if (value == old_) return true;
    if (++visited_ > 200) return false;
    if (!uses(value, old_)) return is_contended_ && add(std::nullopt, value, mask);
    switch (value.op()) {
      case Op::select: return choice(value[0], value[1], value[2], mask);
      case Op::trunc: return narrowed(value[0], mask);
      case Op::float_cast: return through_double(value[0], mask);
      case Op::zext: return value[0].type().is_bool() && logical(value[0], mask);
      default: return operation(value, mask);
    }
  }

 private:
  bool add(std::optional<Op> op, Expr value, Expr mask, Expr before = {}) {
    steps.push_back({op, value, mask, before});
    return true;
  }

  /// Which operand holds the old value, if only one does.
  std::optional<std::size_t> running_side(Expr operation) const {
    const bool left = uses(operation[0], old_);
    if (left == uses(operation[1], old_) || (!left && operation.is(Op::sub))) return std::nullopt;
    return left ? 0 : 1;
  }

  bool add_operation(Expr operation, std::size_t side, Expr mask) {
    return operation.is(Op::sub) ? add(Op::add, negate(operation[1]), mask)
                                 : add(operation.op(), operation[1 - side], mask, operation[side]);
  }

  bool operation(Expr value, Expr mask) {
    if (!is_ring(value.op()) && !is_extremum(value.op()) && !value.is(Op::fmin) && !value.is(Op::fmax)) return false;
    const std::optional<std::size_t> side = running_side(value);
    // With the running value second, a NaN would replace it.
    if (!side || (side == 1 && is_extremum(value.op()) && value.type().is_float() && !is_contended_)) return false;
    return decompose(value[*side], mask) && add_operation(value, *side, mask);
  }

  bool choice(Expr condition, Expr if_true, Expr if_false, Expr mask) {
    if (!uses(condition, old_) && !uses(if_true, old_))  // An assignment overrides whatever came before it.
      return decompose(if_false, mask) && decompose(if_true, mask & condition);
    if (!uses(condition, old_)) return decompose(if_true, mask & condition) && decompose(if_false, mask & ~condition);
    const auto is_truth = [&](Expr arm) {
      return !uses(arm, old_) && !arm.type().is_float() && arm.range().within({0, 1});
    };
    if (is_truth(if_true) && is_truth(if_false))
      return logical(select(condition, ~equal(if_true, 0), ~equal(if_false, 0)), mask);
    if (uses(if_true, old_) && (!uses(if_false, old_) || if_true == old_)) {
      return choice(is_contended_ ? skipping_nan(~condition, old_) : ~condition, if_false, if_true, mask);
    }
    // A further test, as in `v > best && c`, may have become a choice of its own.
    if (if_true.is(Op::select) && if_true[2] == if_false)
      return choice(condition & if_true[0], if_true[1], if_false, mask);
    if (if_true.is(Op::select) && if_true[1] == if_false)
      return choice(condition & ~if_true[0], if_true[2], if_false, mask);
    if (if_false == old_ && sets_flag(condition, if_true, mask)) return true;
    const auto contest = uses(if_true, old_) ? std::nullopt : split_contest(condition, if_false, if_true);
    return contest && !uses(contest->second, old_) && decompose(if_false, mask) &&
           add(contest->first.op, if_true, mask & contest->second, if_false);
  }

  /// `if (!found && c) found = true` and `if (ok && c) ok = false`, where the test of the flag changes nothing.
  bool sets_flag(Expr condition, Expr value, Expr mask) {
    const bool raises = value.is_constant(1);
    if (value.type().is_float() || (!raises && !value.is_constant(0))) return false;
    const Expr needed = assuming_truth(condition, old_, !raises);
    return !uses(needed, old_) && settled(assuming_truth(condition, old_, raises)).is_constant(0) &&
           add(raises ? Op::umax : Op::umin, value, mask & needed);
  }

  /// C++ does narrow arithmetic in int.
  bool narrowed(Expr wide, Expr mask) {
    const Type type = old_.type();
    const auto narrow = [&](Expr operand) { return resize(operand, type); };
    if (wide.is(Op::select)) return choice(wide[0], narrow(wide[1]), narrow(wide[2]), mask);
    if (is_ring(wide.op())) return decompose(binary(wide.op(), narrow(wide[0]), narrow(wide[1])), mask);
    if (!wide.is(Op::min) && !wide.is(Op::max)) return false;
    const std::optional<bool> is_unsigned = fit_as_unsigned(wide[0], wide[1], type);
    if (!is_unsigned) return false;
    const Op unsigned_op = wide.is(Op::min) ? Op::umin : Op::umax;
    return decompose(binary(*is_unsigned ? unsigned_op : wide.op(), narrow(wide[0]), narrow(wide[1])), mask);
  }

  /// `sum += 0.5 * x`, where sum is a float.
  bool through_double(Expr wide, Expr mask) {
    if (wide.type() != f64 || !is_ring(wide.op())) return false;
    const std::optional<std::size_t> side = running_side(wide);
    return side && wide[*side].is(Op::float_cast) && decompose(wide[*side][0], mask) &&
           add_operation(wide, *side, mask);
  }

  /// `any = any || c` and its kin, on a bool or an integer, told apart by what they give for a false and a true value.
  bool logical(Expr truth, Expr mask) {
    const Expr if_false = settled(assuming_truth(truth, old_, false)),
               if_true = settled(assuming_truth(truth, old_, true));
    if (uses(if_false, old_) || uses(if_true, old_)) return false;
    if (uses(truth, equal(old_, 0))) add(Op::umin, like(old_, 1), mask);
    const auto add_truth = [&](Op op, Expr value) { return add(op, resize_unsigned(value, old_.type()), mask); };
    if (if_false.is_constant(0)) return if_true.is_constant(1) || add_truth(Op::umin, if_true);
    if (if_true.is_constant(1)) return add_truth(Op::umax, if_false);
    return settled(if_false ^ if_true).is_constant(1) && add_truth(Op::bit_xor, if_false);
  }

  Expr old_;
  bool is_contended_;
  int visited_ = 0;
};

/// A minimum or maximum with the extreme value of its type folds to that constant, yet may have an index to keep.
std::optional<Op> extremum_ending_at(Expr value) {
  if (value.type().is_float() || !value.is(Op::constant)) return std::nullopt;
  for (const auto& [op, opposite] :
       {std::pair(Op::umin, Op::umax), {Op::umax, Op::umin}, {Op::min, Op::max}, {Op::max, Op::min}})
    if (value == identity(opposite, value.type(), value.pool())) return op;
  return std::nullopt;
}

bool same_terms(Expr a, Expr b) { return std::ranges::is_permutation(conjuncts(a), conjuncts(b)); }

/// Whether `stmt` may move from one end of `between` to the other.
bool can_cross(const Stmt& stmt, Statements between) {
  const ExprSet defined = defined_values(between);
  if (std::ranges::any_of(free_values(only(stmt)), [&](Expr value) { return defined.contains(value); })) return false;
  for (const Use& moved : own_uses(stmt))
    for (const Use& other : uses_in(between))
      if (may_overlap(*moved.access, moved.type, *other.access, other.type)) return false;
  return true;
}

}  // namespace

std::optional<Contest> as_contest(Expr test, Expr old, Expr value) {
  const Expr opposite = negated(test);
  const Expr comparison = opposite ? opposite : test;
  if (opposite && old.type().is_float()) return std::nullopt;
  for (const bool old_first : {true, false}) {
    const std::optional<bool> is_unsigned = old_first ? orders(comparison, old, value) : orders(comparison, value, old);
    const bool is_max = old_first != static_cast<bool>(opposite);
    if (is_unsigned)
      return Contest{*is_unsigned ? (is_max ? Op::umax : Op::umin) : (is_max ? Op::max : Op::min),
                     opposite || comparison.is(Op::le)};
  }
  return std::nullopt;
}

Expr assuming_truth(Expr expr, Expr value, bool is_true) {
  if (value.type().is_float() || value.type().is_bool()) return expr;
  // Only a bool is truncated to a truth value, so that is all there is to know of it.
  ExprMap known{{resize(value, boolean), value.pool().truth(is_true)}, {equal(value, 0), value.pool().truth(!is_true)}};
  return substitute(expr, known);
}

bool Recogniser::replace(const Store& store, Expr old, bool is_contended, Emitter& out) {
  const Type type = old.type();
  if (type.is_bool() || type.is_vector() || old.is(Op::constant)) return false;
  const Expr value = select(store.to.mask, store.value, old);
  Decomposer decomposer(old, is_contended);
  if (const std::optional<Op> op = is_contended ? extremum_ending_at(value) : std::nullopt)
    decomposer.steps.push_back({op, value, out.pool().truth(true), old});
  else if ((!uses(value, old) && !uses(store.to.mask, old)) || !decomposer.decompose(value, out.pool().truth(true)))
    return false;
  for (const auto& [op, operand, mask, before] : decomposer.steps) {
    const Access place{store.to.buffer, store.to.index, mask};
    if (!op) {
      out.store(place, operand);
      continue;
    }
    if (is_contended && is_extremum(*op) && before) extrema_.push_back({out.block().size(), before});
    out.add(Accumulate{*op, type, place, operand});
  }
  return true;
}

bool Recogniser::attach(Block& block, Extremum& extremum, std::size_t follower) {
  const Store* store = block[follower].as<Store>();
  Accumulate& leader = *block[extremum.position].as<Accumulate>();
  if (store == nullptr || uses(store->value, extremum.before) || uses(store->to.index, extremum.before)) return false;
  const auto contest = split_contest(skipping_nan(store->to.mask, extremum.before), extremum.before, leader.value);
  if (!contest || contest->first.op != leader.op || !same_terms(contest->second, leader.to.mask)) return false;
  if (!leader.followers.empty() && leader.last_on_ties != contest->first.wins_ties) return false;
  const auto [first, last] = std::minmax(follower, extremum.position);
  const Statements between = Statements(block).subspan(first + 1, last - first - 1);
  const bool joins_leader = can_cross(block[follower], between);
  if (!joins_leader && !can_cross(block[extremum.position], between)) return false;
  leader.last_on_ties = contest->first.wins_ties;
  leader.followers.push_back({element(store->to.buffer, store->to.index), store->value});
  // An empty `if` keeps the positions of the other statements.
  block[follower].node = If{extremum.before.pool().truth(true), {}, {}};
  if (!joins_leader) std::swap(block[follower], block[std::exchange(extremum.position, follower)]);
  return true;
}

void Recogniser::attach_followers(Block& block) {
  for (bool changed = true; std::exchange(changed, false);)
    for (Extremum& extremum : extrema_)
      for (std::size_t i = 0; i < block.size(); ++i) changed |= attach(block, extremum, i);
}

}  // namespace gale::passes
