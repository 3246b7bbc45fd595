#include "passes/distribute.hpp"

#include <algorithm>
#include <map>

namespace gale::passes {
namespace {

/// Fewer steps or sums than this would not pay for the sums' way through memory.
constexpr std::int64_t shortest_product = 32;

bool is_long_loop(const Stmt& stmt) {
  return stmt.is<For>() && stmt.as<For>()->extent.constant().value_or(0) >= shortest_product;
}

bool is_double_loop(const Stmt& stmt) { return stmt.is<For>() && has<For>(stmt.as<For>()->body); }

/// Whether it only sets some of the `variables`, from those and from memory that is not `written`.
bool is_repeatable(const Stmt& stmt, const BufferSet& variables, const BufferSet& written) {
  return std::ranges::all_of(uses_in(only(stmt)), [&](const Use& use) {
    return (use.buffer()->is_variable() && variables.contains(use.buffer())) || !written.contains(use.buffer());
  });
}

/// Whether some loads are the same for all of the `columns`, and others for all of an axis.
bool shares_both_ways(const For& sum, const For& columns, std::span<const Axis> axes) {
  const std::vector<Use> loads = uses_in(sum.body);
  const auto some_follow = [&](Expr used, Expr unused) {
    return std::ranges::any_of(loads, [&](const Use& load) {
      return uses(load.access->index, sum.index) && uses(load.access->index, used) && !uses(load.access->index, unused);
    });
  };
  return std::ranges::any_of(axes, [&](const Axis& axis) {
    return axis.extent.range().high >= shortest_product && some_follow(axis.index, columns.index) &&
           some_follow(columns.index, axis.index);
  });
}

void separate_product(For& loop, std::span<const Axis> axes, Rows& rows, Emitter& out) {
  const auto sum = std::ranges::find_if(loop.body, [](const Stmt& stmt) { return has<For, While>(only(stmt)); });
  if (sum == loop.body.end() || !is_long_loop(*sum) || !shares_both_ways(*sum->as<For>(), loop, axes)) return;
  Block start(loop.body.begin(), sum + 1), fetch;
  // The running values of the loop are loaded at its top, though the sum needs none.
  const ExprSet needed = used_values(start);
  std::erase_if(start, [&](const Stmt& stmt) { return stmt.is<Load>() && !needed.contains(definition_of(stmt)); });
  const BufferSet own = declared_buffers(start), written = written_buffers(loop.body),
                  inner = declared_buffers(only(*sum));
  BufferSet totals = written_buffers(only(*sum));
  std::erase_if(totals, [&](const Buffer* buffer) { return inner.contains(buffer); });
  if (!std::ranges::all_of(start, [&](const Stmt& stmt) { return is_repeatable(stmt, own, written); }) ||
      std::ranges::contains(totals, boolean, &Buffer::type))
    return;
  Emitter saving(out.pool(), start, sum->where), fetching(out.pool(), fetch, sum->where);
  for (const Buffer* total : totals) {
    const Access row = rows.add(loop.extent->immediate, total->type);
    const Access place = element(row.buffer, row.index + loop.index);
    saving.store(place, saving.load(total));
    fetching.store(total, fetching.load(place, total->type));
  }
  Cloner(out.pool()).copy(Stmt{For{Loop::serial, loop.index, loop.extent, std::move(start)}, sum->where}, out.block());
  loop.body.insert(loop.body.erase(sum), fetch.begin(), fetch.end());
}

class Cutter {
 public:
  Cutter(const Nest& nest, Rows& rows, Pool& pool) : nest_(nest), rows_(rows), pool_(pool) {
    const BufferSet written = written_buffers(nest.body);
    for (const Stmt& stmt : nest.body) {
      const bool is_variable = stmt.is<Declare>() && stmt.as<Declare>()->buffer->is_variable();
      if (is_variable) variables_.insert(stmt.as<Declare>()->buffer);
      const bool is_leading = body_.empty() && stmt.is<Load, Store>() && is_repeatable(stmt, variables_, written);
      (is_variable || is_leading ? start_ : body_).push_back(stmt);
    }
  }

  Block run() {
    Block nests;
    for (auto first = body_.cbegin(), last = first; last != body_.cend();) {
      const Stmt& stmt = *last++;
      const Statements piece(first, last), rest(last, body_.cend());
      const auto next = std::ranges::find_if(rest, &Stmt::is<For>);
      const bool pays = stmt.is<For>() && next != rest.end() && (is_double_loop(stmt) || is_double_loop(*next));
      if (!rest.empty() && !(pays && can_part(piece, rest))) continue;
      const std::string_view where = stmt.where.empty() ? nest_.where : stmt.where;
      Cloner(pool_).copy(in_loops(Loop::parallel, nest_.axes, completed(piece, rest), where), nests);
      first = last;
    }
    return nests;
  }

 private:
  bool can_part(Statements piece, Statements rest) const {
    const ExprSet defined = defined_values(piece);
    const BufferSet declared = declared_buffers(piece), written = written_buffers(piece);
    // Both adding to one total would change the order of its terms.
    BufferSet totals;
    for (const Use& use : uses_in(piece))
      if (use.stmt->is<Accumulate>() && !rows_.buffers().contains(use.buffer())) totals.insert(use.buffer());
    const auto binds = [&](const Use& use) {
      const Buffer* buffer = use.buffer();
      return variables_.contains(buffer)
                 ? written.contains(buffer) && buffer->type == boolean
                 : declared.contains(buffer) || (use.stmt->is<Accumulate>() && totals.contains(buffer));
    };
    return std::ranges::none_of(free_values(rest), [&](Expr value) { return defined.contains(value); }) &&
           std::ranges::none_of(uses_in(rest), binds);
  }

  Block completed(Statements piece, Statements rest) {
    Block body = start_;
    Emitter out(pool_, body, nest_.where);
    for (const auto& [variable, place] : saved_) out.store(variable, out.load(place, variable->type));
    body.insert(body.end(), piece.begin(), piece.end());
    const UsesByBuffer later = uses_by_buffer(rest);
    for (const Buffer* variable : written_buffers(piece))
      if (variables_.contains(variable) && later.contains(variable))
        out.store(saved_[variable] = rows_.add(1, variable->type), out.load(variable));
    return body;
  }

  const Nest& nest_;
  Rows& rows_;
  Pool& pool_;
  BufferSet variables_;
  Block start_, body_;  ///< Every piece repeats the start.
  std::map<const Buffer*, Access, OlderBufferFirst> saved_;
};

}  // namespace

Rows::Rows(std::span<const Axis> axes, Pool& pool) : pool_(pool), row_(pool.index(0)), count_(pool.index(1)) {
  for (const Axis& axis : axes) {
    row_ = row_ * axis.extent + axis.index;
    count_ = count_ * maximum(axis.extent, pool.index(0));
  }
}

Access Rows::add(std::int64_t length, Type type) {
  return element(*buffers_.insert(pool_.array(Space::global, count_ * length * type.bytes())).first, row_ * length);
}

void separate_products(Nest& nest, Rows& rows, Pool& pool) {
  Block body;
  for (Stmt& stmt : nest.body) {
    Emitter out(pool, body, stmt.where);
    if (is_long_loop(stmt) && stmt.as<For>()->extent->immediate <= full_range(i32).high)
      separate_product(*stmt.as<For>(), nest.axes, rows, out);
    body.push_back(std::move(stmt));
  }
  nest.body = std::move(body);
}

Block cut_around_products(const Nest& nest, Rows& rows, Pool& pool) { return Cutter(nest, rows, pool).run(); }

}  // namespace gale::passes
