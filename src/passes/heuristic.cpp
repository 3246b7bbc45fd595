#include "passes/heuristic.hpp"

#include "passes/limits.hpp"
#include "passes/records.hpp"
#include "passes/reductions.hpp"
#include "passes/survey.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace gale::passes {
namespace {

using enum Action::Kind;

/// PoCL keeps the own arrays of all a group's threads on one stack.
constexpr std::int64_t largest_group_stack = 2 << 20;

/// The power of two at or below `value`, within limits.
int power_below(std::int64_t value, std::int64_t most) {
  return static_cast<int>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(value, 1, std::max<std::int64_t>(most, 1)))));
}

int power_above(std::int64_t value, std::int64_t most) { return power_below(2 * value - 1, most); }

/// What both kinds of target share.
class Ranker {
 public:
  Ranker(const Nest& nest, Context& context)
      : nest_(nest),
        target_(context.target),
        facts_(survey(nest, context)),
        own_bytes_(declared_bytes(nest.body, Space::local)),
        combines_(!nest.reductions.empty() || !nest.privatised.empty()) {}

 protected:
  std::int64_t extent(int axis) const { return facts_.extents[static_cast<std::size_t>(axis)]; }

  /// How many copies of the body the compile time and the registers allow.
  int most_copies(std::int64_t register_bytes, std::int64_t largest_code = 2000) const {
    return static_cast<int>(std::max<std::int64_t>(
        1, std::min(largest_code / facts_.size, register_bytes / std::max<std::int64_t>(facts_.state_bytes, 4))));
  }

  /// Code around a short inner loop is worth more copies, since the loop's speed depends on them.
  int most_tile_copies(std::int64_t register_bytes) const {
    return most_copies(register_bytes, facts_.reuse->step_size <= 24 ? 6400 : 2000);
  }

  /// The steps of each inner loop that a member of a team may hold in registers; 1 if that does not pay.
  int most_kept() const { return facts_.team->has_passes && most_copies(1 << 20, 4000) >= 32 ? 32 : 1; }

  /// Of a sparse matrix, say. A team would stand mostly idle on them.
  bool has_short_rows() const {
    return facts_.team->steps == 0 && facts_.team->mean_steps > 0 && facts_.team->mean_steps < 14;
  }

  bool reuse_pays() const {
    return facts_.reuse && facts_.reuse->steps >= 12 && extent(facts_.reuse->x) >= (target_.is_cpu() ? 6 : 24) &&
           extent(facts_.reuse->y) >= 12;
  }

  /// Group memory left for staging.
  std::int64_t room(int members) const {
    std::int64_t bytes = target_.group_bytes - reduction_bytes(nest_, members);
    for (const Privatised& entry : nest_.privatised) bytes -= entry.copy->constant_bytes();
    return bytes;
  }

  void add(bool is_best, Schedule schedule, std::int64_t most_groups) {
    // Each copy of the body has arrays of its own.
    if (const std::int64_t bytes = amount_of(schedule, unroll) * own_bytes_;
        bytes > std::max(largest_local_bytes, own_bytes_) ||
        (!target_.is_cpu() && bytes * amount_of(schedule, threads) > largest_group_stack))
      return;
    if (combines_) schedule.push_back({limit_groups, static_cast<int>(std::max<std::int64_t>(most_groups, 1))});
    std::erase_if(schedule, [](const Action& action) {
      return action.amount == 1 && action.kind != limit_groups && action.kind != stage && action.kind != stream;
    });
    std::vector<Schedule>& list = is_best && best_.empty() ? best_ : others_;
    if (std::ranges::count(best_, schedule) + std::ranges::count(others_, schedule) == 0)
      list.push_back(std::move(schedule));
  }

  /// Cuts an inner sum into the pieces that give the nest `wanted` iterations, if each keeps `shortest` steps.
  void split_sum(bool may_pay, std::int64_t wanted, std::int64_t shortest, std::int64_t least_work) {
    if (facts_.sum_steps < 8) return;
    const int pieces = power_below(std::min(wanted / facts_.iterations, facts_.sum_steps / shortest), 1024);
    const bool pays = may_pay && pieces > 1 && facts_.work >= least_work / facts_.iterations;
    if (pays) best_.push_back({{split, pieces}});
    for (const int other : {std::max(pieces / 4, 2), std::max(pieces / 2, 2), 2 * pieces})
      if (const Schedule schedule{{split, other}};
          other <= facts_.sum_steps / 2 &&
          std::ranges::count(best_, schedule) + std::ranges::count(splits_, schedule) == 0)
        splits_.push_back(schedule);
  }

  std::vector<Schedule> ranked() {
    best_.insert(best_.end(), others_.begin(), others_.end());
    best_.insert(best_.end(), splits_.begin(), splits_.end());
    return best_;
  }

  const Nest& nest_;
  const Target& target_;
  const Survey facts_;
  const std::int64_t own_bytes_;
  const bool combines_;

 private:
  std::vector<Schedule> best_, others_, splits_;
};

class GpuRanker : Ranker {
 public:
  using Ranker::Ranker;

  std::vector<Schedule> run() {
    consider_splitting();
    if (facts_.reuse) consider_tiles();
    if (facts_.team) consider_teams(*facts_.team);
    if (facts_.transposed) consider_transposing(*facts_.transposed);
    facts_.has_neighbours && !facts_.has_uneven_loops ? consider_patches() : consider_maps();
    map(false, {});
    map(false, {.x = 4, .y = facts_.y >= 0 && most_copies(64) >= 8 ? 2 : 1});
    return ranked();
  }

 private:
  /// The iterations that one thread takes along each axis, and the shape of a group.
  struct Patch {
    int x = 1, y = 1, z = 1;
    int row = 1024;   ///< Most threads along x.
    int members = 0;  ///< 0 leaves the choice.
  };

  /// Threads that keep the device busy.
  std::int64_t full() const { return std::int64_t{target_.units} * 1024; }

  void consider_splitting() {
    if (reuse_pays())
      split_sum(true, full() * 8, 256, 1 << 28);
    else if (facts_.team && !facts_.team->streams_along_axis && target_.shuffle_width > 0)  // Teams divide them too.
      split_sum(facts_.iterations < target_.units * 2, full() / 32, 4096, 1 << 25);
    else
      split_sum(facts_.iterations < full(), full() * (facts_.is_aligned ? 8 : 2), 64, 1 << 25);
  }

  void consider_tiles() {
    const int most = most_tile_copies(target_.registers * 2);
    const auto fills = [&](int side) {
      return facts_.iterations / (side * side * 256) >= target_.units * 3 / 4 && extent(facts_.reuse->x) > side * 8 &&
             extent(facts_.reuse->y) > side * 8;
    };
    for (const auto& [x, y] : {std::pair(8, 8), {4, 8}, {4, 4}, {2, 2}, {1, 1}})
      if (x * y <= most) tile(reuse_pays() && (fills(y) || y == 1), x, y, x * y >= 32 ? 8 : 16);
    if (most >= 64) tile(false, 8, 8, 16);
  }

  /// Neighbouring tiles share the memory sectors at the ends of unaligned rows, so those get longer tiles.
  void consider_transposing(int y) {
    if (room(256) < 64 * 65 * facts_.element_bytes) return;
    const bool pays = extent(facts_.x) >= 32 && extent(y) >= 32 && most_copies(1024) >= 16;
    if (group_size(512) == 512 && room(512) >= 129 * 32 * facts_.element_bytes)
      add(pays && !facts_.is_aligned && extent(facts_.x) >= 96,
          {{threads, 128, facts_.x}, {threads, 4, y}, {unroll, 8, y}, {stage, 1}}, groups());
    add(pays, {{threads, 32, facts_.x}, {unroll, 2, facts_.x}, {threads, 8, y}, {unroll, 8, y}, {stage, 1}}, groups());
  }

  void consider_teams(const Survey::Team& team) {
    const bool is_starved = facts_.iterations < full() && team.steps >= (facts_.iterations < full() / 16 ? 64 : 256);
    const bool pays = target_.shuffle_width > 0 &&
                      (is_starved || (team.suits_memory && (team.steps == 0 ? !has_short_rows() : team.steps >= 16)));
    const int size = team.steps == 0 ? (team.mean_steps > 0 ? power_below(team.mean_steps / 3, 32) : 8)
                     : facts_.iterations * 32 < full() / 2 && team.steps >= 4096                             ? 256
                     : !team.suits_memory && team.steps >= (facts_.iterations * 32 <= full() ? 1024 : 16384) ? 128
                     : most_kept() > 1 && team.steps > 1024 + 31 ? power_above(team.steps / most_kept(), 256)
                                                                 : power_below(team.steps / 4, 32);
    const int copies = team.shares_loads && !team.suits_memory
                           ? power_below(facts_.iterations * size / full(), std::min(8, most_copies(64)))
                           : 1;
    const int width = team.steps == 0 ? 2
                      : team.is_aligned && team.suits_memory && team.steps >= 4 * size
                          ? std::min(4, 16 / facts_.element_bytes)
                          : 1;
    // Where the elements lie along the axis, each member takes up to a whole memory sector of them.
    if (team.streams_along_axis && most_copies(64) >= 8)
      share(pays, 32, 1, power_below(facts_.iterations * 32 / (full() / 8), 32 / std::max(facts_.element_bytes, 4)));
    if (team.steps == 0) share_unevenly(pays, team.mean_steps > 0 ? power_below(team.mean_steps * 2 / 3, 32) : 8);
    share(pays, std::max(size, 4), width, copies);
    share(false, size == 32 ? 8 : 32, 1, 2);
    if (!pays) return;
    for (const int other : {size / 2, size * 2, size * 4, size}) {
      share(false, std::max(other, 2), width, copies);
      if (most_copies(64) >= 2 * copies) share(false, std::max(other, 2), width, 2 * copies);
    }
  }

  /// Neighbouring iterations in one thread load what they have in common once.
  void consider_patches() {
    const auto consider = [&](bool is_best, Patch patch) {
      const int copies = patch.x * patch.y * patch.z;
      if (copies <= most_copies(256, 8000))
        map(is_best && (copies == 1 || facts_.iterations / copies >= full() / 2), patch);
    };
    const bool is_heavy = facts_.work >= 128, is_solid = nest_.axes.size() == 3;
    if (is_solid) consider(true, facts_.is_aligned ? Patch{2, 2, 2, 128} : Patch{1, 2, 2, 512, 512});
    consider(is_heavy, facts_.is_aligned ? Patch{4, 4, 1, 32} : Patch{2, 8, 1, 32});
    consider(true, facts_.is_aligned ? Patch{4, 2, 1, 128} : Patch{2, 4, 1, 128});
    for (const int rows : {4, 2, 1}) consider(true, {1, rows, 1, 128});
    for (const int row : {32, 128}) {
      for (const auto& [x, y] : {std::pair(4, 1), {4, 2}, {4, 4}, {2, 4}, {2, 8}, {1, 8}})
        consider(false, {x, y, 1, row});
      if (is_solid)
        for (const auto& [x, y, z] : {std::array{1, 4, 2}, {2, 2, 2}, {4, 1, 4}}) consider(false, {x, y, z, row});
    }
  }

  /// Copies share an inner loop's counter, and the loads that they have in common.
  int copies_in_loops() const {
    if (facts_.team && facts_.team->streams_along_axis && !facts_.is_aligned) return 1;
    return std::min(facts_.loops_share_loads                         ? (facts_.is_aligned ? 4 : 8)
                    : facts_.team && facts_.team->streams_along_axis ? 4
                                                                     : 2,
                    power_below(most_copies(128, 800), 8));
  }

  void consider_maps() {
    const int copies = facts_.has_uneven_loops ? 1 : power_below(facts_.iterations / full(), most_copies(64));
    if (facts_.has_uneven_loops)  // Iterations that are close in both directions tend to take equally long.
      map(true, {.row = facts_.y >= 0 ? 8 : 1024});
    else if (facts_.has_loops)
      map(true, {.x = std::min(copies, copies_in_loops())});
    else if (facts_.is_contiguous && (extent(facts_.x) >= 64 || facts_.y < 0))
      map(true, {.x = std::min(copies, combines_ ? 16 : 4)});
    else
      map(true, {.y = std::min(copies, 2)});
    if (facts_.reuse || (facts_.team && facts_.team->suits_memory)) return;
    for (const int members : {64, 512}) map(false, {.x = std::min(copies, 4), .members = members});
    if (facts_.has_uneven_loops && facts_.y >= 0) map(false, {.row = 32});
    for (const int along : {2, 8})
      if (most_copies(64) >= along) map(false, {.x = along});
  }

  int group_size(int wanted = 256) const {
    int size = std::min(wanted, power_below(target_.max_threads, 1024));
    while ((size > 32 && room(size) < 0) || size * own_bytes_ > largest_group_stack) size /= 2;
    return size;
  }

  std::int64_t groups() const { return std::int64_t{target_.units} * (nest_.privatised.empty() ? 8 : 4); }

  /// Threads along x first, and along the other axes where x is short.
  void add_threads(Schedule& schedule, int count, std::int64_t along_x, int most_along_x) const {
    const int first = power_above(along_x, std::min(count, most_along_x));
    schedule.push_back({threads, first, facts_.x});
    count /= first;
    if (facts_.y >= 0) {
      schedule.push_back({threads, power_above(extent(facts_.y), count), facts_.y});
      count /= schedule.back().amount;
    }
    for (int axis = static_cast<int>(nest_.axes.size()); axis-- > 0;) {
      if (axis == facts_.x || axis == facts_.y) continue;
      schedule.push_back({threads, power_above(extent(axis), count), axis});
      count /= schedule.back().amount;
    }
  }

  void map(bool is_best, Patch patch) {
    const int along_x = power_below(extent(facts_.x) / 32, patch.x);
    const int wide = facts_.is_aligned ? std::min({along_x, 4, 16 / facts_.element_bytes}) : 1;
    Schedule schedule{{unroll, wide, facts_.x}};
    if (facts_.y >= 0) schedule.push_back({unroll, power_below(extent(facts_.y), patch.y), facts_.y});
    if (const int z = 3 - facts_.x - facts_.y; patch.z > 1)
      schedule.push_back({unroll, power_below(extent(z), patch.z), z});
    // Small groups spread a small nest over more of the device.
    const int size = patch.members > 0 ? group_size(patch.members)
                     : facts_.has_loops && !combines_
                         ? group_size(std::max(power_below(facts_.iterations / target_.units / 4, 256), 32))
                         : group_size();
    add_threads(schedule, size, divide_up(extent(facts_.x), along_x), patch.row);
    schedule.push_back({unroll, along_x / wide, facts_.x});
    add(is_best, std::move(schedule), groups());
  }

  /// 16 by 16 threads, each warp a patch of 8 by 4, so that it reads few distinct values from group memory.
  void tile(bool is_best, int along_x, int along_y, int depth) {
    const auto [x, y, x_bytes, y_bytes, steps, step_size] = *facts_.reuse;
    const int wide = std::min(4, 16 / facts_.element_bytes);
    const auto needed = [&] { return 2 * depth * ((16 * along_x + 4) * x_bytes + (16 * along_y + 4) * y_bytes); };
    while (depth > 1 && (needed() > room(256) || depth * step_size * along_x * along_y > 16000)) depth /= 2;
    if (needed() > room(256) || group_size() < 256) return;
    // Sizes that are symbols need the registers that a limit would take away.
    const bool is_full = facts_.state_bytes * along_x * along_y >= std::int64_t{target_.registers} * 2;
    add(is_best,
        {{unroll, std::min(along_x, wide), x},
         {unroll, std::min(along_y, wide), y},
         {threads, 8, x},
         {threads, 4, y},
         {threads, 2, x},
         {threads, 4, y},
         {unroll, std::max(along_x / wide, 1), x},
         {unroll, std::max(along_y / wide, 1), y},
         {stage, depth},
         {occupy, is_full && target_.takes_occupancy && has_constant_extents(nest_) ? 2 : 1}},
        groups());
  }

  /// A group takes many neighbouring rows, which tend to refer to the same elements.
  void share_unevenly(bool is_best, int size) {
    size = std::clamp(size, 4, group_size());
    Schedule schedule{{spread, size}, {spread_depth, power_below(most_copies(64, 400), 4)}};
    add_threads(schedule, group_size() / size, extent(facts_.x), 256);
    schedule.push_back(
        {serial,
         power_below(std::min(facts_.iterations * size / (full() * 8), extent(facts_.x) * size / group_size()), 8),
         facts_.x});
    add(is_best, std::move(schedule), groups());
  }

  void share(bool is_best, int size, int width, int copies, int members = 128) {
    size = std::min(size, group_size());
    Schedule schedule{
        {spread, size}, {spread_width, width}, {keep, std::max(most_kept() / copies, 1)}, {unroll, copies, facts_.x}};
    add_threads(schedule, std::max(group_size(members) / size, 1), divide_up(extent(facts_.x), copies), 256);
    add(is_best, std::move(schedule), groups());
  }
};

class CpuRanker : Ranker {
 public:
  using Ranker::Ranker;

  std::vector<Schedule> run() {
    // The numbers are fixed, since a sum's bits must not depend on the number of cores.
    if (reuse_pays())
      split_sum(true, 1 << 16, 1024, 1 << 24);
    else
      split_sum(true, facts_.team && facts_.team->suits_memory ? 16 : 4096, 1024, 1 << 22);
    if (facts_.reuse) {
      // Several running values for each copy come with more operands and temporaries.
      const int word = std::max(facts_.element_bytes, 4), quarters = facts_.state_bytes > word ? 2 : 3;
      const int most = std::min<int>(most_tile_copies(target_.registers * quarters * word / 4),
                                     static_cast<int>(240 / std::max<std::int64_t>(facts_.reuse->step_size, 1)) + 1);
      const int columns = power_above(divide_up(extent(facts_.reuse->x), vector()),
                                      std::min(target_.registers / 8, std::max(most / 4, 1)));
      const int rows = std::clamp(most / columns, 1, columns == 1 ? 8 : 6);
      tile(reuse_pays(), columns, rows, 256, 256);
      tile(false, columns, std::min(rows, 4), 128, 128);
      for (const auto& [side, depth] : {std::pair(512, 256), {256, 512}, {256, 128}, {512, 128}})
        tile(false, columns, rows, side, depth);
    }
    if (facts_.team) {
      const Survey::Team& team = *facts_.team;
      const bool is_starved = extent(facts_.x) * 2 <= vector() && team.steps >= 64;
      const int copies =
          team.shares_loads && !team.has_passes ? power_below(extent(facts_.x) / 8, std::min(4, most_copies(32))) : 1;
      if (team.suits_memory && has_short_rows()) map(true, 1, 1, 1);
      const int size = team.steps == 0 && team.mean_steps > 0 ? power_below(team.mean_steps / 3, vector())
                       : team.steps >= 256 && copies == 1 && (!team.has_passes || facts_.calls_functions) ? 2 * vector()
                                                                                                          : vector();
      share(is_starved || (team.suits_memory && (team.steps == 0 || team.steps > longest_record)), std::max(size, 2),
            copies);
      share(false, vector(), 2);
      share(false, vector(), 1);
      if (most_copies(32) >= 4) share(false, 2 * vector(), 4);
    }
    if (facts_.transposed && vector() * vector() * 16 * facts_.element_bytes < room(vector() * 256))
      add(extent(facts_.x) >= 32 && extent(*facts_.transposed) >= 32,
          {{lanes, vector(), facts_.x},
           {unroll, std::min(4, power_below(most_copies(1024), 4)), facts_.x},
           {threads, 64, *facts_.transposed},
           {stage, 1}},
          groups());
    // Scalar code does some three operations in a cycle, and needs no gathers.
    if (facts_.far_cost * 2 > facts_.work && !facts_.calls_functions)
      map(true, 1, facts_.has_loops ? std::min(most_copies(32, 200), 4) : 1, 1);
    // Two registers' worth of lanes hide the latency of a loop that copies cannot share.
    const bool is_chain = facts_.has_uneven_loops ? facts_.state_bytes <= 32 && facts_.is_contiguous
                                                  : !nest_.reductions.empty() && !facts_.has_loops && facts_.size < 40;
    const int copies = std::min(most_copies(target_.registers * 2), facts_.far_cost > 0 || facts_.has_records ? 2 : 8);
    // A prefetcher follows one stream in each page, so light work on several rows at once waits for memory.
    if (sweeps_short_rows() && facts_.work < 100 && !facts_.has_loops) map(true, vector(), std::min(copies, 2), 1);
    map(true, vector() * (is_chain ? 2 : 1),
        facts_.has_loops && !facts_.has_uneven_loops ? power_below(std::min<std::int64_t>(copies, 160 / facts_.size), 8)
        : nest_.privatised.empty()                   ? 1
                                                     : power_below(80 / facts_.size, 4),
        facts_.has_neighbours ? power_below(copies, 4) : 1);
    map(false, vector(), 1, 1);
    map(false, vector() * 2, std::min(copies, 2), facts_.y >= 0 && copies >= 4 ? 2 : 1);
    map(false, 1, 1, 1);
    for (const int along : {2, 4, 8})
      if (copies >= along) map(false, vector(), along, 1);
    for (const int along : {2, 4})
      if (facts_.y >= 0 && copies >= along) map(false, vector(), 1, along);
    return with_streaming(ranked());
  }

 private:
  /// Operations that make handing a group to another core worthwhile.
  static constexpr std::int64_t work_per_group = 1 << 16;

  /// Results that could not stay in the cache anyway need not be read into it first.
  std::vector<Schedule> with_streaming(std::vector<Schedule> schedules) const {
    if (facts_.fresh_bytes < target_.cache_bytes / 4 || facts_.reuse || has_action(schedules[0], split))
      return schedules;
    const Schedule cached = schedules[0];
    // The ends of short rows would leave too many cache lines half written.
    const bool pays = facts_.fresh_bytes >= target_.cache_bytes && facts_.is_aligned && !sweeps_short_rows();
    for (Schedule& schedule : std::span(schedules).first(pays ? schedules.size() : 1))
      if (!has_action(schedule, split)) schedule.push_back({stream, 1});
    schedules.insert(schedules.begin() + (pays ? 1 : 0), cached);
    return schedules;
  }

  /// A stencil over more than the cache holds, with several rows to a page.
  bool sweeps_short_rows() const {
    constexpr std::int64_t page = 4096;
    return facts_.has_neighbours && extent(facts_.x) < page / facts_.element_bytes &&
           facts_.iterations >= target_.cache_bytes / 4 / facts_.element_bytes;
  }

  int vector() const { return target_.lanes * 4 / std::max(facts_.element_bytes, 4); }

  /// A sum's bits must not depend on the number of cores.
  int cores() const { return nest_.reductions.empty() ? target_.units : 16; }

  std::int64_t groups() const {
    std::int64_t overhead = 1;
    for (const Privatised& entry : nest_.privatised) overhead += entry.copy->constant_bytes() * 64;
    return power_below(facts_.iterations / std::max(overhead / facts_.size, work_per_group / facts_.work + 1), 256);
  }

  /// Sequential steps along x: as many as cut the axis evenly into groups of enough work. A few groups are a power
  /// of two, so that a core has the same part of an array in one short launch as in the next.
  Action steps(std::int64_t at_once, std::int64_t copies_elsewhere) const {
    const std::int64_t available = divide_up(extent(facts_.x), at_once);
    const std::int64_t wanted =
        std::clamp<std::int64_t>(work_per_group / facts_.work / at_once / copies_elsewhere, 1, 4096);
    const std::int64_t parts = divide_up(available, wanted);
    return {serial,
            static_cast<int>(divide_up(available, parts < 256 && facts_.y < 0 ? power_below(parts, parts) : parts)),
            facts_.x};
  }

  void map(bool is_best, int width, int along_x, int along_y) {
    width = power_above(extent(facts_.x), width);
    along_x = power_below(extent(facts_.x) / width / (facts_.y < 0 ? cores() : 1), along_x);
    Schedule schedule{
        {lanes, width, facts_.x}, {unroll, along_x, facts_.x}, steps(std::int64_t{width} * along_x, along_y)};
    if (facts_.y >= 0) schedule.push_back({unroll, along_y, facts_.y});
    add(is_best, std::move(schedule), groups());
  }

  /// Blocks of registers are the threads of a group, which packs its panels once for all of them.
  void tile(bool is_best, int columns, int rows, int side, int depth) {
    const auto [x, y, x_bytes, y_bytes, steps, step_size] = *facts_.reuse;
    const std::int64_t across = divide_up(extent(x), std::int64_t{vector()} * columns),
                       down = divide_up(extent(y), rows);
    std::int64_t tiles_across = divide_up(extent(x), side * 4 / std::max(facts_.element_bytes, 4)),
                 tiles_down = divide_up(extent(y), side);
    const std::int64_t batches = std::max<std::int64_t>(facts_.iterations / extent(x) / extent(y), 1);
    const auto is_balanced = [&] {
      const std::int64_t count = batches * tiles_across * tiles_down;
      return count * 10 >= round_up(count, cores()) * 9;
    };
    while (!is_balanced() && facts_.iterations / batches / tiles_across / tiles_down * steps > 4 * work_per_group * 8 &&
           tiles_down * 8 < down)
      ++tiles_down;
    const auto threads_across = static_cast<int>(divide_up(across, tiles_across)),
               threads_down = static_cast<int>(divide_up(down, tiles_down));
    depth = static_cast<int>(round_up(divide_up(steps, divide_up(steps, depth)), target_.lanes));
    while (depth > 16 && depth * (x_bytes * threads_across * vector() * columns + y_bytes * threads_down * rows) >
                             target_.group_bytes / 2)
      depth = power_below(depth - 1, depth);
    add(is_best,
        {{lanes, vector(), x},
         {unroll, columns, x},
         {unroll, rows, y},
         {threads, threads_down, y},
         {threads, threads_across, x},
         {stage, depth}},
        256);
  }

  void share(bool is_best, int size, int copies) {
    // Unrolling pays only where it saves calls of mathematical functions.
    const int kept = copies == 1 && facts_.calls_functions ? most_kept() : 1;
    // Memory would stand idle during the later passes over a row, so they ask for the next.
    const std::int64_t row = facts_.team->steps * facts_.element_bytes;
    const bool looks_ahead =
        facts_.team->has_passes && row <= 65536 && facts_.iterations * row >= target_.cache_bytes / 4;
    add(is_best,
        {{spread, size},
         {keep, kept},
         {prefetch, looks_ahead ? static_cast<int>(std::max<std::int64_t>(row, 4096)) : 1},
         {unroll, copies, facts_.x},
         steps(copies, 1)},
        groups());
  }
};

}  // namespace

std::vector<Schedule> rank_schedules(const Nest& nest, Context& context) {
  if (nest.axes.empty()) return {{}};
  if (context.options.standalone != Options::Standalone::no)
    return {{{threads, 64, survey(nest, context).x}, {limit_groups, 256}}};
  return context.target.is_cpu() ? CpuRanker(nest, context).run() : GpuRanker(nest, context).run();
}

}  // namespace gale::passes
