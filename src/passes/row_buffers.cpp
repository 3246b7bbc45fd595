#include "passes/row_buffers.hpp"

#include "passes/canonicalise.hpp"
#include "passes/distribute.hpp"
#include "passes/form_nests.hpp"
#include "passes/temporaries.hpp"

#include <algorithm>
#include <bit>

namespace gale::passes {
namespace {

constexpr std::int64_t largest_scratch = 64 << 20;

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

/// Whether it has so few iterations that the sizes of its rows cannot wrap.
bool is_countable(const Nest& nest) {
  std::int64_t room = std::int64_t{1} << 28;
  for (const Axis& axis : nest.axes) room /= std::max<std::int64_t>(axis.extent.range().high, 1);
  return room > 0 && has_constant_extents(nest);
}

/// Slabs along the first axis: as many of `thickness` as there are, one after another, and then what is left.
Block in_slabs(const Nest& nest, std::int64_t thickness, Pool& pool) {
  const std::int64_t extent = nest.axes[0].extent->immediate;
  const auto add_slab = [&](Expr first, std::int64_t count, Emitter& out) {
    std::vector<Axis> axes = nest.axes;
    axes[0] = {pool.counter(pool.index(count)), pool.index(count)};
    const Block body = Cloner(pool).replace(nest.axes[0].index, first + axes[0].index)(nest.body);
    Cloner(pool).copy(in_loops(Loop::parallel, axes, body, nest.where), out.block());
  };
  Block slabs;
  Emitter out(pool, slabs, nest.where);
  out.loop(Loop::serial, extent / thickness,
           [&](Emitter& inside, Expr slab) { add_slab(slab * thickness, thickness, inside); });
  if (extent % thickness > 0) add_slab(pool.index(extent / thickness * thickness), extent % thickness, out);
  tidy(slabs, pool);
  return slabs;
}

std::optional<Block> opened(const Nest& original, Context& context) {
  if (has<Atomic, Report>(original.body) || !has<For>(original.body)) return std::nullopt;
  Nest nest = original;
  Rows rows(nest.axes, context.pool);
  expand_arrays(nest.body, rows);
  if (Block whole = in_loops(Loop::parallel, nest.axes, nest.body, nest.where);
      !rows.buffers().empty() && reform(whole, rows, context).empty()) {
    context.note(nest.where, "the loops over each iteration's own array are joined, which removes the array");
    return whole;
  }

  if (!is_countable(nest) || context.options.standalone != Options::Standalone::no) return std::nullopt;
  separate_products(nest, rows, context.pool);
  if (rows.buffers().empty()) return std::nullopt;
  Block pieces = cut_around_products(nest, rows, context.pool);
  const BufferSet left = reform(pieces, rows, context);
  const auto is_new_product = [&](const Stmt& stmt) {
    const Nest piece = as_nest(stmt);
    return piece.axes.size() > nest.axes.size() && has<For>(piece.body);
  };
  if (std::ranges::none_of(pieces, is_new_product)) return std::nullopt;

  const std::int64_t extent = std::max<std::int64_t>(nest.axes[0].extent->immediate, 1);
  std::int64_t bytes = 0;
  for (const Buffer* buffer : left) bytes += std::min(buffer->constant_bytes(), extent * largest_scratch);
  if (bytes > largest_scratch) {
    const auto thickness = static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>(largest_scratch / divide_up(bytes, extent))));
    if (thickness < (nest.axes.size() == 1 ? 128 : 1)) return std::nullopt;  // Too thin for tiles.
    Block slabs = in_slabs(original, thickness, context.pool);
    open_row_buffers(slabs, context);
    return slabs;
  }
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
