#include "passes/fission.hpp"

#include "ir/divergence.hpp"
#include "passes/interleave.hpp"

#include <algorithm>
#include <map>

namespace gale::passes {
namespace {

/// Calls `stretch` for each run of statements without a barrier, and `control` for each loop or branch around one.
void partition(const Block& block, const std::function<void(Statements)>& stretch,
               const std::function<void(const Stmt&)>& control) {
  for (auto first = block.begin(); first != block.end();) {
    const auto last = std::find_if(first, block.end(), [](const Stmt& stmt) { return has<Barrier>(only(stmt)); });
    if (first != last) stretch({first, last});
    if (last == block.end()) return;
    if (!last->is<Barrier>()) control(*last);
    first = last + 1;
  }
}

class Fission {
 public:
  Fission(const Kernel& kernel, Pool& pool)
      : kernel_(kernel), pool_(pool), divergence_(kernel.body, kernel.member_indices(), kernel.members()) {}

  Block run() {
    Block result;
    Emitter out(pool_, result);
    for (const Buffer* buffer : declared_buffers(kernel_.body))
      if (buffer->is_shared()) out.declare(buffer);
    find_survivors(kernel_.body, out);
    emit(kernel_.body, out);
    return result;
  }

 private:
  /// Where a value or variable is kept between stretches: in one variable if it is uniform.
  struct Slot {
    const Buffer* buffer;
    Type type;

    bool varies() const { return !buffer->is_variable(); }
    Expr load(Expr member, Emitter& out) const {
      if (!varies()) return out.load(buffer);
      return resize(out.load(element(buffer, member), type.is_bool() ? i8 : type), type);
    }
    void store(Expr member, Expr value, Emitter& out) const {
      out.store(varies() ? element(buffer, member) : whole(buffer, out.pool()),
                varies() && type.is_bool() ? resize_unsigned(value, i8) : value);
    }
  };

  Slot make_slot(Type type, bool varies, Emitter& out) {
    return {out.declare(varies ? pool_.array(Space::group, std::int64_t{type.bytes()} * kernel_.members())
                               : pool_.cell(type)),
            type};
  }

  void find_survivors(const Block& block, Emitter& out) {
    const auto keep_value = [&](Expr value) {
      if (defined_.contains(value) && !values_.contains(value))
        values_.emplace(value, make_slot(value.type(), divergence_.varies(value), out));
    };
    partition(
        block,
        [&](Statements stretch) {
          std::ranges::for_each(free_values(stretch), keep_value);
          defined_.merge(defined_values(stretch));
          const BufferSet own = declared_buffers(stretch);
          for (const Use& use : uses_in(stretch)) {
            const Buffer* buffer = use.buffer();
            if (buffer->is_shared() || own.contains(buffer) || variables_.contains(buffer) || arrays_.contains(buffer))
              continue;
            if (buffer->is_variable())
              variables_.emplace(buffer, make_slot(buffer->type, divergence_.varies(buffer), out));
            else
              out.declare(arrays_.try_emplace(buffer, buffer, kernel_.body, kernel_.members(), Space::group, pool_)
                              .first->second.buffer());
          }
        },
        [&](const Stmt& control) {
          for (const Block* inner : blocks_of(control)) find_survivors(*inner, out);
          for_each_operand(control, [&](Expr operand) { for_each_variable(operand, keep_value); });
        });
  }

  void emit(const Block& block, Emitter& out) {
    partition(
        block, [&](Statements stretch) { emit_stretch(stretch, out); },
        [&](const Stmt& control) { emit_control(control, out); });
  }

  void emit_control(const Stmt& control, Emitter& out) {
    const auto reloaded = [&](Expr expr, Emitter& here) {
      Cloner cloner(pool_);
      for_each_variable(expr, [&](Expr value) {
        if (values_.contains(value)) cloner.replace(value, values_.at(value).load({}, here));
      });
      return cloner(expr);
    };
    if (const If* branch = control.as<If>()) {
      out.when(
          reloaded(branch->condition, out), [&](Emitter& inside) { emit(branch->then, inside); },
          [&](Emitter& inside) { emit(branch->otherwise, inside); });
    } else if (const While* repeated = control.as<While>()) {
      out.repeat([&](Emitter& inside) {
        emit(repeated->body, inside);
        return reloaded(repeated->again, inside);
      });
    } else {
      For loop{Loop::serial, control.as<For>()->index, reloaded(control.as<For>()->extent, out), {}};
      Emitter inside(pool_, loop.body);
      emit(control.as<For>()->body, inside);
      out.add(std::move(loop));
    }
  }

  void emit_stretch(Statements stretch, Emitter& out) {
    BufferSet used = declared_buffers(stretch);
    for (const Use& use : uses_in(stretch)) used.insert(use.buffer());
    const std::vector<Expr> inputs = free_values(stretch);
    const bool differs =
        has<Atomic>(stretch) || std::ranges::any_of(inputs, [&](Expr value) { return divergence_.varies(value); }) ||
        std::ranges::any_of(
            used, [&](const Buffer* buffer) { return divergence_.varies(buffer) || arrays_.contains(buffer); });
    // Each thread must start from what a uniform variable held before the first of them ran.
    std::unordered_map<const Buffer*, Expr> before;
    for (const Buffer* buffer : used)
      if (variables_.contains(buffer) && !variables_.at(buffer).varies())
        before[buffer] = out.load(variables_.at(buffer).buffer);

    const auto for_member = [&](Emitter& here, Expr thread, Expr lane) {
      const Expr member = thread * kernel_.lanes + lane;
      Cloner cloner(pool_);
      if (kernel_.thread.is(Op::variable)) cloner.replace(kernel_.thread, thread);
      if (kernel_.lane.is(Op::variable)) cloner.replace(kernel_.lane, lane);
      for (const Expr value : inputs)
        if (values_.contains(value)) cloner.replace(value, values_.at(value).load(member, here));
      for (const Buffer* buffer : used)
        if (variables_.contains(buffer))
          cloner.replace(buffer, here.variable(before.contains(buffer) ? before[buffer]
                                                                       : variables_.at(buffer).load(member, here)));
      Block work = cloner(without_moved_declarations(stretch));
      walk_mutable(work, [&](Stmt& stmt) {
        for_each_access(stmt, [&](Access& access, Type type) {
          if (arrays_.contains(access.buffer)) access = arrays_.at(access.buffer).place(access, type, member);
        });
      });
      append(here.block(), std::move(work));
      BufferSet changed = written_buffers(stretch);
      changed.merge(declared_buffers(stretch));
      for (const Buffer* buffer : changed)
        if (variables_.contains(buffer)) variables_.at(buffer).store(member, here.load(cloner(buffer)), here);
      for (const Stmt& stmt : stretch)
        if (const Expr value = definition_of(stmt); value && values_.contains(value))
          values_.at(value).store(member, cloner(value), here);
    };
    out.loop(Loop::serial, differs ? kernel_.threads : 1, [&](Emitter& outer, Expr thread) {
      outer.loop(differs && kernel_.lanes > 1 ? Loop::lane : Loop::serial, differs ? kernel_.lanes : 1,
                 [&](Emitter& inner, Expr lane) { for_member(inner, thread, lane); });
    });
  }

  Block without_moved_declarations(Statements stretch) const {
    Block kept(stretch.begin(), stretch.end());
    rewrite(kept, pool_, [&](const Stmt& stmt, Emitter&) {
      return stmt.is<Declare>() &&
             (stmt.as<Declare>()->buffer->is_shared() || arrays_.contains(stmt.as<Declare>()->buffer));
    });
    return kept;
  }

  const Kernel& kernel_;
  Pool& pool_;
  Divergence divergence_;
  ExprSet defined_;
  std::unordered_map<Expr, Slot> values_;
  std::unordered_map<const Buffer*, Slot> variables_;
  std::unordered_map<const Buffer*, Interleaved> arrays_;
};

}  // namespace

void serialise_threads(Kernel& kernel, Pool& pool) {
  kernel.body = Fission(kernel, pool).run();
  kernel.thread = kernel.lane = pool.index(0);
  kernel.threads = kernel.lanes = 1;
}

}  // namespace gale::passes
