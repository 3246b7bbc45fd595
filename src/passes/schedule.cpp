#include "passes/schedule.hpp"

#include "passes/heuristic.hpp"
#include "passes/interior.hpp"
#include "passes/jam.hpp"
#include "passes/predicate.hpp"
#include "passes/reductions.hpp"
#include "passes/split_sums.hpp"
#include "passes/spread.hpp"
#include "passes/stage.hpp"
#include "passes/tile.hpp"
#include "passes/triangles.hpp"

#include <algorithm>
#include <array>

namespace gale::passes {
namespace {

using Kind = Action::Kind;

/// Takes the next digit, fastest first, off a number in a mixed radix.
Expr take_digit(Expr& number, Expr radix, bool is_last) {
  const Expr digit = is_last ? number : number % radix;
  number = number / radix;
  return digit;
}

class Scheduler {
 public:
  Scheduler(Nest nest, const Schedule& schedule, Context& context)
      : nest_(std::move(nest)),
        schedule_(schedule),
        context_(context),
        pool_(context.pool),
        team_(amount_of(schedule, Kind::spread)) {}

  std::vector<Kernel> run() {
    const bool team_is_lanes = context_.target.is_cpu();
    const Expr tiles = count_tiles();
    const bool is_limited = has_action(schedule_, Kind::limit_groups);
    const Expr limit = pool_.index(amount_of(schedule_, Kind::limit_groups));
    const bool is_single = is_limited && limit.is_constant(1);
    const Expr each = is_single    ? tiles
                      : is_limited ? maximum((tiles + limit - 1) / limit, pool_.index(1))
                                   : pool_.index(1);
    const Expr groups = is_single ? limit : is_limited ? minimum((tiles + each - 1) / each, limit) : tiles;
    kernel_ = Kernel::with_shape(groups, amount_of(schedule_, Kind::threads) * (team_is_lanes ? 1 : team_),
                                 amount_of(schedule_, Kind::lanes) * (team_is_lanes ? team_ : 1), context_.target);
    if (team_ > 1)
      spread_loops(nest_, team_is_lanes ? kernel_.lane : kernel_.thread % team_,
                   {team_, amount_of(schedule_, Kind::spread_width), amount_or_none(Kind::spread_depth),
                    amount_of(schedule_, Kind::keep)},
                   context_);
    kernel_.streams = has_action(schedule_, Kind::stream);
    kernel_.prefetch_bytes = amount_or_none(Kind::prefetch);
    kernel_.occupancy = amount_or_none(Kind::occupy);

    Emitter out(pool_, kernel_.body);
    append(kernel_.body, std::move(nest_.prelude));
    const Block prelude = kernel_.body;
    start_reductions(nest_, kernel_, out);
    const bool is_even = is_single || each.is_constant(1) || (tiles % each).is_constant(0);
    out.loop(
        Loop::serial, is_even ? each : minimum(each, tiles - kernel_.group * each),
        [&](Emitter& inside, Expr step) { emit_tile(lay_out(within(kernel_.group * each + step, tiles)), inside); });
    std::optional<Nest> finish = finish_reductions(nest_, kernel_, context_, out);

    std::vector<Kernel> kernels{std::move(kernel_)};
    if (finish) {
      finish->prelude = prelude;
      const Action width = team_is_lanes ? Action{Kind::lanes, context_.target.lanes, 0}
                                         : Action{Kind::threads, std::min(256, context_.target.max_threads), 0};
      kernels.push_back(std::move(apply_schedule(std::move(*finish), {width, {Kind::limit_groups, 1}}, context_)[0]));
    }
    return kernels;
  }

 private:
  int amount_or_none(Kind kind) const { return has_action(schedule_, kind) ? amount_of(schedule_, kind) : 0; }

  /// The same number, with its range stated.
  static Expr within(Expr tile, Expr tiles) {
    return tile.range().high < tiles.range().high ? tile : minimum(tile, maximum(tiles - 1, like(tile, 0)));
  }

  std::int64_t tile_size(std::size_t axis) const {
    std::int64_t size = 1;
    for (const Action& action : schedule_)
      if (action.axis == static_cast<int>(axis)) size *= action.amount;
    return size;
  }

  Expr tiles_along(std::size_t axis) const {
    return divide_up(maximum(nest_.axes[axis].extent, pool_.index(0)), tile_size(axis));
  }

  Expr count_tiles() const {
    Expr tiles = pool_.index(1);
    for (std::size_t axis = 0; axis < nest_.axes.size(); ++axis) tiles = tiles * tiles_along(axis);
    // No more can run in a lifetime; the bound keeps the arithmetic on tile numbers free of signs and wrapping.
    return minimum(maximum(tiles, pool_.index(0)), pool_.index(std::int64_t{1} << 52));
  }

  std::vector<TileAxis> lay_out(Expr tile) {
    const Expr zero = pool_.index(0);
    std::vector<TileAxis> axes;
    std::vector<std::size_t> fastest_first;
    for (std::size_t i = 0; i < nest_.axes.size(); ++i) {
      axes.push_back({nest_.axes[i], zero, 1, zero, zero, zero, 1});
      fastest_first.insert(fastest_first.begin(), i);
    }
    const auto leading = std::ranges::find_if(
        schedule_, [](const Action& action) { return action.kind == Kind::lanes || action.kind == Kind::threads; });
    if (leading != schedule_.end())
      std::ranges::stable_partition(fastest_first, [&](std::size_t i) { return static_cast<int>(i) == leading->axis; });
    for (const std::size_t i : fastest_first) {
      const Expr count = tiles_along(i);
      axes[i].origin =
          within(take_digit(tile, maximum(count, pool_.index(1)), i == fastest_first.back()), count) * tile_size(i);
    }

    Expr threads = context_.target.is_cpu() ? kernel_.thread : kernel_.thread / team_;
    for (const Action& action : schedule_) {
      if (action.axis < 0 || action.amount == 1) continue;
      TileAxis& axis = axes[static_cast<std::size_t>(action.axis)];
      const Expr amount = pool_.index(action.amount);
      const Expr digit = action.kind == Kind::lanes     ? kernel_.lane
                         : action.kind == Kind::threads ? take_digit(threads, amount, false)
                                                        : pool_.counter(amount);
      const bool is_side_by_side = action.kind == Kind::lanes || action.kind == Kind::unroll;
      if (action.kind == Kind::unroll) unrolled_.push_back({digit, amount});
      if (action.kind == Kind::serial) serial_.insert(serial_.begin(), {digit, amount});
      if (action.kind == Kind::lanes || (action.kind == Kind::unroll && axis.run > 1 && axis.run == axis.size))
        axis.run *= action.amount;
      axis.offset = axis.offset + digit * axis.size;
      axis.first = axis.first + (is_side_by_side ? zero : digit * axis.size);
      axis.last = axis.last + (is_side_by_side ? amount - 1 : digit) * axis.size;
      axis.size *= action.amount;
    }
    return axes;
  }

  Cloner at_positions(const std::vector<TileAxis>& axes) const {
    Cloner cloner(pool_);
    for (const TileAxis& axis : axes) cloner.replace(axis.axis.index, axis.position());
    return cloner;
  }

  void emit_tile(const std::vector<TileAxis>& axes, Emitter& out) {
    Block work;
    if (has_action(schedule_, Kind::stage))
      work =
          jam(at_positions(axes)(stage_tiles(nest_.body, axes, amount_of(schedule_, Kind::stage), kernel_, context_)),
              unrolled_, pool_);
    else
      work = with_border(axes);
    append(out.block(), in_loops(Loop::serial, serial_, std::move(work)));
  }

  /// Full-speed code for the tile's inside, and small guarded code for where it meets an edge.
  Block with_border(const std::vector<TileAxis>& axes) {
    Expr in_range = pool_.truth(true), all_in_range = in_range, any_in_range = in_range;
    for (const TileAxis& axis : axes) {
      if (!axis.overshoots()) continue;
      in_range = in_range & less(axis.position(), axis.axis.extent);
      all_in_range = all_in_range & less(axis.origin + axis.last, axis.axis.extent);
      any_in_range = any_in_range & less(axis.origin + axis.first, axis.axis.extent);
    }
    const bool has_lanes = amount_of(schedule_, Kind::lanes) > 1;
    Block each = at_positions(axes)(nest_.body), border;
    if (unrolled_.empty() && team_ > 1 && team_ < context_.target.shuffle_width) {
      // Teams shuffle faster when their whole warp comes along.
      predicate(each, in_range);
      return each;
    }
    Emitter(pool_, border).when(in_range, std::move(each));
    if (unrolled_.empty() && !has_lanes) return border;

    Block body = nest_.body;
    split_common_steps(body, axes, pool_);
    const Interior interior = find_interior(body, axes, kernel_.member_indices(), context_.facts, pool_);
    Block result;
    Emitter(pool_, result)
        .when(
            all_in_range & interior.condition,
            [&](Emitter& inside) { append(inside.block(), jam(at_positions(axes)(interior.body), unrolled_, pool_)); },
            [&](Emitter& outside) {
              outside.when(any_in_range,
                           Cloner(pool_)(in_loops(Loop::serial, std::vector(unrolled_.rbegin(), unrolled_.rend()),
                                                  std::move(border))));
            });
    return result;
  }

  Nest nest_;
  const Schedule& schedule_;
  Context& context_;
  Pool& pool_;
  int team_;
  Kernel kernel_;
  std::vector<Axis> unrolled_, serial_;
};

}  // namespace

std::string describe(const Schedule& schedule) {
  constexpr std::array names = {"lanes", "unroll", "threads",  "serial", "spread", "spread_width", "spread_depth",
                                "keep",  "stream", "prefetch", "stage",  "occupy", "limit_groups", "split"};
  std::string text;
  for (const auto& [kind, amount, axis] : schedule)
    text += fmt::format("{}{}({}{})", text.empty() ? "" : " ", names[static_cast<std::size_t>(kind)],
                        axis < 0 ? "" : fmt::format("axis {}, ", axis), amount);
  return text.empty() ? "once" : text;
}

bool has_action(const Schedule& schedule, Action::Kind kind) {
  return std::ranges::contains(schedule, kind, &Action::kind);
}

int amount_of(const Schedule& schedule, Action::Kind kind) {
  int product = 1;
  for (const Action& action : schedule) product *= action.kind == kind ? action.amount : 1;
  return product;
}

std::vector<Kernel> apply_schedule(Nest nest, const Schedule& schedule, Context& context) {
  const int pieces = amount_of(schedule, Kind::split);
  if (pieces == 1) return Scheduler(std::move(nest), schedule, context).run();
  std::vector<Kernel> kernels;
  for (Nest& part : split_sums(std::move(nest), pieces, context)) {
    const Schedule best = rank_schedules(part, context)[0];
    context.note(part.where,
                 fmt::format("{} scheduled as {}", kernels.empty() ? "the pieces of its sum are" : "adding them up is",
                             describe(best)));
    std::ranges::move(apply_schedule(std::move(part), best, context), std::back_inserter(kernels));
  }
  return kernels;
}

}  // namespace gale::passes
