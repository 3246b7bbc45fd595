#pragma once

#include "passes/bounds.hpp"
#include "passes/passes.hpp"
#include "passes/target.hpp"

#include <optional>
#include <vector>

namespace gale::passes {

/// What the passes of one compilation share.
struct Context {
  Pool& pool;
  Facts& facts;
  const Target& target;
  const Options& options;
  bool prints_ir = false;
  /// Global buffers that the program needs besides its arguments. Only with checks do their sizes vary.
  std::vector<const Buffer*> scratch{};
  /// Arguments that start as zeros, and that nothing reads afterwards.
  BufferSet temporaries{};
  ArrayTable arrays{};

  /// What was done and what prevented more, for ExecutionPlan::explain().
  std::vector<std::string> notes{};
  /// The reasons in the notes that say why loops were not fused.
  std::vector<std::string> obstacles{};

  void note(std::string_view where, std::string_view text) {
    notes.push_back(fmt::format("{}{}{}", where, where.empty() ? "" : ": ", text));
  }
  const Buffer* add_scratch(std::int64_t bytes) { return scratch.emplace_back(pool.array(Space::global, bytes)); }
};

/// An accumulation of all iterations into one place. Each thread accumulates into variables of its own.
struct Reduction {
  Accumulate target;                     ///< Its values are unused.
  std::vector<const Buffer*> variables;  ///< The value; then, if there are followers, a key and one for each.
};

/// Scattered accumulations into a small array, which each group makes in a copy of its own.
struct Privatised {
  const Buffer* original;
  const Buffer* copy;
  Op op;
  Type type;
};

/// The work of one launch: a perfect nest of parallel loops, outermost first. With no axes, it runs once.
struct Nest {
  Block prelude;  ///< Loads of values that earlier launches left on the device.
  std::vector<Axis> axes;
  Block body;
  std::string_view where{};
  std::vector<Reduction> reductions{};
  std::vector<Privatised> privatised{};
};

bool has_constant_extents(const Nest& nest);

struct Guarded {
  Expr condition;
  Block body;
};

/// The parts of a block that is a single `if` with one arm, which has a loop in it.
std::optional<Guarded> as_guarded_loops(const Block& block);

/// A parallel loop, with those that are directly inside it and have bounds of their own.
Nest as_nest(const Stmt& stmt);
/// The first of the axes is the outermost.
Block in_loops(Loop kind, std::span<const Axis> axes, Block body, std::string_view where = {});
/// Visits the parallel loops that are inside no other.
void for_each_nest(Block& block, const std::function<void(Stmt&)>& visit);

/// A scheduled launch: `groups` groups of `threads` threads of `lanes` lanes run the body.
struct Kernel {
  Expr group, groups;
  Expr thread;
  int threads = 1;
  Expr lane;
  int lanes = 1;
  Block body;
  /// What the actions stream, prefetch and occupy ask of the back end.
  bool streams = false;
  int prefetch_bytes = 0, occupancy = 0;

  /// A kernel with new indices; one that can only be 0 is that constant.
  static Kernel with_shape(Expr groups, int threads, int lanes, const Target& target) {
    Pool& pool = groups.pool();
    const auto index = [&](Expr extent) { return extent.range().high <= 1 ? pool.index(0) : pool.counter(extent); };
    return {index(minimum(groups, pool.index(target.max_groups))),
            groups,
            index(pool.index(threads)),
            threads,
            index(pool.index(lanes)),
            lanes,
            {}};
  }

  /// Threads and lanes counted together.
  Expr member() const { return thread * lanes + lane; }
  int members() const { return threads * lanes; }
  ExprSet member_indices() const {
    ExprSet indices;
    for (const Expr index : {thread, lane})
      if (index.is(Op::variable)) indices.insert(index);
    return indices;
  }
};

}  // namespace gale::passes
