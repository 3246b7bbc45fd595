#pragma once

#include "passes/nest.hpp"

#include <optional>
#include <vector>

namespace gale::passes {

/// What the heuristic looks at. Sizes that are symbols are taken to be large.
struct Survey {
  /// Two axes whose iterations share the loads of an inner loop, as the rows and columns of a product do.
  struct Reuse {
    int x, y;
    std::int64_t x_bytes, y_bytes;  ///< Loaded for one position on the axis, in one step of the loop.
    std::int64_t steps, step_size;
  };

  /// Inner loops that a team could divide.
  struct Team {
    std::int64_t steps;  ///< 0 where that depends on the data.
    bool suits_memory;   ///< Neighbouring elements lie along the loops, and not along any axis.
    bool is_aligned;
    bool streams_along_axis;      ///< Some load in the loops is contiguous along x instead.
    bool shares_loads;            ///< Different iterations load the same elements.
    std::int64_t mean_steps = 0;  ///< Where `steps` is 0: a guess, from the size of an array that the loops go through.
    bool has_passes = false;      ///< A later loop reads an array that an earlier one used.
  };

  std::vector<std::int64_t> extents;
  std::int64_t iterations = 1;
  int x = 0;                     ///< The axis along which neighbouring elements lie.
  int y = -1;                    ///< The next, if there is one.
  std::int64_t size = 0;         ///< Of the code; at least 1, like `work`.
  std::int64_t work = 0;         ///< Operations in one iteration.
  std::int64_t state_bytes = 0;  ///< In variables that loops carry.
  std::int64_t fresh_bytes = 0;  ///< Stored by all iterations to arrays that none reads, if that is known.
  std::int64_t far_cost = 0;     ///< Cycles that one iteration's lane would spend on gathers and long strides.
  bool has_records = false;      ///< Some stride along x is short enough for them.
  int element_bytes = 1;         ///< The widest that it loads or stores.
  bool has_loops = false, calls_functions = false;
  bool has_uneven_loops = false;   ///< Neighbours along x may go round a different number of times.
  bool loops_share_loads = false;  ///< An inner loop loads something that is the same all along x.
  bool is_aligned = false;         ///< Wide accesses along x would be.
  bool has_neighbours = false;     ///< Iterations next to each other along y load the same elements.
  bool is_contiguous = false;      ///< Every access is, or is the same, along x.
  std::int64_t sum_steps = 0;      ///< Of an inner loop that split_sums could cut.
  std::optional<Reuse> reuse;
  std::optional<int> transposed;  ///< An axis along which a load runs, while the stores run along x.
  std::optional<Team> team;
};

Survey survey(const Nest& nest, Context& context);

}  // namespace gale::passes
