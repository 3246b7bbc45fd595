#include "passes/races.hpp"

#include "passes/race_suspects.hpp"
#include "passes/scattered_updates.hpp"

#include <algorithm>
#include <deque>
#include <map>

namespace gale::passes {
namespace {

/// A word of a shadow. From the top: a ticket, the message that names the access, its Role, and whether others joined.
/// Each runner of each contest has a ticket of its own, from 1 up, so the records of earlier contests need no clearing.
struct Record {
  static constexpr int role_shift = 1, message_shift = 4, ticket_shift = 20;

  Expr word;

  static Record of(Expr ticket, std::int64_t message, Role role) {
    return {ticket * (1 << ticket_shift) +
            ((message << message_shift) % (1 << ticket_shift) + (static_cast<int>(role) << role_shift))};
  }

  Expr ticket() const { return binary(Op::lshr, word, like(word, ticket_shift)); }
  Expr message() const { return bits(message_shift, ticket_shift); }
  Expr has(Role role) const { return equal(bits(role_shift, message_shift), static_cast<int>(role)); }
  Expr is_joined() const { return equal(bits(0, role_shift), 1); }
  Record joined() const { return {word | like(word, 1)}; }
  Record as_write() const {
    return {(word & like(word, ~((1 << message_shift) - 1))) + (static_cast<int>(Role::write) << role_shift)};
  }

 private:
  Expr bits(int from, int to) const {
    return binary(Op::lshr, word, like(word, from)) & like(word, (1 << (to - from)) - 1);
  }
};

struct Shadow {
  const Buffer* records;
  const Buffer* displaced;  ///< The record that the first to join an element replaced by its own.
  Expr origin;
  int unit;  ///< The bytes for which a record stands.
};

Expr count_of(std::span<const Axis> axes, Pool& pool) {
  Expr count = pool.index(1);
  for (const Axis& axis : axes) count = count * maximum(axis.extent, pool.index(0));
  return count;
}

Expr number_in(std::span<const Axis> axes, Pool& pool) {
  Expr number = pool.index(0);
  for (const Axis& axis : axes)
    number = number * axis.extent + (axis.extent.range().high > 1 ? axis.index : pool.index(0));
  return number;
}

/// A contest as it is watched.
struct Watch {
  Suspects suspects;
  std::vector<Axis> axes;
  Runner runner;
  std::function<Expr(Emitter&)> first_ticket{};
  std::int64_t team = 1;  ///< So many runners in a row do not compete here.
  std::map<const Buffer*, Shadow> shadows{};

  Runner runner_numbered(Expr number) const {
    ExprMap point;
    for (std::size_t i = axes.size(); i-- > 0;) {
      point[axes[i].index] = number % axes[i].extent;
      number = number / axes[i].extent;
    }
    return runner.at(point);
  }
};

/// One access's business with one record of a shadow.
struct Visit {
  const Watch& watch;
  const Use& use;
  Expr index;
  Expr guess;  ///< The record, if it has been loaded already.
};

class Watcher {
 public:
  Watcher(Log& log, Context& context) : log_(log), context_(context), pool_(context.pool) {}

  std::vector<const Buffer*> zeroed;

  Block in_loops(const Block& body, const Runner& runner) {
    Block result;
    Emitter out(pool_, result);
    copy(body, runner, out);
    return result;
  }

  Block in_groups(const GridWork& work) {
    is_grid_ = true;
    loaded_ = values_from_memory(work.body);
    const Runner runner{work.global_ids, true};
    const std::vector<Axis> all = work.all_axes();
    const Expr group = number_in(work.groups, pool_);
    Block result;
    Emitter out(pool_, result);
    const bool has_barriers = has<Barrier>(work.body);
    const auto is_global = [](const Buffer* buffer) { return buffer->is_global(); };
    Watch& across = watches_.emplace_back(
        find_suspects({work.body, has_barriers ? work.groups : all, has_barriers ? work.locals : std::vector<Axis>(),
                       is_global, loaded_},
                      context_.facts),
        all, runner, [&](Emitter&) { return pool_.index(1); }, has_barriers ? work.members : 1);
    add_global_shadows(across, work.body);

    const auto is_left = [&](const Buffer* buffer) {
      return buffer->is_shared() && (has_barriers || !is_global(buffer));
    };
    barriers_ = out.declare(pool_.cell(i64));
    Watch& within = watches_.emplace_back(
        find_suspects({work.body, work.locals, {}, is_left, loaded_, true}, context_.facts), work.locals, runner,
        [&](Emitter& here) { return here.load(barriers_) * count_of(all, pool_) + group * work.members + 1; });
    add_group_shadows(within, work, out);
    add_global_shadows(within, work.body);
    copy(work.body, runner, out);
    return result;
  }

 private:
  static std::map<const Buffer*, int, OlderBufferFirst> units_of(const Watch& watch, const Block& body) {
    std::map<const Buffer*, int, OlderBufferFirst> units;
    for (const Use& use : uses_in(body)) {
      if (!watch.suspects.contains(use.access)) continue;
      int& unit = units.try_emplace(use.buffer(), use.type.bytes()).first->second;
      unit = std::min(unit, use.type.bytes());
    }
    return units;
  }

  Shadow global_shadow(Expr records, Expr origin, int unit) {
    const auto add = [&] { return context_.scratch.emplace_back(pool_.array(Space::global, records * 8)); };
    return {zeroed.emplace_back(add()), add(), origin, unit};
  }

  /// Nests at one depth take turns with the same shadows.
  void add_global_shadows(Watch& watch, const Block& body) {
    const auto depth =
        std::ranges::find(watches_, &watch, [](const Watch& other) { return &other; }) - watches_.begin();
    for (const auto [buffer, unit] : units_of(watch, body)) {
      if (watch.shadows.contains(buffer)) continue;
      const auto [known, is_new] = shadows_.try_emplace({buffer, unit, depth});
      if (is_new) known->second = global_shadow(buffer->bytes / unit, pool_.index(0), unit);
      watch.shadows.emplace(buffer, known->second);
    }
  }

  /// In group memory while there is room. Groups take turns with a shadow in global memory, at the risk of a miss.
  void add_group_shadows(Watch& watch, const GridWork& work, Emitter& out) {
    constexpr std::int64_t most_global_records = 4 << 20, kept_for_each_member = 48;
    std::int64_t room = context_.target.group_bytes - kept_for_each_member * work.members;
    for (const Buffer* buffer : declared_buffers(work.body))
      if (buffer->is_shared()) room -= round_up(buffer->constant_bytes(), buffer_alignment);
    const Expr member = number_in(work.locals, pool_);
    for (const auto [buffer, unit] : units_of(watch, work.body)) {
      if (buffer->is_global()) continue;
      const std::int64_t count = buffer->constant_bytes() / unit + 1, bytes = round_up(8 * count, buffer_alignment);
      if (2 * bytes > room) {
        const Expr copies = minimum(count_of(work.groups, pool_), pool_.index(divide_up(most_global_records, count)));
        watch.shadows[buffer] = global_shadow(copies * count, number_in(work.groups, pool_) % copies * count, unit);
        continue;
      }
      room -= 2 * bytes;
      const auto add = [&] { return out.declare(pool_.array(Space::group, bytes)); };
      const Shadow& shadow = watch.shadows[buffer] = {add(), add(), pool_.index(0), unit};
      out.loop(Loop::serial, divide_up(count, work.members), [&](Emitter& clear, Expr round) {
        const Expr index = round * work.members + member;
        clear.store({shadow.records, index, less(index, count)}, pool_.index(0));
      });
      out.add(Barrier{});
    }
  }

  void copy(const Block& block, const Runner& runner, Emitter& to) {
    for (const Stmt& stmt : block) {
      Emitter out(pool_, to.block(), stmt.where);
      if (is_loop(stmt, Loop::parallel) && !is_grid_) {
        copy_nest(stmt, runner, out);
      } else if (const std::vector<const Block*> blocks = blocks_of(stmt); !blocks.empty()) {
        Stmt control = stmt;
        for (std::size_t i = 0; i < blocks.size(); ++i) {
          Emitter inside(pool_, *blocks_of(control)[i] = Block());
          copy(*blocks[i], runner, inside);
        }
        out.block().push_back(std::move(control));
      } else {
        copy_simple(stmt, out);
      }
    }
  }

  void copy_nest(const Stmt& stmt, Runner runner, Emitter& out) {
    const std::vector<Axis> axes = as_nest(stmt).axes;
    std::vector<const Stmt*> loops{&stmt};
    while (loops.size() < axes.size()) loops.push_back(&loops.back()->as<For>()->body[0]);
    for (const Stmt* loop : loops) runner = runner.inside(*loop->as<For>());
    const Block& body = loops.back()->as<For>()->body;
    if (watches_.empty()) {
      private_ = declared_buffers(body);
      loaded_ = values_from_memory(body);
    }
    const auto is_shared = [&](const Buffer* buffer) { return !private_.contains(buffer); };
    Watch& watch = watches_.emplace_back(
        find_suspects({body, axes, {}, is_shared, loaded_, false, true}, context_.facts), axes, runner);
    add_global_shadows(watch, body);
    if (!watch.suspects.empty()) {
      if (tickets_ == nullptr) tickets_ = zeroed.emplace_back(context_.add_scratch(8));
      const Expr used =
          out.atomic(Atomic::Kind::combine, Op::add, element(tickets_, pool_.index(0)), count_of(axes, pool_));
      watch.first_ticket = [used](Emitter&) { return used + 1; };
    }
    Block result;
    Emitter inside(pool_, result);
    copy(body, runner, inside);
    watches_.pop_back();
    for (std::size_t i = axes.size(); i-- > 0;)
      result = passes::in_loops(Loop::parallel, {&axes[i], 1}, std::move(result), loops[i]->where);
    append(out.block(), std::move(result));
  }

  void copy_simple(const Stmt& stmt, Emitter& out) {
    if (stmt.is<Barrier>()) out.store(barriers_, out.load(barriers_) + 1);
    const std::vector<Use> uses = own_uses(stmt);
    std::optional<Role> role;
    for (const Watch& watch : watches_)
      for (const Use& use : uses)
        if (watch.suspects.contains(use.access)) role = watch.suspects.at(use.access);
    if (!role) return out.block().push_back(stmt);
    // A record at a loaded index is loaded first, so that its cache miss overlaps that of the access.
    std::vector<Visit> visits;
    for (const Watch& watch : watches_) {
      for (const Use& use : uses) {
        if (!watch.suspects.contains(use.access)) continue;
        const Shadow& shadow = watch.shadows.at(use.buffer());
        const int parts = use.type.bytes() / shadow.unit;
        for (int part = 0; part < parts; ++part) {
          const Expr index = shadow.origin + use.access->index * parts + part;
          visits.push_back(
              {watch, use, index,
               uses_any(index, loaded_) ? out.load({shadow.records, index, use.access->mask}, i64) : Expr()});
        }
      }
    }
    out.when(copy_suspect(stmt, *role, out), [&](Emitter& inside) {
      for (const Visit& visit : visits) record(visit, inside);
    });
  }

  /// Returns whether the access counts.
  Expr copy_suspect(const Stmt& stmt, Role role, Emitter& out) {
    const auto differ = [](Expr a, Expr b) { return ~equal(bits_of(a), bits_of(b)); };
    if (const Store* store = stmt.as<Store>(); store != nullptr && role == Role::write) {
      // Of several that store the same value, exactly one sees the exchange make a change. The load spares most of
      // them that, and lets the cache misses of SIMD lanes overlap.
      const Access to = masked(store->to, differ(out.load(store->to, store->value.type()), store->value));
      return to.mask & differ(out.atomic(Atomic::Kind::exchange, Op::add, to, store->value), store->value);
    }
    Expr counts = own_uses(stmt)[0].access->mask;
    const auto* update = stmt.as<Accumulate>();
    const bool ends_load = !out.block().empty() && out.block().back().is<Load>() && update != nullptr &&
                           out.block().back().as<Load>()->from.buffer == update->to.buffer;
    if (update != nullptr && update->followers.empty() && update->value.type() == update->type && !ends_load) {
      const Expr old = out.load(update->to, update->type);
      counts = counts & differ(binary(update->op, old, update->value), old);
    }
    out.block().push_back(stmt);
    return counts;
  }

  void record(const Visit& visit, Emitter& out) {
    const auto& [watch, use, index, guess] = visit;
    const Role role = watch.suspects.at(use.access);
    const Shadow& shadow = watch.shadows.at(use.buffer());
    const Access place = element(shadow.records, index), aside = element(shadow.displaced, index);
    const Expr first = watch.first_ticket(out), own = number_in(watch.axes, pool_);
    const std::int64_t message =
        log_.add({Report::Kind::fault, pool_.text(fmt::format("{} it", verb_of(use))), use.stmt->where, 0});
    const Record mine = Record::of(first + own, message, role);
    const auto is_current = [&](Record record) {
      return binary(Op::ult, record.ticket() - first, count_of(watch.axes, pool_));
    };
    const auto is_own = [&](Record record) { return equal((record.ticket() - first) / watch.team, own / watch.team); };
    const auto clashes = [&](Record record) {
      return is_current(record) & (~is_own(record) | record.is_joined()) &
             (role == Role::write ? pool_.truth(true) : ~record.has(role));
    };

    const auto joins = [&](Record old) { return is_current(old) & ~is_own(old) & ~old.is_joined() & ~clashes(old); };
    const auto successor = [&](Record old) {
      // A runner with two roles excludes all others, as one that writes does.
      const Expr stays = old.has(role) | old.has(Role::write) | clashes(old);
      const Expr same_runner = select(stays, old.word, (role == Role::read ? old : mine).as_write().word);
      return select(is_current(old), select(joins(old), mine.joined().word, same_runner), mine.word);
    };

    const Buffer* seen = out.variable(guess ? guess : out.load(place, i64));
    out.repeat([&](Emitter& round) {
      const Record old{round.load(seen)};
      round.when(~equal(successor(old), old.word), [&](Emitter& change) {
        change.when(joins(old), [&](Emitter& second) { second.store(aside, old.word); });
        change.store(seen, change.atomic(Atomic::Kind::compare_exchange, Op::add, place, successor(old), old.word));
      });
      return ~equal(round.load(seen), old.word);
    });
    const Record last{out.load(seen)};
    out.when(clashes(last), [&](Emitter& racing) {
      const Record displaced{racing.load(masked(aside, is_own(last)), i64)};
      const Record other{select(is_current(displaced), displaced.word, last.word)};
      Finding finding =
          race(watch.runner, use, context_.arrays.place(use), watch.runner_numbered(other.ticket() - first));
      finding.values.push_back(other.message());
      racing.add(finding.as_report(Report::Kind::clash, pool_));
    });
  }

  Log& log_;
  Context& context_;
  Pool& pool_;
  std::deque<Watch> watches_;  ///< Those around the statement at hand, outermost first.
  std::map<std::tuple<const Buffer*, int, std::ptrdiff_t>, Shadow> shadows_;
  bool is_grid_ = false;
  BufferSet private_;
  ExprSet loaded_;
  const Buffer* tickets_ = nullptr;   ///< How many the nests have taken.
  const Buffer* barriers_ = nullptr;  ///< How many the work-item has passed.
};

}  // namespace

std::vector<const Buffer*> watch_for_races(Block& body, const Runner& runner, Log& log, Context& context) {
  Watcher watcher(log, context);
  body = watcher.in_loops(body, runner);
  return watcher.zeroed;
}

std::vector<const Buffer*> watch_for_races(GridWork& work, Log& log, Context& context) {
  Watcher watcher(log, context);
  work.body = watcher.in_groups(work);
  return watcher.zeroed;
}

}  // namespace gale::passes
