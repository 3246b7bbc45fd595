#include "passes/form_nests.hpp"

#include "passes/triangles.hpp"

#include <algorithm>
#include <map>

namespace gale::passes {
namespace {

/// Plain loops shorter than this do better inside an iteration.
constexpr std::int64_t shortest_new_axis = 16;

class NestFormer {
 public:
  NestFormer(Pool& pool, Facts& facts) : pool_(pool), facts_(facts) {}

  /// For code that runs once.
  void visit(Block& block) {
    Block result;
    for (Stmt& stmt : block) {
      if (is_loop(stmt, Loop::serial) && has_loop(only(stmt), Loop::parallel)) {
        Block region{stmt};
        if (lift_axis(region, {}, result)) stmt = std::move(region[0]);
      }
      if (is_loop(stmt, Loop::parallel))
        deepen(*stmt.as<For>(), {}, result);
      else
        for (Block* inner : blocks_of(stmt)) visit(*inner);
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
  }

 private:
  void deepen(For& loop, std::vector<Axis> axes, Block& before) {
    axes.push_back({loop.index, loop.extent});
    if (lift_axis(loop.body, axes, before) || lift_triangle(loop.body, axes))
      deepen(*loop.body[0].as<For>(), axes, before);
  }

  /// Only a triangle of long iterations makes up for the idle ones of its rectangle.
  bool lift_triangle(Block& region, const std::vector<Axis>& axes) {
    const For* loop = region.size() == 1 ? region[0].as<For>() : nullptr;
    std::optional<For> rectangle =
        loop != nullptr && has<For>(loop->body) ? as_rectangle(*loop, axes, pool_) : std::nullopt;
    if (!rectangle || rectangle->extent.range().high < shortest_new_axis) return false;
    Block lifted{{*std::move(rectangle), region[0].where}};
    if (!lift(lifted, lifted[0])) return false;
    region = std::move(lifted);
    return true;
  }

  /// Rewrites `region` as one parallel loop, if it can.
  bool lift_axis(Block& region, const std::vector<Axis>& axes, Block& before) {
    if (!axes.empty()) hoist_bounds(region, axes, before);
    const ExprSet changing = changing_values(region, axes);
    // Outermost first, and a promise before a proof.
    std::vector<const Stmt*> candidates;
    walk(region, [&](const Stmt& stmt) {
      const For* loop = stmt.as<For>();
      if (loop != nullptr && !uses_any(loop->extent, changing) &&
          (loop->kind == Loop::parallel || axes.empty() || loop->extent.range().high >= shortest_new_axis))
        candidates.push_back(&stmt);
    });
    std::ranges::stable_partition(candidates, [](const Stmt* stmt) { return is_loop(*stmt, Loop::parallel); });
    constexpr std::size_t most_tries = 8;
    candidates.resize(std::min(candidates.size(), most_tries));
    return std::ranges::any_of(candidates, [&](const Stmt* candidate) { return lift(region, *candidate); });
  }

  /// `parallel(sizes[1])` inside another parallel loop: the load moves out, so that the bound is known at launch.
  void hoist_bounds(Block& region, const std::vector<Axis>& axes, Block& before) {
    const BufferSet written = written_buffers(region);
    const auto inner = std::ranges::find_if(region, [](const Stmt& stmt) { return is_loop(stmt, Loop::parallel); });
    if (inner == region.end()) return;
    const Expr extent = inner->as<For>()->extent;
    const ExprSet changing = changing_values(region, axes);
    Expr runs = pool_.truth(true);
    for (const Axis& axis : axes) runs = runs & less(0, axis.extent);
    Block rest;
    for (Stmt& stmt : region) {
      Load* load = stmt.as<Load>();
      const bool moves = load != nullptr && load->from.buffer->is_global() && !written.contains(load->from.buffer) &&
                         uses(extent, load->result) && !uses_any(load->from.index, changing) &&
                         !uses_any(load->from.mask, changing);
      if (moves) load->from = masked(load->from, runs);
      (moves ? before : rest).push_back(std::move(stmt));
    }
    region = std::move(rest);
  }

  struct Attempt {
    const For& model;
    BufferSet written;
    Expr index;
    Cloner cloner;
    std::vector<const Stmt*> dissolved{};
    bool crosses_loop = false;
  };

  /// Copies `block` with the loops like the model dissolved. Outside them there may only be loads of what the region
  /// leaves unchanged, and counted loops.
  bool dissolve(const Block& block, Attempt& attempt, Block& out) {
    for (const Stmt& stmt : block) {
      const For* loop = stmt.as<For>();
      if (const Load* load = stmt.as<Load>(); load != nullptr && !attempt.written.contains(load->from.buffer)) {
        attempt.cloner.copy(stmt, out);
      } else if (loop == nullptr) {
        return false;
      } else if (loop == &attempt.model || is_sibling(stmt, attempt.model)) {
        attempt.dissolved.push_back(&stmt);
        attempt.cloner.replace(loop->index, attempt.index).copy(loop->body, out);
      } else {
        attempt.crosses_loop = true;
        bool succeeded = true;
        Emitter(pool_, out, stmt.where)
            .loop(loop->kind, attempt.cloner(loop->extent), [&](Emitter& inside, Expr index) {
              attempt.cloner.replace(loop->index, index);
              succeeded = dissolve(loop->body, attempt, inside.block());
            });
        if (!succeeded) return false;
      }
    }
    return true;
  }

  /// A loop over the same range, and not a sequential loop around one.
  bool is_sibling(const Stmt& stmt, const For& model) {
    const For& loop = *stmt.as<For>();
    const Expr zero = pool_.index(0);
    const auto has_same_range = [&](const Stmt& other) {
      return other.is<For>() && maximum(other.as<For>()->extent, zero) == maximum(model.extent, zero);
    };
    if (any_statement(loop.body, [&](const Stmt& inner) { return inner.as<For>() == &model; })) return false;
    const bool writes_own_elements = std::ranges::all_of(uses_in(loop.body), [&](const Use& use) {
      return !use.writes || !use.buffer()->is_shared() || uses(use.access->index, loop.index);
    });
    return has_same_range(stmt) && writes_own_elements;
  }

  bool lift(Block& region, const Stmt& candidate) {
    const For& model = *candidate.as<For>();
    Attempt attempt{model, written_buffers(region), pool_.counter(model.extent), Cloner(pool_)};
    Block body;
    if (!dissolve(region, attempt, body)) return false;
    const bool is_promised = model.kind == Loop::parallel && attempt.dissolved.size() == 1 && !attempt.crosses_loop;
    if (!is_promised && !is_independent(body, {attempt.index, model.extent})) return false;
    region = Block{{For{Loop::parallel, attempt.index, model.extent, std::move(body)}, candidate.where}};
    return true;
  }

  /// Whether no two values of the axis touch a byte that either writes.
  bool is_independent(const Block& body, Axis axis) {
    if (has<Atomic, Report>(body)) return false;
    const BufferSet own = declared_buffers(body);
    const UsesByBuffer uses = uses_by_buffer(body);
    return std::ranges::all_of(written_buffers(body), [&](const Buffer* buffer) {
      return own.contains(buffer) || (buffer->is_global() && is_distinct(uses.at(buffer), {&axis, 1}, body, facts_));
    });
  }

  Pool& pool_;
  Facts& facts_;
};

}  // namespace

void form_nests(Block& block, Pool& pool, Facts& facts) { NestFormer(pool, facts).visit(block); }

}  // namespace gale::passes
