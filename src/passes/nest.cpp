#include "passes/nest.hpp"

#include <algorithm>

namespace gale::passes {

bool has_constant_extents(const Nest& nest) {
  return std::ranges::all_of(nest.axes, [](const Axis& axis) { return axis.extent.is(Op::constant); });
}

std::optional<Guarded> as_guarded_loops(const Block& block) {
  const If* guard = block.size() == 1 ? block[0].as<If>() : nullptr;
  if (guard == nullptr || guard->then.empty() == guard->otherwise.empty() || !has<For>(block)) return std::nullopt;
  return guard->then.empty() ? Guarded{~guard->condition, guard->otherwise} : Guarded{guard->condition, guard->then};
}

Nest as_nest(const Stmt& stmt) {
  Nest nest;
  nest.where = stmt.where;
  ExprSet indices;
  Statements body = only(stmt);
  while (body.size() == 1 && is_loop(body[0], Loop::parallel) && !uses_any(body[0].as<For>()->extent, indices)) {
    const For& loop = *body[0].as<For>();
    nest.axes.push_back({loop.index, loop.extent});
    indices.insert(loop.index);
    body = loop.body;
  }
  nest.body.assign(body.begin(), body.end());
  return nest;
}

Block in_loops(Loop kind, std::span<const Axis> axes, Block body, std::string_view where) {
  for (std::size_t i = axes.size(); i-- > 0;) {
    Block inner = std::exchange(body, {});
    body.push_back({For{kind, axes[i].index, axes[i].extent, std::move(inner)}, where});
  }
  return body;
}

void for_each_nest(Block& block, const std::function<void(Stmt&)>& visit) {
  for (Stmt& stmt : block) {
    if (is_loop(stmt, Loop::parallel))
      visit(stmt);
    else
      for (Block* inner : blocks_of(stmt)) for_each_nest(*inner, visit);
  }
}

}  // namespace gale::passes
