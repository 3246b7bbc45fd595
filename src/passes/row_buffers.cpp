#include "passes/row_buffers.hpp"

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

/// Replaces the nest's own arrays by global ones with a row for each iteration, and returns those.
BufferSet expand(Nest& nest, Pool& pool) {
  Expr row = pool.index(0), rows = pool.index(1);
  for (const Axis& axis : nest.axes) {
    row = row * axis.extent + axis.index;
    rows = rows * maximum(axis.extent, pool.index(0));
  }
  BufferSet expanded;
  for (const Buffer* own : declared_buffers(nest.body)) {
    const auto declaration = std::ranges::find_if(
        nest.body, [&](const Stmt& stmt) { return stmt.is<Declare>() && stmt.as<Declare>()->buffer == own; });
    if (own->space != Space::local || declaration == nest.body.end()) continue;
    const std::optional<Type> type = plain_elements(uses_by_buffer(nest.body)[own], nest.body);
    if (!type) continue;
    const std::int64_t length = divide_up(own->constant_bytes(), type->bytes());
    const Buffer* all = *expanded.insert(pool.array(Space::global, rows * (length * type->bytes()))).first;
    nest.body.erase(declaration);
    walk_mutable(nest.body, [&](Stmt& stmt) {
      // An initialiser fills the array with integers.
      if (Store* store = stmt.as<Store>(); store != nullptr && store->to.buffer == own)
        store->value = convert(Op::bitcast, store->value, *type);
      for_each_access(stmt, [&](Access& access, Type) {
        if (access.buffer == own) access = {all, row * length + resize(access.index, i64), access.mask};
      });
    });
  }
  return expanded;
}

bool depends_on(Statements later, Statements earlier) {
  const ExprSet defined = defined_values(earlier);
  const BufferSet declared = declared_buffers(earlier);
  return std::ranges::any_of(free_values(later), [&](Expr value) { return defined.contains(value); }) ||
         std::ranges::any_of(uses_in(later), [&](const Use& use) { return declared.contains(use.buffer()); });
}

/// Cutting between the two would change the order in which the iterations add to one total.
bool share_a_total(Statements later, Statements earlier, const BufferSet& rows) {
  BufferSet totals;
  for (const Use& use : uses_in(earlier))
    if (use.stmt->is<Accumulate>() && !rows.contains(use.buffer())) totals.insert(use.buffer());
  return std::ranges::any_of(
      uses_in(later), [&](const Use& use) { return use.stmt->is<Accumulate>() && totals.contains(use.buffer()); });
}

/// A nest for each stretch of the body that passes nothing but arrays to the next. Each repeats the leading loads.
Block cut_between_loops(const Nest& nest, const BufferSet& rows, Pool& pool) {
  const BufferSet written = written_buffers(nest.body);
  auto first = std::ranges::find_if_not(
      nest.body, [&](const Stmt& stmt) { return stmt.is<Load>() && !written.contains(stmt.as<Load>()->from.buffer); });
  const Block loads(nest.body.begin(), first);
  Block nests;
  for (auto last = first; last != nest.body.end();) {
    const bool ends_loop = (last++)->is<For>();
    const Statements piece(first, last), rest(last, nest.body.end());
    if (!rest.empty() && (!ends_loop || depends_on(rest, piece) || share_a_total(rest, piece, rows))) continue;
    Block body = loads;
    body.insert(body.end(), std::exchange(first, last), last);
    Cloner(pool).copy(in_loops(Loop::parallel, nest.axes, std::move(body), nest.where), nests);
  }
  return nests;
}

/// Forms the nests, and returns those of the `rows` that they still use.
BufferSet reform(Block& nests, const BufferSet& rows, Context& context) {
  form_nests(nests, context.pool, context.facts);
  remove_temporaries(nests, rows, context.pool, context.facts);
  BufferSet left;
  for (const Use& use : uses_in(nests))
    if (rows.contains(use.buffer())) left.insert(use.buffer());
  return left;
}

bool fits_in_scratch(const Nest& nest, const BufferSet& rows) {
  std::int64_t room = largest_scratch;
  // First, so that the sizes of the rows cannot have wrapped.
  for (const Axis& axis : nest.axes) room /= std::max<std::int64_t>(axis.extent.range().high, 1);
  if (room == 0 || !has_constant_extents(nest)) return false;
  std::int64_t bytes = 0;
  for (const Buffer* buffer : rows) bytes += buffer->constant_bytes();
  return bytes <= largest_scratch;
}

std::optional<Block> opened(Nest nest, Context& context) {
  if (has<Atomic, Report>(nest.body)) return std::nullopt;
  const BufferSet rows = expand(nest, context.pool);
  if (rows.empty()) return std::nullopt;
  if (Block whole = in_loops(Loop::parallel, nest.axes, nest.body, nest.where); reform(whole, rows, context).empty()) {
    context.note(nest.where, "the loops over each iteration's own array are joined, which removes the array");
    return whole;
  }

  if (!fits_in_scratch(nest, rows) || context.options.standalone != Options::Standalone::no) return std::nullopt;
  Block pieces = cut_between_loops(nest, rows, context.pool);
  const BufferSet left = reform(pieces, rows, context);
  const auto is_new_product = [&](const Stmt& stmt) {
    const Nest piece = as_nest(stmt);
    return piece.axes.size() > nest.axes.size() && has<For>(piece.body);
  };
  if (std::ranges::none_of(pieces, is_new_product)) return std::nullopt;
  context.note(nest.where, "each iteration's own array moves to scratch memory, so that the loops over it are nests");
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
