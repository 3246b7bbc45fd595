#include "passes/recognise.hpp"

#include <algorithm>
#include <optional>

namespace gale::passes {
namespace {

struct Step {
  std::optional<Op> op;  ///< None for an assignment.
  Expr value, mask;
};

bool is_extremum(Op op) { return op == Op::min || op == Op::max || op == Op::umin || op == Op::umax; }
bool is_ring(Op op) { return op == Op::add || op == Op::sub || op == Op::mul || is_bitwise(op); }

struct Contest {
  Op op;
  bool wins_ties;
};

/// What a test says, if it says that `value` beats `old`.
std::optional<Contest> as_contest(Expr test, Expr old, Expr value) {
  const Expr opposite = negated(test);
  const Expr comparison = opposite ? opposite : test;
  if (!comparison.is(Op::lt) && !comparison.is(Op::le) && !comparison.is(Op::ult)) return std::nullopt;
  if (opposite && old.type().is_float()) return std::nullopt;
  const auto is = [](Expr side, Expr wanted) {
    return side == wanted || ((side.is(Op::sext) || side.is(Op::zext)) && side[0] == wanted);
  };
  const bool old_first = is(comparison[0], old) && is(comparison[1], value);
  if (!old_first && !(is(comparison[1], old) && is(comparison[0], value))) return std::nullopt;
  const Expr promoted = comparison[old_first ? 0 : 1], other = comparison[old_first ? 1 : 0];
  const bool from_unsigned = promoted != old && promoted.is(Op::zext);
  if (promoted != old && (from_unsigned ? other.range().low < 0 : other.is(Op::zext))) return std::nullopt;
  const bool is_unsigned = comparison.is(Op::ult) || from_unsigned;
  const bool is_max = old_first != static_cast<bool>(opposite);
  return Contest{is_unsigned ? (is_max ? Op::umax : Op::umin) : (is_max ? Op::max : Op::min), opposite || comparison.is(Op::le)};
}

/// Splits a condition into a contest and the terms that do not use `old`.
std::optional<std::pair<Contest, Expr>> split_contest(Expr condition, Expr old, Expr value) {
  std::optional<Contest> contest;
  Expr rest = old.pool().truth(true);
  for (const Expr term : conjuncts(condition)) {
    if (!uses(term, old))
      rest = rest & term;
    else if (contest || !(contest = as_contest(term, old, value)))
      return std::nullopt;
  }
  return contest ? std::optional(std::pair(*contest, rest)) : std::nullopt;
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
  bool add(std::optional<Op> op, Expr value, Expr mask) {
    steps.push_back({op, value, mask});
    return true;
  }

  /// Which operand holds the old value, if only one does.
  std::optional<std::size_t> running_side(Expr operation) const {
    const bool left = uses(operation[0], old_);
    if (left == uses(operation[1], old_) || (!left && operation.is(Op::sub))) return std::nullopt;
    return left ? 0 : 1;
  }

  bool add_operation(Expr operation, std::size_t side, Expr mask) {
    return operation.is(Op::sub) ? add(Op::add, negate(operation[1]), mask) : add(operation.op(), operation[1 - side], mask);
  }

  bool operation(Expr value, Expr mask) {
    if (!is_ring(value.op()) && !is_extremum(value.op()) && !value.is(Op::fmin) && !value.is(Op::fmax)) return false;
    const std::optional<std::size_t> side = running_side(value);
    // With the running value second, a NaN would replace it.
    if (!side || (side == 1 && is_extremum(value.op()) && value.type().is_float() && !is_contended_)) return false;
    return decompose(value[*side], mask) && add_operation(value, *side, mask);
  }

  bool choice(Expr condition, Expr if_true, Expr if_false, Expr mask) {
    if (!uses(condition, old_)) return decompose(if_true, mask & condition) && decompose(if_false, mask & ~condition);
    if (if_true == old_ && is_contended_ && condition.is(Op::le))  // `best >= v ? best : v`
      return choice(less(condition[1], condition[0]), if_false, old_, mask);
    if (if_true == old_) return choice(~condition, if_false, old_, mask);
    if (if_false != old_ || uses(if_true, old_)) return false;
    const auto contest = split_contest(condition, old_, if_true);
    return contest && add(contest->first.op, if_true, mask & contest->second);
  }

  /// C++ does narrow arithmetic in int.
  bool narrowed(Expr wide, Expr mask) {
    const Type type = old_.type();
    const auto narrow = [&](Expr operand) { return resize(operand, type); };
    if (wide.is(Op::select)) return choice(wide[0], narrow(wide[1]), narrow(wide[2]), mask);
    if (is_ring(wide.op())) return decompose(binary(wide.op(), narrow(wide[0]), narrow(wide[1])), mask);
    if (!wide.is(Op::min) && !wide.is(Op::max)) return false;
    const auto both_within = [&](Range range) { return wide[0].range().within(range) && wide[1].range().within(range); };
    const bool is_signed = both_within(full_range(type));
    if (!is_signed && !both_within({0, static_cast<Bits>(as_unsigned(-1, type))})) return false;
    return decompose(binary(is_signed ? wide.op() : wide.is(Op::min) ? Op::umin : Op::umax, narrow(wide[0]), narrow(wide[1])), mask);
  }

  /// `sum += 0.5 * x`, where sum is a float.
  bool through_double(Expr wide, Expr mask) {
    if (wide.type() != f64 || !is_ring(wide.op())) return false;
    const std::optional<std::size_t> side = running_side(wide);
    return side && wide[*side].is(Op::float_cast) && decompose(wide[*side][0], mask) && add_operation(wide, *side, mask);
  }

  /// `any = any || c` and `all = all && c`, on a bool or an integer.
  bool logical(Expr truth, Expr mask) {
    if (truth.is(Op::trunc) && truth[0] == old_) return true;
    if (negated(truth) == equal(old_, 0)) return add(Op::umin, like(old_, 1), mask);
    if (const Expr zero = negated(truth); zero && zero.is(Op::eq) && zero[1].is_constant(0) && is_bitwise(zero[0].op())) {
      // `any |= flags`, where C++ has promoted a bool to meet an integer.
      const Expr promoted = zero[0];
      const std::optional<std::size_t> side = running_side(promoted);
      if (!side || !promoted[*side].is(Op::zext) || !promoted[*side][0].type().is_bool()) return false;
      const Expr other = promoted[1 - *side];
      if (promoted.is(Op::bit_xor) && !other.range().within({0, 1})) return false;
      return logical(binary(promoted.op(), promoted[*side][0], promoted.is(Op::bit_or) ? ~equal(other, 0) : resize(other, boolean)), mask);
    }
    const std::optional<std::size_t> side = is_bitwise(truth.op()) ? running_side(truth) : std::nullopt;
    if (!side || !logical(truth[*side], mask)) return false;
    return add(truth.is(Op::bit_or) ? Op::umax : truth.is(Op::bit_and) ? Op::umin : Op::bit_xor, resize_unsigned(truth[1 - *side], old_.type()), mask);
  }

  Expr old_;
  bool is_contended_;
  int visited_ = 0;
};

bool same_terms(Expr a, Expr b) { return std::ranges::is_permutation(conjuncts(a), conjuncts(b)); }

/// Whether `stmt` may move down past the statements that follow it, up to `end`.
bool can_sink(const Stmt* stmt, const Stmt* end) {
  for (const Use& moved : own_uses(*stmt))
    for (const Use& other : uses_in({stmt + 1, end}))
      if (may_overlap(*moved.access, moved.type, *other.access, other.type)) return false;
  return true;
}

}  // namespace

bool Recogniser::replace(const Store& store, Expr old, bool is_contended, Emitter& out) {
  const Type type = old.type();
  if (type.is_bool() || type.is_vector() || old.is(Op::constant)) return false;
  const Expr value = select(store.to.mask, store.value, old);
  Decomposer decomposer(old, is_contended);
  if (!uses(value, old) || !decomposer.decompose(value, out.pool().truth(true))) return false;
  for (const auto& [op, operand, mask] : decomposer.steps) {
    const Access place{store.to.buffer, store.to.index, mask};
    if (!op) {
      out.store(place, operand);
      continue;
    }
    if (is_contended && is_extremum(*op) && decomposer.steps.size() == 1) extrema_.push_back({out.block().size(), old});
    out.add(Accumulate{*op, type, place, operand});
  }
  return true;
}

void Recogniser::attach_followers(Block& block) const {
  // A statement that has moved leaves an empty `if` behind, so that positions stay valid.
  const auto vacate = [](Stmt& stmt, Pool& pool) { stmt.node = If{pool.truth(true), {}, {}}; };
  for (auto [position, old] : extrema_) {
    for (std::size_t i = 0; i < block.size(); ++i) {
      const Store* store = block[i].as<Store>();
      Accumulate* leader = block[position].as<Accumulate>();
      if (store == nullptr || uses(store->value, old) || uses(store->to.index, old)) continue;
      const auto contest = split_contest(store->to.mask, old, leader->value);
      if (!contest || contest->first.op != leader->op || !same_terms(contest->second, leader->to.mask)) continue;
      if (!leader->followers.empty() && leader->last_on_ties != contest->first.wins_ties) continue;
      if (!can_sink(&block[std::min(i, position)], &block[std::max(i, position)])) continue;
      leader->last_on_ties = contest->first.wins_ties;
      leader->followers.push_back({element(store->to.buffer, store->to.index), store->value});
      vacate(block[i], old.pool());
      if (i > position) std::swap(block[i], block[std::exchange(position, i)]);
    }
  }
}

}  // namespace gale::passes
