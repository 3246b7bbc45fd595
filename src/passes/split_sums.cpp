#include "passes/split_sums.hpp"

#include "passes/accumulations.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

constexpr std::int64_t most_iterations = 1 << 20;

bool is_or_has_loop(const Stmt& stmt) { return has<For, While>(only(stmt)); }

/// The number of iterations, if that is a constant and not too many.
std::optional<std::int64_t> few_iterations(const Nest& nest) {
  std::int64_t count = 1;
  for (const Axis& axis : nest.axes) {
    const std::int64_t extent = axis.extent.constant().value_or(0);
    if (extent < 1 || extent > most_iterations / count) return std::nullopt;
    count *= extent;
  }
  return count;
}

class SumSplitter {
 public:
  SumSplitter(Nest nest, int pieces, Context& context)
      : nest_(std::move(nest)),
        pool_(context.pool),
        at_(std::ranges::find_if(nest_.body, is_or_has_loop)),
        loop_(*at_->as<For>()),
        pieces_(pieces),
        count_(*few_iterations(nest_)),
        steps_(maximum(loop_.extent, pool_.index(0))),
        position_(pool_.index(0)) {
    for (const Axis& axis : nest_.axes) position_ = position_ * axis.extent + axis.index;
    const BufferSet own = declared_buffers(loop_.body);
    for (const auto& [buffer, uses] : uses_by_buffer(loop_.body))
      if (uses[0].writes && !own.contains(buffer))
        sums_.push_back({buffer, uses[0].stmt->as<Accumulate>()->op,
                         context.add_scratch((pieces + 1) * count_ * buffer->type.bytes())});
  }

  std::vector<Nest> run() {
    const Axis piece{pool_.counter(pool_.index(pieces_)), pool_.index(pieces_)};
    std::vector<Nest> nests{saving_totals(
        piece.index, [&](Emitter& out) { add_steps(steps_ / pieces_ * piece.index, steps_ / pieces_, out); })};
    nests[0].axes.insert(nests[0].axes.begin(), piece);

    // A later loop may be split too, and each of its pieces would add up this one's again.
    const bool has_more_loops = std::any_of(at_ + 1, nest_.body.cend(), is_or_has_loop);
    if (has_more_loops) nests.push_back(saving_totals(piece.extent, [&](Emitter& out) { add_all(out); }));
    Block body(nest_.body.cbegin(), at_);
    Emitter out(pool_, body, at_->where);
    if (has_more_loops)
      add_totals(piece.extent, out);
    else
      add_all(out);
    body.insert(body.end(), at_ + 1, nest_.body.cend());
    nests.push_back(nest_);
    nests.back().body = std::move(body);
    return nests;
  }

 private:
  struct Sum {
    const Buffer* variable;
    Op op;
    const Buffer* totals;  ///< A row for each piece, and one for all of them together.
  };

  Access place(const Sum& sum, Expr row) const { return element(sum.totals, row * count_ + position_); }

  /// A nest that starts as the original does, accumulates from nothing by `add`, and stores the results in a row.
  Nest saving_totals(Expr row, const Emitter::Body& add) const {
    Block body(nest_.body.cbegin(), at_);
    Emitter out(pool_, body, at_->where);
    for (const Sum& sum : sums_) out.store(sum.variable, identity(sum.op, sum.variable->type, pool_));
    add(out);
    for (const Sum& sum : sums_) out.store(place(sum, row), out.load(sum.variable));
    return {nest_.prelude, nest_.axes, Cloner(pool_)(body), nest_.where};
  }

  void add_steps(Expr first, Expr count, Emitter& out) const {
    out.loop(Loop::serial, count, [&](Emitter& inside, Expr step) {
      append(inside.block(), Cloner(pool_).replace(loop_.index, first + step)(loop_.body));
    });
  }

  void add_totals(Expr row, Emitter& out) const {
    for (const Sum& sum : sums_) out.accumulate(sum.op, sum.variable, out.load(place(sum, row), sum.variable->type));
  }

  void add_all(Emitter& out) const {
    out.loop(Loop::serial, pieces_, [&](Emitter& inside, Expr row) { add_totals(row, inside); });
    add_steps(steps_ / pieces_ * pieces_, steps_ % pieces_, out);
  }

  const Nest nest_;
  Pool& pool_;
  Block::const_iterator at_;
  const For& loop_;
  std::int64_t pieces_, count_;
  Expr steps_, position_;
  std::vector<Sum> sums_;
};

}  // namespace

std::optional<std::int64_t> splittable_steps(const Nest& nest, Context& context) {
  const auto at = std::ranges::find_if(nest.body, is_or_has_loop);
  if (at == nest.body.end() || !at->is<For>() || !few_iterations(nest)) return std::nullopt;
  const For& loop = *at->as<For>();
  // Every piece repeats what comes before the loop.
  const Statements start(nest.body.begin(), at + 1);
  if (!std::ranges::includes(declared_buffers(start), written_buffers(start), OlderBufferFirst()) ||
      uses_any(loop.extent, changing_values(nest.body, nest.axes)))
    return std::nullopt;
  const BufferSet own = declared_buffers(loop.body);
  const UsesByBuffer uses = uses_by_buffer(loop.body);
  for (const Buffer* buffer : written_buffers(loop.body))
    if (!own.contains(buffer) && !(buffer->is_variable() && buffer->type != boolean && !buffer->type.is_vector() &&
                                   is_free_sum(uses.at(buffer), context.options.math != Math::strict)))
      return std::nullopt;
  return context.facts.peek(loop.extent);
}

std::vector<Nest> split_sums(Nest nest, int pieces, Context& context) {
  return SumSplitter(std::move(nest), pieces, context).run();
}

}  // namespace gale::passes
