#include "passes/spread.hpp"

#include "passes/accumulations.hpp"
#include "passes/jam.hpp"
#include "passes/predicate.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace gale::passes {
namespace {

BufferSet reduction_variables(const Nest& nest) {
  BufferSet variables;
  for (const Reduction& reduction : nest.reductions)
    variables.insert(reduction.variables.begin(), reduction.variables.end());
  return variables;
}

/// The loop's one search for an extremum and its place, if nothing else in the loop uses the variables that hold them.
const Accumulate* find_search(const For& loop, const BufferSet& reductions) {
  const UsesByBuffer uses = uses_by_buffer(loop.body);
  const BufferSet own = declared_buffers(loop.body);
  for (const Stmt& stmt : loop.body)
    if (const auto* update = stmt.as<Accumulate>();
        update != nullptr && !update->followers.empty() && std::ranges::all_of(own_uses(stmt), [&](const Use& use) {
          return use.buffer()->is_variable() && uses.at(use.buffer()).size() == 1 && !own.contains(use.buffer()) &&
                 !reductions.contains(use.buffer());
        }))
      return update;
  return nullptr;
}

/// Leaves out the loads that no step's write can reach, such as those of another row.
std::vector<Use> near_writes(const std::vector<Use>& uses, const For& loop) {
  const ExprSet inner = defined_values(loop.body);
  const Expr other_step = loop.index.pool().counter(loop.extent);
  std::vector<Use> near;
  std::ranges::copy_if(uses, std::back_inserter(near), [&](const Use& use) {
    const Access then = element(use.buffer(), substitute(use.access->index, loop.index, other_step));
    return use.writes || uses_any(use.access->index, inner) || std::ranges::any_of(uses, [&](const Use& write) {
             return write.writes && may_overlap(then, use.type, *write.access, write.type);
           });
  });
  return near;
}

/// Whether a loop may fill an array of the iteration's own, of which each member then holds only its elements.
enum class Dealing : std::uint8_t { no, yes };

bool can_spread(const For& loop, const BufferSet& reductions, Dealing dealing, Context& context) {
  const BufferSet own = declared_buffers(loop.body);
  const UsesByBuffer uses = uses_by_buffer(loop.body);
  const Axis axis{loop.index, loop.extent};
  const Accumulate* search = find_search(loop, reductions);
  return std::ranges::all_of(written_buffers(loop.body), [&](const Buffer* buffer) {
    const std::vector<Use>& its = uses.at(buffer);
    if (own.contains(buffer) || (search != nullptr && its[0].stmt->as<Accumulate>() == search)) return true;
    if (buffer->is_shared())
      return std::ranges::all_of(its, [](const Use& use) { return use.stmt->is<Atomic>(); })
                 ? loop.kind == Loop::parallel || buffer->space == Space::group
                 : is_distinct(near_writes(its, loop), {&axis, 1}, loop.body, context.facts);
    return buffer->is_variable() ? is_free_sum(its, reductions.contains(buffer) || context.options.math != Math::strict)
                                 : dealing == Dealing::yes;
  });
}

/// The iteration's own arrays that outlive the loops which write them.
BufferSet dealt_arrays(const std::vector<const For*>& loops) {
  BufferSet arrays;
  for (const For* loop : loops) {
    const BufferSet own = declared_buffers(loop->body);
    for (const Buffer* buffer : written_buffers(loop->body))
      if (buffer->space == Space::local && !own.contains(buffer)) arrays.insert(buffer);
  }
  return arrays;
}

/// Whether each element of those arrays is used only by the loops' step of the same number.
bool can_deal(const Block& body, const std::vector<const For*>& loops) {
  const UsesByBuffer all = uses_by_buffer(body);
  return std::ranges::all_of(dealt_arrays(loops), [&](const Buffer* array) {
    const std::vector<Use>& uses = all.at(array);
    return std::ranges::all_of(uses, [&](const Use& use) {
      return std::ranges::contains(loops, use.access->index, &For::index) && use.type.bytes() == uses[0].type.bytes() &&
             !use.stmt->is<Atomic>();
    });
  });
}

/// Whether members need not wait for each other: whatever one writes, only the same one touches.
bool keeps_to_own_elements(const Block& body, const std::vector<const For*>& loops, Pool& pool) {
  std::unordered_map<const Stmt*, const For*> loop_of;
  for (const For* loop : loops) walk(loop->body, [&](const Stmt& stmt) { loop_of[&stmt] = loop; });
  const Expr common = pool.variable(i64, {0, full_range(i32).high});
  const ExprSet inner = defined_values(body);
  const BufferSet written = written_buffers(body);
  std::unordered_map<const Buffer*, std::pair<const For*, Polynomial>> first;
  return std::ranges::all_of(uses_in(body), [&](const Use& use) {
    if (!use.buffer()->is_shared() || !written.contains(use.buffer())) return true;
    const For* loop = loop_of[use.stmt];
    if (use.stmt->is<Atomic>()) return true;
    const Polynomial index =
        loop == nullptr ? Polynomial()
                        : Polynomial::of(substitute(use.access->index, loop->index, common) * use.type.bytes());
    const auto& [first_loop, first_index] = first.emplace(use.buffer(), std::pair(loop, index)).first->second;
    // A loop that runs several times must fall on the same elements each time, which an outer index could shift.
    const bool is_repeated =
        loop != nullptr && std::ranges::none_of(body, [&](const Stmt& stmt) { return stmt.as<For>() == loop; });
    if (is_repeated && index.uses_any(inner)) return false;
    return first_loop == loop || (first_loop != nullptr && loop != nullptr && first_index == index &&
                                  index.stride(common).value_or(Polynomial()).constant() &&
                                  !(index.partition({common}).first.uses_any(inner)));
  });
}

class Spreader {
 public:
  Spreader(const Nest& nest, Expr member, Spreading how, Context& context)
      : loops_(find_spreadable(nest, context)),
        reductions_(reduction_variables(nest)),
        written_(written_buffers(nest.body)),
        waits_(!keeps_to_own_elements(nest.body, loops_, context.pool)),
        member_(member),
        size_(how.size),
        width_(how.width),
        depth_(how.depth),
        most_kept_(how.most_kept),
        pool_(context.pool) {}

  /// Leaves each member only its own elements of the arrays that the loops fill.
  void deal_arrays(Block& body) const {
    const std::int64_t step = std::int64_t{size_} * width_;
    for (const Buffer* array : dealt_arrays(loops_)) {
      const int bytes = uses_by_buffer(body).at(array)[0].type.bytes();
      const Buffer* part = pool_.array(Space::local, divide_up(array->constant_bytes(), step * bytes) * width_ * bytes);
      walk_mutable(body, [&](Stmt& stmt) {
        if (stmt.is<Declare>() && stmt.as<Declare>()->buffer == array) stmt.node = Declare{part};
        for_each_access(stmt, [&](Access& access, Type) {
          if (access.buffer == array)
            access = {part, access.index / step * width_ + access.index % width_, access.mask};
        });
      });
    }
  }

  void visit(Block& block) {
    Block result;
    for (Stmt& stmt : block) {
      Emitter out(pool_, result, stmt.where);
      if (std::ranges::contains(loops_, stmt.as<For>())) {
        const For& loop = *stmt.as<For>();
        if (waits_) out.add(Barrier{});
        find_search(loop, reductions_) != nullptr ? spread_search(loop, out) : spread(loop, out);
        if (waits_) out.add(Barrier{});
        continue;
      }
      for (Block* inner : blocks_of(stmt)) visit(*inner);
      const std::vector<Use> uses = own_uses(stmt);
      const Buffer* buffer = uses.empty() ? nullptr : uses[0].buffer();
      if (buffer != nullptr && (reductions_.contains(buffer) || (buffer->is_shared() && written_.contains(buffer)))) {
        for_each_access(stmt, [&](Access& access, Type) { access = masked(access, equal(member_, 0)); });
        if (Expr* value = definition_of(stmt)) {
          const Expr shared = std::exchange(*value, pool_.variable(value->type()));
          const Expr own = *value;
          result.push_back(std::move(stmt));
          out.add(Shuffle{shared, own, pool_.constant(i32, 0), size_});
          continue;
        }
      }
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
  }

 private:
  /// Each member searches on from the present best, and notes the step of its find, which settles ties between them.
  void spread_search(For loop, Emitter& out) {
    const auto at = std::ranges::find(loop.body, find_search(loop, reductions_),
                                      [](const Stmt& stmt) { return stmt.as<Accumulate>(); });
    Accumulate& search = *at->as<Accumulate>();
    std::vector<std::pair<const Buffer*, const Buffer*>> copies;
    for_each_access(*at, [&](Access& access, Type) {
      copies.emplace_back(access.buffer, out.variable(out.load(access.buffer)));
      access.buffer = copies.back().second;
    });
    Accumulate between = search;
    const Type step_type = loop.extent.range().high <= full_range(i32).high ? i32 : i64;
    const Buffer* step = out.variable(pool_.constant(step_type, -1));
    search.followers.push_back({whole(step, pool_), resize(loop.index, step_type)});
    spread(loop, out);

    const Expr found = resize(out.load(step), i64), lane = resize(member_, i32);
    between.followers.insert(between.followers.begin(),
                             {whole(out.variable(between.last_on_ties ? negate(found) : found), pool_), {}});
    between.is_keyed = true;
    between.to.mask = pool_.truth(true);
    for (int distance = size_ / 2; distance > 0; distance /= 2) {
      const auto others = [&](const Access& own) {
        return out.shuffle(out.load(own.buffer), lane ^ like(lane, distance), size_);
      };
      between.value = others(between.to);
      for (Store& follower : between.followers) follower.value = others(follower.to);
      out.add(between);
    }
    for (const auto& [variable, copy] : copies) out.store(variable, out.shuffle(out.load(copy), like(lane, 0), size_));
  }

  Axis copies(int count) const { return {pool_.counter(pool_.index(count)), pool_.index(count)}; }

  void divide(const Axis& loop, const Block& body, Emitter& out) const {
    const Expr extent = loop.extent;
    const std::int64_t step = std::int64_t{size_} * width_;
    const auto do_round = [&](Emitter& inside, Expr round) {
      const Axis unrolled = copies(width_);
      const Expr index = round * step + member_ * width_ + unrolled.index;
      append(inside.block(), jam(Cloner(pool_).replace(loop.index, index)(body), {&unrolled, 1}, pool_));
    };
    if (const std::optional<Bits> rounds = (extent / step).constant(); rounds && *rounds <= most_kept_ / width_)
      for (Bits round = 0; round < *rounds; ++round) do_round(out, pool_.index(round));
    else
      out.loop(Loop::serial, extent / step, do_round);
    // The rest goes to the members that would have had it in a whole round, as other loops over these elements do.
    out.when(less(0, extent % step), [&](Emitter& rest) {
      rest.loop(Loop::serial, width_, [&](Emitter& inside, Expr i) {
        const Expr index = extent / step * step + member_ * width_ + i;
        inside.when(less(index, extent), Cloner(pool_).replace(loop.index, index)(body));
      });
    });
  }

  /// Has all the loads of a short loop in flight at once.
  void divide_with_masks(const Axis& loop, const Block& body, Emitter& out) const {
    const std::int64_t step = std::int64_t{size_} * width_;
    out.loop(Loop::serial, divide_up(loop.extent, step * depth_), [&](Emitter& inside, Expr round) {
      const std::array unrolled{copies(width_), copies(depth_)};
      const Expr first = round * (step * depth_),
                 offset = unrolled[1].index * step + member_ * width_ + unrolled[0].index;
      // Small numbers, so that the masks are 32-bit comparisons.
      const Expr count = resize(maximum(minimum(loop.extent - first, pool_.index(step * depth_)), pool_.index(0)), i32);
      Block one = Cloner(pool_).replace(loop.index, first + offset)(body);
      predicate(one, less(resize(offset, i32), count));
      append(inside.block(), jam(one, unrolled, pool_));
    });
  }

  void spread(const For& loop, Emitter& out) {
    const BufferSet own = declared_buffers(loop.body);
    std::map<const Buffer*, std::pair<Op, const Buffer*>, OlderBufferFirst> partials;
    Cloner into_partials(pool_);
    for (const Use& use : uses_in(loop.body)) {
      const Buffer* buffer = use.buffer();
      if (!use.writes || !buffer->is_variable() || own.contains(buffer) || reductions_.contains(buffer) ||
          partials.contains(buffer) || !use.stmt->as<Accumulate>()->followers.empty())
        continue;
      const Op op = use.stmt->as<Accumulate>()->op;
      partials[buffer] = {op, out.variable(identity(op, buffer->type, pool_))};
      into_partials.replace(buffer, partials[buffer].second);
    }

    const Axis steps{loop.index, maximum(loop.extent, pool_.index(0))};
    const Block body = into_partials(loop.body);
    depth_ > 0 ? divide_with_masks(steps, body, out) : divide(steps, body, out);

    for (const auto& [variable, partial] : partials) {
      Expr total = out.load(partial.second);
      const Expr lane = resize(member_, i32);
      for (int distance = size_ / 2; distance > 0; distance /= 2)
        total = binary(partial.first, total, out.shuffle(total, lane ^ like(lane, distance), size_));
      out.accumulate(partial.first, variable, out.shuffle(total, like(lane, 0), size_));
    }
  }

  std::vector<const For*> loops_;
  BufferSet reductions_, written_;
  bool waits_;  ///< For each other, around each of the loops.
  Expr member_;
  int size_, width_, depth_, most_kept_;
  Pool& pool_;
};

}  // namespace

std::vector<const For*> find_spreadable(const Nest& nest, Context& context) {
  constexpr std::int64_t shortest = 8;
  const BufferSet reductions = reduction_variables(nest);
  std::vector<const For*> loops;
  // The innermost that can be, since neighbouring elements usually lie along it.
  const std::function<void(const Block&, Dealing)> visit = [&](const Block& block, Dealing dealing) {
    for (const Stmt& stmt : block) {
      const std::size_t before = loops.size();
      for (const Block* inner : blocks_of(stmt)) visit(*inner, dealing);
      const For* loop = stmt.as<For>();
      if (loops.size() == before && loop != nullptr && loop->extent.range().high >= shortest &&
          can_spread(*loop, reductions, dealing, context))
        loops.push_back(loop);
    }
  };
  visit(nest.body, Dealing::yes);
  if (!can_deal(nest.body, loops)) {
    loops.clear();
    visit(nest.body, Dealing::no);
  }
  const BufferSet atomically = [&] {
    BufferSet buffers;
    for (const Use& use : uses_in(nest.body))
      if (use.stmt->is<Atomic>()) buffers.insert(use.buffer());
    return buffers;
  }();
  const bool mixes_atomics = std::ranges::any_of(
      uses_in(nest.body), [&](const Use& use) { return atomically.contains(use.buffer()) && !use.stmt->is<Atomic>(); });
  // The lanes of a CPU wait for each other at no cost.
  const bool is_ordered = context.target.is_cpu() || keeps_to_own_elements(nest.body, loops, context.pool);
  return !mixes_atomics && is_ordered ? loops : std::vector<const For*>();
}

void spread_loops(Nest& nest, Expr member, Spreading how, Context& context) {
  Spreader spreader(nest, member, how, context);
  spreader.deal_arrays(nest.body);
  spreader.visit(nest.body);
}

}  // namespace gale::passes
