#include "passes/race_suspects.hpp"

#include "passes/check_parallel.hpp"
#include "passes/nest.hpp"
#include "passes/scattered_updates.hpp"

#include <algorithm>
#include <array>
#include <optional>

namespace gale::passes {
namespace {

using Accesses = std::set<const Access*>;

bool at_same_place(const Use& a, const Use& b) { return same_place(*a.access, a.type, *b.access, b.type); }

/// Whether the element is both loaded and written through an index that comes from memory.
bool is_scattered_update(const Use& use, std::span<const Use> uses, const ExprSet& loaded, bool counts_stores) {
  const auto is_there = [&](bool Use::* does) {
    return std::ranges::any_of(uses, [&](const Use& other) {
      return other.*does && (counts_stores || !other.stmt->is<Store>()) && at_same_place(use, other);
    });
  };
  return uses_any(use.access->index, loaded) && is_there(&Use::reads) && is_there(&Use::writes);
}

/// Nothing for a load that is part of an update, or that looks ahead of an atomic.
std::optional<Role> role_of(const Use& use, std::span<const Use> uses, const Runners& runners) {
  const bool has_atomics = std::ranges::any_of(uses, [](const Use& other) { return other.stmt->is<Atomic>(); });
  const auto meets_update = [&](const std::function<bool(const Accumulate&)>& test) {
    return std::ranges::any_of(uses, [&](const Use& other) {
      return other.stmt->is<Accumulate>() && at_same_place(use, other) && test(*other.stmt->as<Accumulate>());
    });
  };
  const bool is_scattered = is_scattered_update(use, uses, runners.loaded, runners.retries_stores);
  if (use.stmt->is<Load>()) {
    // `seen[k] = seen[k] || c` still reads the element, which stays as it is once it has turned.
    const auto is_logical = [](const Accumulate& update) { return update.op == Op::umin || update.op == Op::umax; };
    return has_atomics || is_scattered || meets_update(is_logical) ? std::nullopt : std::optional(Role::read);
  }
  const auto first_update = [&](const std::function<bool(const Accumulate&)>& test) {
    int role = static_cast<int>(Role::update);
    const Accumulate* previous = nullptr;
    for (const Use& other : uses) {
      const auto* update = other.stmt->as<Accumulate>();
      if (update == nullptr || has_atomics) continue;
      if (previous != nullptr && !commute(*previous, *update)) ++role;
      if (test(*update)) break;
      previous = update;
    }
    return static_cast<Role>(std::min(role, static_cast<int>(Role::last)));
  };
  if (is_scattered || use.stmt->is<Atomic>()) return Role::update;
  if (const auto* own = use.stmt->as<Accumulate>())
    return first_update([&](const Accumulate& update) { return commute(*own, update); });
  const auto is_absorbed = [&](const Accumulate& update) { return absorbs(*use.stmt->as<Store>(), update); };
  return meets_update(is_absorbed) ? first_update(is_absorbed) : Role::write;
}

/// For each access to a buffer, those that a work-item may have made since the last barrier.
class Intervals {
 public:
  Intervals(const Block& body, const Buffer* buffer) : buffer_(buffer) {
    Accesses open;
    visit(body, open);
  }

  bool share_one(const Use& a, const Use& b) const {
    return before_.at(a.access).contains(b.access) || before_.at(b.access).contains(a.access);
  }

 private:
  void visit(const Block& block, Accesses& open) {
    for (const Stmt& stmt : block) {
      if (stmt.is<Barrier>()) open.clear();
      for (const Use& use : own_uses(stmt)) {
        if (use.buffer() != buffer_) continue;
        open.insert(use.access);
        before_[use.access].insert(open.begin(), open.end());
      }
      // Work-items may take different arms, so each follows the one before it; a loop follows itself.
      const For* counted = stmt.as<For>();
      const bool is_certain = stmt.is<While>() || (counted != nullptr && counted->extent.range().low > 0);
      for (const Block* inner : blocks_of(stmt)) {
        Accesses skipped = is_certain ? Accesses() : open;
        visit(*inner, open);
        if (stmt.is<For, While>()) visit(*inner, open);
        open.merge(skipped);
      }
    }
  }

  const Buffer* buffer_;
  std::unordered_map<const Access*, Accesses> before_;
};

bool are_apart(const Use& a, const Use& b) {
  const auto bytes = [](const Use& use) { return (use.access->index * use.type.bytes()).range(); };
  return bytes(a).high <= bytes(b).low - a.type.bytes() || bytes(b).high <= bytes(a).low - b.type.bytes();
}

}  // namespace

Suspects find_suspects(const Runners& runners, Facts& facts) {
  constexpr std::size_t most_proofs = 256;
  const Block whole = in_loops(Loop::serial, runners.inner_axes, runners.body);
  Suspects suspects;
  for (const auto& [buffer, uses] : uses_by_buffer(runners.body)) {
    if (buffer->is_variable() || !runners.is_shared(buffer) || std::ranges::none_of(uses, &Use::writes) ||
        is_distinct(uses, runners.axes, whole, facts))
      continue;
    std::vector<std::pair<Use, Role>> cast;
    for (const Use& use : uses)
      if (const std::optional<Role> role = role_of(use, uses, runners)) cast.emplace_back(use, *role);
    const std::optional<Intervals> intervals =
        runners.heeds_barriers ? std::optional(Intervals(runners.body, buffer)) : std::nullopt;
    std::size_t proofs = 0;
    for (auto first = cast.begin(); first != cast.end(); ++first) {
      for (auto second = first; second != cast.end(); ++second) {
        const auto& [a, a_role] = *first;
        const auto& [b, b_role] = *second;
        if ((a_role == b_role && a_role != Role::write) || (intervals && !intervals->share_one(a, b)) ||
            (suspects.contains(a.access) && suspects.contains(b.access)) || are_apart(a, b) ||
            (++proofs <= most_proofs && is_distinct(std::array{a, b}, runners.axes, whole, facts)))
          continue;
        suspects.insert({{a.access, a_role}, {b.access, b_role}});
      }
    }
  }
  return suspects;
}

ExprSet loads_of_updates(const Block& body) {
  const ExprSet loaded = values_from_memory(body);
  ExprSet olds;
  for (const auto& [buffer, uses] : uses_by_buffer(body))
    for (const Use& use : uses)
      if (buffer->is_global() && use.stmt->is<Load>() && is_scattered_update(use, uses, loaded, true))
        olds.insert(definition_of(*use.stmt));
  return olds;
}

}  // namespace gale::passes
