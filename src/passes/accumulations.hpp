#pragma once

#include "passes/nest.hpp"

#include <span>

namespace gale::passes {

/// Decides how each accumulation into shared memory is made safe: as it stands where iterations have distinct
/// targets, by making the axes that share a target sequential, as a Reduction, in a Privatised copy, or atomically.
/// Where Math::strict or an index's ties forbid all those, the nest loses its axes. Accumulations that remain in the
/// body are into variables.
void settle_accumulations(Nest& nest, Context& context);

/// In a kernel with explicit groups there is only the choice between as it stands and atomically.
void resolve_accumulations(Block& body, std::span<const Axis> within_group, std::span<const Axis> all,
                           Context& context);

/// Whether the result may differ when the order of the updates does.
bool depends_on_order(const Accumulate& update);

/// Whether all the uses are plain accumulations of one kind, which may be made in any order.
bool is_free_sum(std::span<const Use> uses, bool may_round_differently);

/// The variable's own type, for a float that sums doubles.
Expr operand_of(const Accumulate& update);

/// The key of a keyed accumulator that nothing has reached.
inline Expr no_key(Pool& pool) { return pool.index(full_range(i64).high); }

/// Whether a total shows that anything was accumulated into it.
Expr differs_from_identity(Op op, Expr total);

/// Writes accumulations as loads, arithmetic and stores: all, or only those into shared memory.
enum class Targets : bool { shared, all };
void lower_accumulations(Block& block, Pool& pool, Targets targets);

}  // namespace gale::passes
