#pragma once

#include "passes/nest.hpp"

#include <string>
#include <vector>

namespace gale::passes {

struct Action {
  enum class Kind : std::uint8_t {
    // Each of these splits `amount` off the inside of what is left of an axis. What remains numbers the groups.
    lanes,
    unroll,
    threads,
    serial,
    // These take no axis.
    spread,        ///< `amount` threads or lanes share each iteration, and divide its inner loops among them.
    spread_width,  ///< Each of them takes `amount` consecutive inner iterations at a time.
    spread_depth,  ///< And that `amount` times over, with masks in place of a loop for the rest.
    keep,          ///< Spread loops of up to `amount` steps each are unrolled, so that later ones reuse their values.
    stream,        ///< Arrays that are only written bypass a CPU's caches.
    prefetch,      ///< A CPU's vector loads also ask for what lies `amount` bytes further on.
    stage,         ///< Copies what a tile reuses to group memory, `amount` iterations of an inner loop at a time.
    occupy,        ///< A GPU's compiler leaves registers for `amount` groups on each multiprocessor.
    limit_groups,  ///< At most `amount` groups, each taking several tiles.
    split,         ///< Alone: cuts an inner sum into `amount` pieces, and so the nest into others. See split_sums.
  };

  Kind kind;
  int amount;
  int axis = -1;

  bool operator==(const Action&) const = default;
};

/// Plain data, which any nest with enough axes accepts.
using Schedule = std::vector<Action>;

std::string describe(const Schedule& schedule);

bool has_action(const Schedule& schedule, Action::Kind kind);

/// The product of the amounts of one kind of action; 1 if there is none.
int amount_of(const Schedule& schedule, Action::Kind kind);

/// The launches that do the work of a nest with resolved accumulations: its own, then one that finishes its reductions.
std::vector<Kernel> apply_schedule(Nest nest, const Schedule& schedule, Context& context);

}  // namespace gale::passes
