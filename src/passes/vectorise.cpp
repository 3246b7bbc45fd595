#include "passes/vectorise.hpp"

#include "ir/divergence.hpp"
#include "passes/atomics.hpp"
#include "passes/interleave.hpp"
#include "passes/narrow.hpp"
#include "passes/records.hpp"
#include "passes/unroll.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

/// The lanes that are running.
struct Active {
  Expr mask;
  bool some;  ///< At least one certainly is.
};

Expr any(Expr mask) { return mask.type().is_vector() ? make(Op::any, boolean, {mask}) : mask; }

/// For each `start + lane < end` in 64 bits, a test of the lane against a small number: half the registers, and one
/// instruction.
ExprMap narrow_masks(const For& loop, const Divergence& divergence) {
  const std::int64_t lanes = loop.extent->immediate, most = std::int64_t{1} << 61;
  ExprMap narrowed;
  ExprSet seen;
  const std::function<void(Expr)> visit = [&](Expr node) {
    if (!divergence.varies(node) || !seen.insert(node).second) return;
    std::ranges::for_each(node->operands, std::cref(visit));
    if (!node.is(Op::lt) || node[0].type() != i64 || !node[0].range().within({-most, most}) ||
        !node[1].range().within({-most, most}) || Polynomial::exactly(node[0]).stride(loop.index) != Polynomial(1))
      return;
    const Expr left = node[1] - substitute(node[0], loop.index, like(loop.index, 0));
    if (divergence.varies(left)) return;
    narrowed[node] =
        less(resize(loop.index, i32), resize(minimum(maximum(left, like(left, 0)), like(left, lanes)), i32));
  };
  walk(loop.body, [&](const Stmt& stmt) { for_each_operand(stmt, visit); });
  return narrowed;
}

class Vectoriser {
 public:
  Vectoriser(const For& loop, Pool& pool)
      : loop_(loop),
        lanes_(static_cast<int>(loop.extent->immediate)),
        pool_(pool),
        divergence_(loop.body, {loop.index}, lanes_),
        masks_(narrow_masks(loop, divergence_)) {
    vectors_[loop.index] = make(Op::ramp, loop.index.type().with_lanes(lanes_), {like(loop.index, 0)});
  }

  void run(Emitter& out) { emit(loop_.body, {pool_.truth(true), true}, out); }

 private:
  /// Scalar if it is uniform.
  Expr lifted(Expr expr) { return substitute(substitute(expr, masks_), vectors_); }
  Expr vector(Expr expr) { return broadcast(lifted(expr), lanes_); }

  Expr constants(const std::function<std::int64_t(int)>& value) const {
    return lane_constants(i32.with_lanes(lanes_), value, pool_);
  }

  void emit(const Block& block, Active active, Emitter& out) {
    for (const Stmt& stmt : block) {
      Emitter here(pool_, out.block(), stmt.where);
      if (fields_.holds_up(stmt)) fields_.flush(here);
      std::visit([&](const auto& node) { emit(node, stmt, active, here); }, stmt.node);
    }
    fields_.flush(out);
  }

  template <class Other>
  void emit(const Other&, const Stmt&, Active, Emitter&) {
    internal_error("a statement that cannot be vectorised");
  }

  void emit(const Declare& declare, const Stmt&, Active, Emitter& out) {
    const Buffer* buffer = declare.buffer;
    if (!divergence_.varies(buffer))
      out.declare(buffer);
    else if (buffer->is_variable())
      variables_[buffer] = out.declare(pool_.cell(buffer->type.with_lanes(lanes_)));
    else
      out.declare(arrays_.try_emplace(buffer, buffer, loop_.body, lanes_, Space::local, pool_).first->second.buffer());
  }

  Access placed(const Access& access, Type type) const {
    const auto array = arrays_.find(access.buffer);
    return array == arrays_.end() ? access : array->second.place(access, type, loop_.index);
  }

  /// How many elements apart the lanes are, if that is one constant.
  std::optional<std::int64_t> lane_stride(Expr index) const {
    if (!divergence_.varies(index)) return 0;
    const std::optional<std::int64_t> stride = constant_stride(index, loop_.index);
    return stride && !divergence_.varies(first_lane(index)) ? stride : std::nullopt;
  }

  Expr first_lane(Expr index) const { return substitute(index, loop_.index, like(loop_.index, 0)); }

  static bool is_record(std::optional<std::int64_t> stride) { return stride >= 2 && stride <= longest_record; }

  /// In the order of memory, for lanes that go `step` elements forwards, 1 or -1.
  Expr in_order(Expr value, std::int64_t step) const {
    return step == 1 ? value : extract(value, constants([&](int i) { return lanes_ - 1 - i; }));
  }

  Access contiguous(const Access& access, std::int64_t step, Expr mask) {
    const Expr first = lifted(first_lane(access.index));
    return {access.buffer, step == 1 ? first : first - (lanes_ - 1), in_order(mask, step)};
  }

  Access gathering(const Access& access, Type type, Expr mask) {
    const bool is_small = access.buffer->bytes.range().high / type.bytes() <= full_range(i32).high;
    return {access.buffer, vector(is_small ? low_half(access.index) : access.index), mask};
  }

  /// Where the lanes share elements within one register's reach, as with `a[i / 2]`, loads that and permutes it.
  Expr load_shared(const Access& from, Type type, Expr mask, Emitter& out) {
    if (mask.type().is_vector() || divergence_.varies(first_lane(from.index))) return {};
    const Polynomial first = Polynomial::of(first_lane(from.index));
    std::vector<std::int64_t> offsets;
    for (int lane = 0; lane < lanes_; ++lane) {
      const Polynomial index = Polynomial::of(substitute(from.index, loop_.index, like(loop_.index, lane)));
      offsets.push_back((index - first).constant().value_or(-1));
      if (offsets.back() < 0 || offsets.back() >= lanes_) return {};
    }
    const Expr is_used =
        lane_constants(boolean.with_lanes(lanes_), [&](int i) { return std::ranges::contains(offsets, i); }, pool_);
    return extract(out.load(contiguous(from, 1, mask & is_used), type.with_lanes(lanes_)),
                   constants([&](int i) { return offsets[static_cast<std::size_t>(i)]; }));
  }

  void emit(const Load& load, const Stmt&, Active active, Emitter& out) {
    const Type type = load.result.type(), wide = type.with_lanes(lanes_);
    const Access from = placed(load.from, type);
    const Expr own_mask = lifted(from.mask);
    const std::optional<std::int64_t> stride = lane_stride(from.index);
    Expr value;
    if (from.buffer->is_variable()) {
      value = out.load(variables_.contains(from.buffer) ? variables_[from.buffer] : from.buffer);
      value = select(own_mask, value, like(value, 0));
    } else if (stride == 0) {
      const Expr needed = active.some && !own_mask.type().is_vector() ? own_mask : any(active.mask & own_mask);
      value = out.load({from.buffer, lifted(first_lane(from.index)), needed}, type);
      if (own_mask.type().is_vector()) value = select(own_mask, value, like(value, 0));
    } else if (stride == 1 || stride == -1) {
      value = in_order(out.load(contiguous(from, *stride, active.mask & own_mask), wide), *stride);
    } else if (is_record(stride)) {
      value = load_fields(contiguous(from, 1, active.mask & own_mask), wide, *stride, out);
    } else if (const Expr shared = load_shared(from, type, active.mask & own_mask, out)) {
      value = shared;
    } else {
      value = out.load(gathering(from, type, active.mask & own_mask), wide);
    }
    vectors_[load.result] = value;
  }

  void emit(const Store& store, const Stmt& stmt, Active active, Emitter& out) {
    const Access to = placed(store.to, store.value.type());
    const Expr own_mask = lifted(to.mask), mask = active.mask & own_mask;
    const std::optional<std::int64_t> stride = lane_stride(to.index);
    if (variables_.contains(to.buffer)) {
      const Buffer* variable = variables_[to.buffer];
      const Expr changes = divergence_.reaches_all_readers(stmt) ? own_mask : mask;
      out.store(variable, select(changes, vector(store.value), out.load(variable)));
    } else if (to.buffer->is_variable()) {
      // One that is declared outside the lane loop was found uniform where more was known.
      out.store({to.buffer, to.index, any(own_mask)}, extract(lifted(store.value), pool_.constant(i32, 0)));
    } else if (stride == 0 && !lifted(store.value).type().is_vector()) {
      out.store(
          {to.buffer, lifted(first_lane(to.index)), active.some && !own_mask.type().is_vector() ? own_mask : any(mask)},
          lifted(store.value));
    } else if (stride == 1 || stride == -1) {
      out.store(contiguous(to, *stride, mask), in_order(vector(store.value), *stride));
    } else if (is_record(stride)) {
      fields_.add(store.to, contiguous(to, 1, mask), vector(store.value), *stride);
    } else {
      out.store(gathering(to, store.value.type(), mask), vector(store.value));
    }
  }

  void emit(const Atomic& atomic, const Stmt& stmt, Active active, Emitter& out) {
    const Type type = atomic.result.type();
    const Access at = placed(atomic.at, type);
    // No other core sees a group's memory, so lanes with elements of their own need not take turns.
    if (!at.buffer->is_global() && lane_stride(at.index) == 1) {
      emit(Load{atomic.result, atomic.at}, stmt, active, out);
      return emit(Store{atomic.at, updated(atomic, atomic.result)}, stmt, active, out);
    }
    const Buffer* results = out.declare(pool_.array(Space::local, std::int64_t{type.bytes()} * lanes_));
    // Through memory, since a lane that is chosen at run time is slow to extract.
    const auto spilled = [&](Expr value) -> std::function<Expr(Emitter&, Expr)> {
      if (!value || !value.type().is_vector()) return [value](Emitter&, Expr) { return value; };
      const Type held = value.type().is_bool() ? i8 : value.type().element();
      const Buffer* array = out.declare(pool_.array(Space::local, std::int64_t{held.bytes()} * lanes_));
      out.store(element(array, pool_.index(0)), resize_unsigned(value, held));
      return [=](Emitter& here, Expr lane) {
        return resize(here.load(element(array, lane), held), value.type().element());
      };
    };
    const auto runs = spilled(active.mask & lifted(at.mask));
    const auto index = spilled(divergence_.varies(at.index) ? gathering(at, type, {}).index : lifted(at.index));
    const auto value = spilled(lifted(atomic.value));
    const auto expected = spilled(atomic.expected ? lifted(atomic.expected) : Expr());
    out.loop(Loop::unrolled, lanes_, [&](Emitter& outer, Expr lane) {
      outer.when(runs(outer, lane), [&](Emitter& here) {
        const Access place = element(at.buffer, index(here, lane));
        const Expr operand = value(here, lane);
        here.store(element(results, lane), here.atomic(atomic.kind, atomic.op, place, operand, expected(here, lane)));
      });
    });
    vectors_[atomic.result] = out.load(element(results, pool_.index(0)), type.with_lanes(lanes_));
  }

  void emit(const Shuffle& shuffle, const Stmt&, Active, Emitter&) {
    require(shuffle.width == lanes_, "a shuffle of another width than the lanes");
    Expr source = lifted(shuffle.lane);
    const auto lane_at = [&](int i) { return substitute(shuffle.lane, loop_.index, like(loop_.index, i)).constant(); };
    if (source.type().is_vector() && lane_at(0)) source = constants([&](int i) { return lane_at(i).value_or(0); });
    vectors_[shuffle.result] = extract(lifted(shuffle.value), source);
  }

  /// Skips the block when no lane runs it, unless the test would cost more than the block.
  void emit_masked(const Block& block, Expr mask, Emitter& out) {
    constexpr std::int64_t cheap = 12;
    const bool touches_memory =
        std::ranges::any_of(uses_in(block), [](const Use& use) { return !use.buffer()->is_variable(); });
    if (!has<For, While, Atomic>(block) &&
        (block.size() <= 4 && !touches_memory ? !is_costly(block) : code_size(block) <= cheap))
      emit(block, {mask, false}, out);
    else
      out.when(any(mask), [&](Emitter& inside) { emit(block, {mask, true}, inside); });
  }

  static bool is_costly(const Block& block) {
    return any_statement(block, [](const Stmt& stmt) {
      return stmt.is<Store>() &&
             contains(stmt.as<Store>()->value, [](Expr node) { return node.is(Op::math) || node.is(Op::div); });
    });
  }

  void emit(const If& branch, const Stmt&, Active active, Emitter& out) {
    const Expr condition = lifted(branch.condition);
    if (!condition.type().is_vector())
      return out.when(
          condition, [&](Emitter& inside) { emit(branch.then, active, inside); },
          [&](Emitter& inside) { emit(branch.otherwise, active, inside); });
    emit_masked(branch.then, active.mask & condition, out);
    emit_masked(branch.otherwise, active.mask & ~condition, out);
  }

  void emit(const For& loop, const Stmt&, Active active, Emitter& out) {
    const Expr extent = lifted(loop.extent);
    const bool differs = extent.type().is_vector();
    const Expr longest =
        differs ? make(Op::greatest, loop.extent.type(), {select(active.mask, extent, like(extent, 0))}) : extent;
    out.loop(loop.kind == Loop::unrolled ? Loop::unrolled : Loop::serial, longest, [&](Emitter& inside, Expr index) {
      vectors_[loop.index] = index;
      emit(loop.body, differs ? Active{active.mask & less(index, extent), true} : active, inside);
    });
  }

  void emit(const While& loop, const Stmt& stmt, Active active, Emitter& out) {
    const Buffer* running = divergence_.diverges(stmt) ? out.variable(broadcast(active.mask, lanes_)) : nullptr;
    out.repeat([&](Emitter& inside) {
      const Active now{running != nullptr ? inside.load(running) : active.mask, active.some};
      emit(loop.body, now, inside);
      if (running == nullptr) return lifted(loop.again);
      const Expr next = now.mask & lifted(loop.again);
      inside.store(running, next);
      return any(next);
    });
  }

  const For& loop_;
  int lanes_;
  Pool& pool_;
  Divergence divergence_;
  FieldStores fields_;
  ExprMap masks_, vectors_;
  std::unordered_map<const Buffer*, const Buffer*> variables_;
  std::unordered_map<const Buffer*, Interleaved> arrays_;
};

}  // namespace

void vectorise(Block& block, Pool& pool) {
  rewrite(block, pool, [&](Stmt& stmt, Emitter& out) {
    if (!is_loop(stmt, Loop::lane)) return false;
    Vectoriser(*stmt.as<For>(), pool).run(out);
    return true;
  });
}

}  // namespace gale::passes
