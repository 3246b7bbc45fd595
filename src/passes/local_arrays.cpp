#include "passes/local_arrays.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace gale::passes {
namespace {

/// An index that tests alone decide, such as the position of the least of a few values.
class Choice {
 public:
  static std::optional<Choice> of(Expr index) {
    Choice choice(index);
    return choice.add(index) ? std::optional(std::move(choice)) : std::nullopt;
  }

  const std::set<std::int64_t>& outcomes() const { return outcomes_; }

  /// Selects among the values that stand for the outcomes.
  Expr pick(const std::function<Expr(std::int64_t)>& value_of) const {
    ExprMap picked;
    const std::function<Expr(Expr)> at = [&](Expr index) {
      if (const auto known = picked.find(index); known != picked.end()) return known->second;
      if (index.is(Op::constant)) return picked[index] = value_of(index->immediate);
      const Fork& fork = forks_.at(index);
      const Expr if_true = at(fork.if_true), if_false = at(fork.if_false);
      return picked[index] = select(fork.test, if_true, if_false);
    };
    return at(index_);
  }

 private:
  struct Fork {
    Expr test, if_true, if_false;
  };

  explicit Choice(Expr index) : index_(index) {}

  bool add(Expr index) {
    constexpr std::size_t most_forks = 32;
    if (index.is(Op::constant)) outcomes_.insert(index->immediate);
    if (index.is(Op::constant) || forks_.contains(index)) return true;
    Expr test = index;
    while (!test.type().is_bool()) {
      const auto open = std::ranges::find_if(test->operands, [](Expr operand) { return !operand.is(Op::constant); });
      if (open == test->operands.end() || forks_.size() == most_forks) return false;
      test = *open;
    }
    const auto given = [&](bool holds) { return substitute(index, test, index.pool().truth(holds)); };
    const Fork fork = forks_[index] = {test, given(true), given(false)};
    return add(fork.if_true) && add(fork.if_false);
  }

  Expr index_;
  std::unordered_map<Expr, Fork> forks_;
  std::set<std::int64_t> outcomes_;
};

/// The type of the variable for each byte offset of an array, or nothing if its accesses do not line up.
std::optional<std::map<std::int64_t, Type>> cells_of(std::span<const Use> uses) {
  std::map<std::int64_t, Type> cells;
  std::vector<std::pair<std::int64_t, Type>> accumulated;
  for (const Use& use : uses) {
    const std::optional<Choice> choice = Choice::of(use.access->index);
    if (!choice || use.stmt->is<Atomic>()) return std::nullopt;
    const std::int64_t length = use.buffer()->constant_bytes() / use.type.bytes();
    const Accumulate* update = use.stmt->as<Accumulate>();
    for (const std::int64_t index : choice->outcomes()) {
      // Checks must still find a choice that leaves the array.
      if (!use.access->index.is(Op::constant) &&
          (index < 0 || index >= length || (update != nullptr && !update->followers.empty())))
        return std::nullopt;
      Type& type = cells.emplace(index * use.type.bytes(), use.type).first->second;
      if (type.bytes() != use.type.bytes()) return std::nullopt;
      if (use.type.is_float()) type = use.type;
      if (update != nullptr) accumulated.emplace_back(index * use.type.bytes(), use.type);
    }
  }
  if (std::ranges::any_of(accumulated, [&](const auto& cell) { return cells.at(cell.first) != cell.second; }))
    return std::nullopt;
  const auto overlap = [](const auto& a, const auto& b) { return a.first + a.second.bytes() > b.first; };
  return std::ranges::adjacent_find(cells, overlap) == cells.end() ? std::optional(cells) : std::nullopt;
}

using Variables = std::map<const Buffer*, std::map<std::int64_t, const Buffer*>>;

/// Makes each access at a choice into accesses at constant indices.
void resolve_choices(Block& block, const Variables& variables, Pool& pool) {
  ExprMap chosen;
  rewrite(block, pool, [&](const Stmt& stmt, Emitter& out) {
    const std::vector<Use> uses = own_uses(stmt);
    if (uses.empty() || !variables.contains(uses[0].buffer()) || uses[0].access->index.is(Op::constant)) return false;
    const Access& place = *uses[0].access;
    const Choice choice = Choice::of(place.index).value();
    if (const Load* load = stmt.as<Load>()) {
      const Expr value = choice.pick([&](std::int64_t index) {
        return out.load({place.buffer, pool.index(index), place.mask}, load->result.type());
      });
      chosen[load->result] = substitute(value, chosen);  // Its tests may use what earlier choices gave.
      return true;
    }
    for (const std::int64_t index : choice.outcomes()) {
      const Expr is_here = choice.pick([&](std::int64_t other) { return pool.truth(other == index); });
      for_each_access(out.block().emplace_back(stmt),
                      [&](Access& access, Type) { access = {place.buffer, pool.index(index), place.mask & is_here}; });
    }
    return true;
  });
  substitute_all(block, chosen);
}

}  // namespace

void split_local_arrays(Block& block, Pool& pool) {
  UsesByBuffer uses = uses_by_buffer(block);
  std::erase_if(uses, [](const auto& entry) { return entry.first->space != Space::local; });
  Variables variables;
  for (const auto& [array, its_uses] : uses)
    for (const auto& [offset, type] : cells_of(its_uses).value_or(std::map<std::int64_t, Type>()))
      variables[array][offset] = pool.cell(type);
  if (variables.empty()) return;
  resolve_choices(block, variables, pool);

  ExprMap retyped;
  rewrite(block, pool, [&](Stmt& stmt, Emitter& out) {
    if (const auto* declare = stmt.as<Declare>(); declare != nullptr && variables.contains(declare->buffer)) {
      for (const auto& [offset, variable] : variables[declare->buffer]) out.declare(variable);
      return true;
    }
    const Buffer* variable = nullptr;
    for_each_access(stmt, [&](Access& access, Type type) {
      if (!variables.contains(access.buffer)) return;
      variable = variables[access.buffer].at(access.index->immediate * type.bytes());
      access = masked(whole(variable, pool), access.mask);
    });
    if (Store* store = stmt.as<Store>(); store != nullptr && variable != nullptr)
      store->value = convert(Op::bitcast, store->value, variable->type);
    const Load* load = stmt.as<Load>();
    if (load == nullptr || variable == nullptr) return false;
    retyped[load->result] = convert(Op::bitcast, out.load(load->from, variable->type), load->result.type());
    return true;
  });
  substitute_all(block, retyped);
}

}  // namespace gale::passes
