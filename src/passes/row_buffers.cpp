#include "passes/row_buffers.hpp"

#include "passes/canonicalise.hpp"
#include "passes/distribute.hpp"
#include "passes/form_nests.hpp"
#include "passes/temporaries.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

constexpr std::int64_t largest_scratch = 256 << 20;

/// The type of the elements, if all have one size and only the counters of loops choose among them.
std::optional<Type> plain_elements(std::span<const Use> uses, const Block& body) {
  ExprSet loaded = defined_values(body);
  for (const Axis& loop : counted_loops(body)) loaded.erase(loop.index);
  const auto is_plain = [&](const Use& use) {
    return use.type.bytes() == uses[0].type.bytes() && !uses_any(use.access->index, loaded);
  };
  if (uses.empty() || !std::ranges::all_of(uses, is_plain)) return std::nullopt;
  const auto read = std::ranges::find_if(uses, &Use::reads);
  return read != uses.end() ? read->type : uses[0].type;
}

/// Replaces the nest's own arrays by rows.
void expand_arrays(Block& body, Rows& rows) {
  for (const Buffer* own : declared_buffers(body)) {
    const auto declaration = std::ranges::find_if(
        body, [&](const Stmt& stmt) { return stmt.is<Declare>() && stmt.as<Declare>()->buffer == own; });
    if (own->space != Space::local || declaration == body.end()) continue;
    const std::optional<Type> type = plain_elements(uses_by_buffer(body)[own], body);
    if (!type) continue;
    const Access row = rows.add(divide_up(own->constant_bytes(), type->bytes()), *type);
    body.erase(declaration);
    walk_mutable(body, [&](Stmt& stmt) {
      // An initialiser fills the array with integers.
      if (Store* store = stmt.as<Store>(); store != nullptr && store->to.buffer == own)
        store->value = convert(Op::bitcast, store->value, *type);
      for_each_access(stmt, [&](Access& access, Type) {
        if (access.buffer == own) access = {row.buffer, row.index + resize(access.index, i64), access.mask};
      });
    });
  }
}

/// Forms the nests, and returns those of the rows that they still use.
BufferSet reform(Block& nests, const Rows& rows, Context& context) {
  tidy(nests, context.pool);
  form_nests(nests, context.pool, context.facts);
  remove_temporaries(nests, rows.buffers(), context.pool, context.facts);
  BufferSet left;
  for (const Use& use : uses_in(nests))
    if (rows.buffers().contains(use.buffer())) left.insert(use.buffer());
  return left;
}

bool has_few_iterations(const Nest& nest) {
  std::int64_t room = largest_scratch;
  for (const Axis& axis : nest.axes) room /= std::max<std::int64_t>(axis.extent.range().high, 1);
  return room > 0 && has_constant_extents(nest);
}

std::optional<Block> opened(Nest nest, Context& context) {
  if (has<Atomic, Report>(nest.body) || !has<For>(nest.body)) return std::nullopt;
  Rows rows(nest.axes, context.pool);
  expand_arrays(nest.body, rows);
  if (Block whole = in_loops(Loop::parallel, nest.axes, nest.body, nest.where);
      !rows.buffers().empty() && reform(whole, rows, context).empty()) {
    context.note(nest.where, "the loops over each iteration's own array are joined, which removes the array");
    return whole;
  }

  if (!has_few_iterations(nest) || context.options.standalone != Options::Standalone::no) return std::nullopt;
  separate_products(nest, rows, context.pool);
  if (rows.buffers().empty()) return std::nullopt;
  Block pieces = cut_around_products(nest, rows, context.pool);
  const BufferSet left = reform(pieces, rows, context);
  std::int64_t bytes = 0;
  for (const Buffer* buffer : left) bytes += std::min(buffer->constant_bytes(), largest_scratch + 1);
  const auto is_new_product = [&](const Stmt& stmt) {
    const Nest piece = as_nest(stmt);
    return piece.axes.size() > nest.axes.size() && has<For>(piece.body);
  };
  if (bytes > largest_scratch || std::ranges::none_of(pieces, is_new_product)) return std::nullopt;
  context.note(nest.where, fmt::format("is cut around its products, with rows in {} bytes of scratch memory", bytes));
  context.scratch.insert(context.scratch.end(), left.begin(), left.end());
  return pieces;
}

}  // namespace

void open_row_buffers(Block& block, Context& context) {
  Block result;
  for (Stmt& stmt : block) {
    std::optional<Block> nests;
    if (is_loop(stmt, Loop::parallel))
      nests = opened(as_nest(stmt), context);
    else
      for (Block* inner : blocks_of(stmt)) open_row_buffers(*inner, context);
    if (nests)
      append(result, *std::move(nests));
    else
      result.push_back(std::move(stmt));
  }
  block = std::move(result);
}

}  // namespace gale::passes
