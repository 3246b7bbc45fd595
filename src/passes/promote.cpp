#include "passes/promote.hpp"

#include "passes/accumulations.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

bool is_float_extremum(const Accumulate& update) {
  return update.type.is_float() && (update.op == Op::min || update.op == Op::max);
}

bool is_unconditional(const Block& body, const Accumulate& model) {
  return std::ranges::any_of(body, [&](const Stmt& stmt) {
    const auto* update = stmt.as<Accumulate>();
    return update != nullptr && update->to.is_unmasked() && same_place(update->to, update->type, model.to, model.type);
  });
}

std::optional<Accumulate> find_promotable(const Stmt& loop, const Context& context) {
  const ExprSet changing = defined_values(only(loop));
  const BufferSet own = declared_buffers(only(loop));
  const std::vector<Use> uses = uses_in(only(loop));
  for (const Use& use : uses) {
    const auto* model = use.stmt->as<Accumulate>();
    if (model == nullptr || !model->followers.empty() || own.contains(use.buffer()) ||
        uses_any(model->to.index, changing))
      continue;
    if (use.buffer()->is_variable() && (context.target.is_cpu() || !is_float_extremum(*model))) continue;
    if (context.options.math == Math::strict && depends_on_order(*model)) continue;
    const auto is_harmless = [&](const Use& other) {
      const auto* rival = other.stmt->as<Accumulate>();
      return !may_overlap(model->to, model->type, *other.access, other.type) ||
             (rival != nullptr && rival->op == model->op && rival->followers.empty() &&
              same_place(rival->to, rival->type, model->to, model->type));
    };
    if (std::ranges::all_of(uses, is_harmless)) return *model;
  }
  return std::nullopt;
}

}  // namespace

void promote_accumulators(Block& body, Context& context) {
  Pool& pool = context.pool;
  Block result;
  for (Stmt& stmt : body) {
    Emitter out(pool, result, stmt.where);
    std::vector<std::pair<Accumulate, const Buffer*>> promoted;
    while (std::optional<Accumulate> model =
               stmt.is<For, While>() && !has<Barrier>(only(stmt)) ? find_promotable(stmt, context) : std::nullopt) {
      const Buffer* total = out.variable(identity(model->op, model->type, pool));
      // The element need not exist if the loop never touches it.
      const For* counted = stmt.as<For>();
      model->to.mask = model->to.buffer->is_variable()                                 ? pool.truth(true)
                       : counted != nullptr && is_unconditional(counted->body, *model) ? less(0, counted->extent)
                                                                                       : Expr();
      const Op op = context.target.is_cpu() || !is_float_extremum(*model) ? model->op
                    : model->op == Op::min                                ? Op::fmin
                                                                          : Op::fmax;
      walk_mutable(*blocks_of(stmt)[0], [&](Stmt& inner) {
        Accumulate* update = inner.as<Accumulate>();
        if (update != nullptr && same_place(update->to, update->type, model->to, model->type))
          *update = {op, update->type, masked(whole(total, pool), update->to.mask), update->value};
      });
      promoted.emplace_back(*model, total);
    }
    for (Block* inner : blocks_of(stmt)) promote_accumulators(*inner, context);
    result.push_back(std::move(stmt));
    for (auto& [update, total] : promoted) {
      update.value = out.load(total);
      if (!update.to.mask) update.to.mask = differs_from_identity(update.op, update.value);
      out.add(update);
    }
  }
  body = std::move(result);
}

}  // namespace gale::passes
