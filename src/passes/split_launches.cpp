#include "passes/split_launches.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace gale::passes {
namespace {

bool is_control(const Stmt& stmt) { return !is_loop(stmt, Loop::parallel) && has_loop(only(stmt), Loop::parallel); }

Type in_memory(Type type) { return type.is_bool() ? i8 : type; }

class LaunchSplitter {
 public:
  LaunchSplitter(const Block& block, Context& context, const std::function<void(Nest, Emitter&)>& launch)
      : context_(context), pool_(context.pool), launch_(launch), written_(written_buffers(block)) {
    collect(block);
    place_statements();
  }

  Block run(const Block& block) {
    Block host;
    Segment pending;
    for (const Stmt& stmt : block) {
      Emitter out(pool_, host, stmt.where);
      if (on_device_.contains(&stmt) && !is_loop(stmt, Loop::parallel)) {
        pending.push_back(&stmt);
        continue;
      }
      if (must_follow(stmt, pending)) flush(pending, out);
      if (is_loop(stmt, Loop::parallel)) {
        launch(as_nest(stmt), out);
      } else {
        host.push_back(stmt);
        if (is_control(stmt))
          for (std::size_t i = 0; i < blocks_of(stmt).size(); ++i)
            *blocks_of(host.back())[i] = run(*blocks_of(stmt)[i]);
      }
    }
    Emitter out(pool_, host);
    flush(pending, out);
    return host;
  }

 private:
  using Segment = std::vector<const Stmt*>;

  /// Lists the statements that are placed as a whole, and the values that the host must know.
  void collect(const Block& block) {
    const auto steer = [&](Expr expr) { for_each_variable(expr, [&](Expr value) { steering_.insert(value); }); };
    for (const Stmt& stmt : block) {
      if (is_control(stmt)) {
        for_each_operand(stmt, steer);
        for (const Block* inner : blocks_of(stmt)) collect(*inner);
        continue;
      }
      if (is_loop(stmt, Loop::parallel))
        for (const Axis& axis : as_nest(stmt).axes) steer(axis.extent);
      units_.push_back(&stmt);
      for (const Expr value : free_values(only(stmt))) users_of_value_[value].push_back(&stmt);
      for (const Use& use : uses_in(only(stmt))) users_of_buffer_[use.buffer()].push_back(&stmt);
      if (const auto* declare = stmt.as<Declare>()) users_of_buffer_[declare->buffer].push_back(&stmt);
    }
  }

  void place_statements() {
    Segment pending;
    BufferSet sent;
    const auto send = [&](const Stmt* stmt) {
      if (on_device_.insert(stmt).second) pending.push_back(stmt);
    };
    for (const Stmt* stmt : units_)
      if (has<For, While, Atomic>(only(*stmt))) send(stmt);
    for (const auto& [buffer, users] : users_of_buffer_)
      if (!buffer->is_variable()) std::ranges::for_each(users, send);
    while (!pending.empty()) {
      const Stmt* stmt = pending.back();
      pending.pop_back();
      for (const Use& use : uses_in(only(*stmt)))
        if (sent.insert(use.buffer()).second) std::ranges::for_each(users_of_buffer_[use.buffer()], send);
      if (const Expr value = definition_of(*stmt); value && !steering_.contains(value))
        std::ranges::for_each(users_of_value_[value], send);
    }
  }

  static bool must_follow(const Stmt& stmt, const Segment& pending) {
    if (has<For, Report>(only(stmt))) return true;
    const std::vector<Expr> needed = free_values(only(stmt));
    return std::ranges::any_of(
        pending, [&](const Stmt* earlier) { return std::ranges::contains(needed, definition_of(*earlier)); });
  }

  static bool reaches_beyond(const Segment& users, const Segment& segment) {
    return std::ranges::any_of(users, [&](const Stmt* user) { return !std::ranges::contains(segment, user); });
  }

  /// Runs the sequential statements gathered so far as one launch.
  void flush(Segment& segment, Emitter& host) {
    Nest nest;
    Block fetches;
    Emitter out(pool_, nest.body);
    for (const Stmt* stmt : segment) {
      const auto* declare = stmt->as<Declare>();
      if (declare != nullptr && reaches_beyond(users_of_buffer_[declare->buffer], segment)) {
        const Buffer* buffer = declare->buffer;
        frame_[buffer] = context_.add_scratch(buffer->is_variable() ? 8 : buffer->constant_bytes());
        if (buffer->is_variable()) out.store(buffer, pool_.constant(buffer->type, 0));
        continue;
      }
      nest.body.push_back(*stmt);
      if (nest.where.empty()) nest.where = stmt->where;
      const Expr value = stmt->is<For>() ? Expr() : definition_of(*stmt);
      if (!value || (!steering_.contains(value) && !reaches_beyond(users_of_value_[value], segment))) continue;
      Stmt reload = *stmt;
      if (!can_repeat(*stmt, segment)) {
        const Buffer* slot = pool_.cell(value.type());
        frame_[slot] = context_.add_scratch(8);
        out.store(slot, value);
        reload = {Load{value, whole(slot, pool_)}};
      }
      if (steering_.contains(value))
        fetches.push_back(reload);
      else
        reloads_.emplace(value, reload);
    }
    segment.clear();
    if (std::ranges::any_of(written_buffers(nest.body),
                            [&](const Buffer* buffer) { return buffer->is_global() || frame_.contains(buffer); }) ||
        has<Report>(nest.body))
      launch(std::move(nest), host);
    append(host.block(), through_frame(std::move(fetches)));
  }

  /// Whether a load gives the same value wherever it is done.
  bool can_repeat(const Stmt& stmt, const Segment& segment) const {
    const Load* load = stmt.as<Load>();
    const auto is_on_device = [&](Expr value) {
      return reloads_.contains(value) ||
             std::ranges::any_of(segment, [&](const Stmt* other) { return definition_of(*other) == value; });
    };
    return load != nullptr && load->from.buffer->is_global() && !written_.contains(load->from.buffer) &&
           std::ranges::none_of(free_values(only(stmt)), is_on_device);
  }

  void launch(Nest nest, Emitter& host) {
    for (const Expr value : free_values(nest.body))
      if (const auto reload = reloads_.find(value); reload != reloads_.end()) nest.prelude.push_back(reload->second);
    nest.prelude = through_frame(std::move(nest.prelude));
    nest.body = through_frame(std::move(nest.body));
    launch_(std::move(nest), host);
  }

  /// Redirects accesses to the buffers that outlive a launch. Memory has no booleans, so those go through bytes.
  Block through_frame(Block block) {
    rewrite(block, pool_, [&](Stmt& stmt, Emitter& out) {
      bool moved = false;
      for_each_access(stmt, [&](Access& access, Type) {
        const auto found = frame_.find(access.buffer);
        moved = moved || found != frame_.end();
        if (found != frame_.end()) access.buffer = found->second;
      });
      if (!moved) return false;
      if (Store* store = stmt.as<Store>()) store->value = resize_unsigned(store->value, in_memory(store->value.type()));
      const Load* load = stmt.as<Load>();
      if (load == nullptr || !load->result.type().is_bool()) return false;
      out.add(Load{load->result, whole(out.variable(~equal(out.load(load->from, i8), 0)), pool_)});
      return true;
    });
    return block;
  }

  Context& context_;
  Pool& pool_;
  const std::function<void(Nest, Emitter&)>& launch_;
  BufferSet written_;
  Segment units_;
  ExprSet steering_;
  std::unordered_map<Expr, Segment> users_of_value_;
  std::unordered_map<const Buffer*, Segment> users_of_buffer_;
  std::unordered_set<const Stmt*> on_device_;
  std::unordered_map<const Buffer*, const Buffer*> frame_;
  std::unordered_map<Expr, Stmt> reloads_;
};

}  // namespace

Block split_launches(const Block& block, Context& context, const std::function<void(Nest, Emitter&)>& launch) {
  return LaunchSplitter(block, context, launch).run(block);
}

}  // namespace gale::passes
