#include "passes/stage.hpp"

#include "passes/predicate.hpp"
#include "passes/triangles.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace gale::passes {
namespace {

/// Whether all iterations of the nest run this loop alike, given that they do so for the loops around it.
bool is_common_loop(const Stmt& stmt, const ExprSet& differing) {
  return stmt.is<For>() && !uses_any(stmt.as<For>()->extent, differing);
}

/// The values that can differ between iterations, leaving out the axes themselves.
ExprSet private_values(const Block& body, std::span<const Axis> axes) {
  ExprSet values = changing_values(body, axes);
  const std::function<void(const Block&)> visit = [&](const Block& block) {
    for (const Stmt& stmt : block) {
      if (!is_common_loop(stmt, values)) continue;
      values.erase(stmt.as<For>()->index);
      visit(stmt.as<For>()->body);
    }
  };
  visit(body);
  for (const Axis& axis : axes) values.erase(axis.index);
  return values;
}

/// One of the two loops that a footprint spans.
struct Side {
  Expr index, extent;
  std::int64_t size;
  bool overshoots;
};

/// Where the values of one load lie in group memory. `across` is an axis, cut in panels; within a panel it is the
/// faster dimension.
struct Footprint {
  Load load;
  Side along, across;
  const TileAxis* across_axis;
  const TileAxis* along_axis;  ///< None where `along` is the inner loop.
  bool source_runs_along;
  std::int64_t panel, pitch;
  const Buffer* buffer;

  Type type() const { return load.result.type(); }
  std::int64_t elements() const { return across.size / panel * panel_elements(); }
  /// The padding keeps the rows of a CPU's tile out of each other's cache sets.
  std::int64_t panel_elements() const { return along.size * pitch + (panel < across.size ? 64 / type().bytes() : 0); }
  Access place(Expr half, Expr a, Expr b) const {
    return element(buffer, half * elements() + b / panel * panel_elements() + a * pitch + b % panel);
  }
};

class Stager {
 public:
  Stager(std::span<const TileAxis> axes, int depth, const Kernel& kernel, Context& context)
      : axes_(axes),
        depth_(depth),
        kernel_(kernel),
        target_(context.target),
        pool_(context.pool),
        zero_(pool_.index(0)) {
    for (const TileAxis& axis : axes) plain_axes_.push_back(axis.axis);
  }

  Block run(const Block& original) {
    auto [body, has_work] = square_up(original, plain_axes_, axes_, pool_);
    const ExprSet guards = guard(body);
    for (const Stageable& candidate : find_stageable(body, plain_axes_, guards)) choose(candidate);
    Block result;
    Emitter out(pool_, result);
    if (const auto outside = footprints_.find(Expr()); outside != footprints_.end()) {
      declare(outside->second, out);
      out.add(Barrier{});
      for (const Footprint& footprint : outside->second) copy(footprint, footprint.along_axis->origin, out);
      out.add(Barrier{});
      redirect(body, outside->second, zero_, {});
    }
    rewrite(body, pool_, [&](Stmt& stmt, Emitter& here) {
      const auto found = stmt.is<For>() ? footprints_.find(stmt.as<For>()->index) : footprints_.end();
      if (found == footprints_.end()) return false;
      declare(found->second, here);
      if (target_.is_cpu())
        emit_packed(*stmt.as<For>(), found->second, here);
      else
        emit_pipelined(*stmt.as<For>(), found->second, here);
      return true;
    });
    append(result, std::move(body));
    Block tile;
    Emitter(pool_, tile).when(has_work, std::move(result));
    return tile;
  }

 private:
  /// Lets iterations past the end run harmlessly, so that they reach the barriers.
  ExprSet guard(Block& body) const {
    const ExprSet own = private_values(body, plain_axes_);
    ExprSet differing = own, guards;
    const auto mask_for = [&](Expr index) {
      Expr mask = pool_.truth(true);
      for (const TileAxis& axis : axes_)
        if (axis.overshoots() && (!index || uses_any(index, own) || uses(index, axis.axis.index)))
          mask = mask & in_range(axis);
      return mask;
    };
    for (const TileAxis& axis : axes_) {
      differing.insert(axis.axis.index);
      guards.insert(in_range(axis));
    }
    predicate(
        body, mask_for({}), [&](const Stmt& stmt) { return is_common_loop(stmt, differing); },
        [&](const Load& load) { return mask_for(load.from.is_unmasked() ? load.from.index : Expr()); });
    return guards;
  }

  static Expr in_range(const TileAxis& axis) { return less(axis.position(), axis.axis.extent); }

  static Side side_of(const TileAxis& axis) {
    return {axis.axis.index, axis.axis.extent, axis.size, axis.overshoots()};
  }

  /// The axis along which neighbouring threads or lanes lie.
  bool is_leading(const TileAxis& axis) const {
    const Expr member = target_.is_cpu() ? kernel_.lane : kernel_.thread;
    return substitute(axis.offset, member, pool_.index(1)) != substitute(axis.offset, member, zero_);
  }

  void choose(const Stageable& candidate) {
    std::vector<const TileAxis*> tiled;
    for (const std::size_t axis : candidate.axes)
      if (axes_[axis].size > 1) tiled.push_back(&axes_[axis]);
    if (tiled.size() != (candidate.loop != nullptr ? 1 : 2)) return;
    if (tiled.size() == 2 && is_leading(*tiled[1])) std::swap(tiled[0], tiled[1]);
    const Side across = side_of(*tiled[0]);
    const Side along = candidate.loop != nullptr ? Side{candidate.loop->index, candidate.loop->extent, depth_, true}
                                                 : side_of(*tiled[1]);
    const auto distance = [&](const Side& side) {
      return std::abs(constant_stride(candidate.load->from.index, side.index).value_or(full_range(i32).high));
    };
    const bool runs_along = distance(along) < distance(across);
    if (candidate.loop == nullptr && !runs_along) return;

    Footprint footprint{
        *candidate.load, along,       across,      tiled[0], candidate.loop != nullptr ? nullptr : tiled[1],
        runs_along,      across.size, across.size, nullptr};
    const int bytes = footprint.type().bytes();
    if (!target_.is_cpu())  // Threads that store down a column must land in different banks.
      footprint.pitch += !runs_along ? 0 : candidate.loop != nullptr ? 16 / bytes : 1;
    else if (tiled[0]->run > 1 || runs_along)
      footprint.panel = footprint.pitch = tiled[0]->run;
    else
      footprint.pitch += 64 / bytes;
    const std::int64_t needed = footprint.elements() * bytes * (candidate.loop != nullptr && !target_.is_cpu() ? 2 : 1);
    used_ += needed;
    if (used_ > target_.group_bytes) return;
    footprint.buffer = pool_.array(Space::group, needed);
    footprints_[candidate.loop != nullptr ? candidate.loop->index : Expr()].push_back(footprint);
  }

  static void declare(const std::vector<Footprint>& footprints, Emitter& out) {
    for (const Footprint& footprint : footprints) out.declare(footprint.buffer);
  }

  /// Makes the block's loads read the staged values. `step` counts within the part of the inner loop that is staged.
  static void redirect(Block& block, const std::vector<Footprint>& footprints, Expr half, Expr step) {
    for (Stmt& stmt : block)
      for (const Footprint& footprint : footprints)
        if (Load* load = stmt.as<Load>(); load != nullptr && load->result == footprint.load.result)
          load->from = footprint.place(half, step ? step : footprint.along_axis->offset, footprint.across_axis->offset);
  }

  /// The element of the source at offsets `a` and `b` of the footprint that starts at `start`.
  Access source(const Footprint& footprint, Expr start, Expr a, Expr b) const {
    const Expr along = start + a, across = footprint.across_axis->origin + b;
    ExprMap at{{footprint.along.index, along}, {footprint.across.index, across}};
    for (const TileAxis& axis : axes_) at.emplace(axis.axis.index, axis.origin);
    Access from = element(footprint.load.from.buffer, substitute(footprint.load.from.index, at));
    if (footprint.across.overshoots) from = masked(from, less(across, footprint.across.extent));
    return footprint.along.overshoots ? masked(from, less(along, footprint.along.extent)) : from;
  }

  /// A GPU thread's share of a copy: it loads now, and the stores are returned for later.
  std::vector<Store> fetch(const Footprint& footprint, Expr start, Expr half, Emitter& out) const {
    const Side& fast = footprint.source_runs_along ? footprint.along : footprint.across;
    const std::int64_t total = footprint.along.size * footprint.across.size;
    // Several elements in a row pay only if they can be loaded at once.
    std::int64_t run = footprint.along_axis != nullptr ? 1 : buffer_alignment / footprint.type().bytes();
    const Polynomial others = Polynomial::of(footprint.load.from.index) - Polynomial::of(fast.index);
    while (run > 1 && (total % (run * kernel_.threads) != 0 || fast.size % run != 0 || others.divisor() % run != 0 ||
                       others.uses_any({fast.index}) || Polynomial::of(fast.extent).divisor() % run != 0))
      run /= 2;
    std::vector<Store> stores;
    for (std::int64_t done = 0; done < total; done += run * kernel_.threads) {
      const Expr first = kernel_.thread + done / run;
      for (std::int64_t i = 0; i < run; ++i) {
        const Expr quick = first % (fast.size / run) * run + i, slow = first / (fast.size / run);
        const Expr a = footprint.source_runs_along ? quick : slow, b = footprint.source_runs_along ? slow : quick;
        const Expr exists = less(first * run, total);
        stores.push_back({masked(footprint.place(half, a, b), exists),
                          out.load(masked(source(footprint, start, a, b), exists), footprint.type())});
      }
    }
    return stores;
  }

  void copy(const Footprint& footprint, Expr start, Emitter& out) const {
    if (target_.is_cpu()) return pack(footprint, start, out);
    for (const Store& store : fetch(footprint, start, zero_, out)) out.add(store);
  }

  /// A CPU's copy, the same for all threads, so that barrier fission runs it once.
  void pack(const Footprint& footprint, Expr start, Emitter& out) const {
    const auto move = [&](Emitter& here, Expr a, Expr b) {
      here.store(footprint.place(zero_, a, b), here.load(source(footprint, start, a, b), footprint.type()));
    };
    const auto in_vectors = [&](Emitter& here, std::int64_t count, const Emitter::LoopBody& body) {
      const std::int64_t lanes = std::min<std::int64_t>(count & -count, target_.lanes);
      here.loop(Loop::serial, count / lanes, [&](Emitter& outer, Expr i) {
        outer.loop(lanes > 1 ? Loop::lane : Loop::serial, lanes,
                   [&](Emitter& inner, Expr lane) { body(inner, i * lanes + lane); });
      });
    };
    const Expr rows = minimum(pool_.index(footprint.along.size), footprint.along.extent - start);
    const std::int64_t panels = footprint.across.size / footprint.panel;
    if (footprint.panel == 1) {
      out.loop(Loop::serial, footprint.across.size, [&](Emitter& outer, Expr b) {
        in_vectors(outer, footprint.along.size, [&](Emitter& inner, Expr a) { move(inner, a, b); });
      });
    } else if (footprint.source_runs_along) {
      // A transpose, in squares that fit the cache from both sides.
      const std::int64_t side = std::min<std::int64_t>(
          {footprint.along.size & -footprint.along.size, footprint.panel & -footprint.panel, target_.lanes});
      out.loop(Loop::serial, panels, [&](Emitter& in_panel, Expr panel) {
        in_panel.loop(Loop::serial, footprint.panel / side, [&](Emitter& in_strip, Expr strip) {
          in_strip.loop(Loop::serial, divide_up(rows, side), [&](Emitter& in_square, Expr square) {
            transpose(footprint, start, square * side, panel * footprint.panel + strip * side, side, in_square);
          });
        });
      });
    } else {
      out.loop(Loop::serial, rows, [&](Emitter& outer, Expr a) {
        outer.loop(Loop::serial, panels, [&](Emitter& in_panel, Expr panel) {
          in_vectors(in_panel, footprint.panel,
                     [&](Emitter& inner, Expr b) { move(inner, a, panel * footprint.panel + b); });
        });
      });
    }
  }

  /// Loads `side` vectors along the source and stores them across, exchanging ever smaller blocks in between.
  void transpose(const Footprint& footprint, Expr start, Expr a, Expr b, std::int64_t side, Emitter& out) const {
    out.loop(side > 1 ? Loop::lane : Loop::serial, side, [&](Emitter& here, Expr lane) {
      std::vector<Expr> rows;
      for (std::int64_t i = 0; i < side; ++i)
        rows.push_back(here.load(source(footprint, start, a + lane, b + i), footprint.type()));
      const Expr own = resize(lane, i32);
      for (std::size_t block = rows.size() / 2; block > 0; block /= 2) {
        const Expr bit = like(own, static_cast<Bits>(block)), is_low = equal(own & bit, 0);
        for (std::size_t i = 0; i < rows.size(); ++i) {
          if ((i & block) != 0) continue;
          const Expr upper = here.shuffle(rows[i], own ^ bit, static_cast<int>(side));
          const Expr lower = here.shuffle(rows[i + block], own ^ bit, static_cast<int>(side));
          rows[i] = select(is_low, rows[i], lower);
          rows[i + block] = select(is_low, upper, rows[i + block]);
        }
      }
      for (std::int64_t i = 0; i < side; ++i)
        here.store(footprint.place(zero_, a + i, b + lane), rows[static_cast<std::size_t>(i)]);
    });
  }

  void compute(const For& loop, const std::vector<Footprint>& footprints, Loop kind, Expr start, Expr count, Expr half,
               Emitter& out) const {
    out.loop(kind, count, [&](Emitter& inside, Expr step) {
      Block body = loop.body;
      redirect(body, footprints, half, step);
      Cloner(pool_).replace(loop.index, start + step).copy(body, inside.block());
    });
  }

  void emit_packed(const For& loop, const std::vector<Footprint>& footprints, Emitter& out) const {
    Expr has_work = pool_.truth(true);
    for (const TileAxis& axis : axes_)
      if (axis.overshoots()) has_work = has_work & less(axis.origin + axis.first, axis.axis.extent);
    const Expr extent = maximum(loop.extent, zero_);
    out.loop(Loop::serial, divide_up(extent, depth_), [&](Emitter& round, Expr part) {
      const Expr start = part * depth_;
      round.add(Barrier{});
      for (const Footprint& footprint : footprints) pack(footprint, start, round);
      round.add(Barrier{});
      round.when(has<Barrier>(loop.body) ? pool_.truth(true) : has_work, [&](Emitter& busy) {
        compute(loop, footprints, Loop::serial, start, minimum(pool_.index(depth_), extent - start), zero_, busy);
      });
    });
  }

  /// Two halves of group memory take turns: the next part is on its way from memory while this one is used. Using both
  /// in each step makes their addresses constants, but tempts a compiler that is left free to take too many registers.
  void emit_pipelined(const For& loop, const std::vector<Footprint>& footprints, Emitter& out) const {
    const std::int64_t together = kernel_.occupancy > 0 ? 2 : 1;
    const Expr extent = maximum(loop.extent, zero_), depth = pool_.index(depth_), rounds = extent / (together * depth_);
    const auto use_part = [&](Emitter& here, Expr round, Expr within, Loop kind) {
      const Expr start = (round * together + within) * depth_, half = together == 2 ? within : round % 2;
      // Equal forms, but NVIDIA's compilers are a tenth apart on them.
      const Expr next = together == 2 ? start + depth : (round + 1) * depth_,
                 other = together == 2 ? negate(half) + 1 : (round + 1) % 2;
      std::vector<Store> stores;
      for (const Footprint& footprint : footprints)
        std::ranges::copy(fetch(footprint, next, other, here), std::back_inserter(stores));
      compute(loop, footprints, kind, start, kind == Loop::unrolled ? depth : minimum(depth, extent - start), half,
              here);
      for (const Store& store : stores) here.add(store);
      here.add(Barrier{});
    };
    out.add(Barrier{});
    for (const Footprint& footprint : footprints) copy(footprint, zero_, out);
    out.add(Barrier{});
    out.loop(Loop::serial, rounds, [&](Emitter& inside, Expr round) {
      inside.loop(Loop::unrolled, together,
                  [&](Emitter& here, Expr within) { use_part(here, round, within, Loop::unrolled); });
    });
    const Expr rest = extent % (together * depth_);
    if (together == 1) return compute(loop, footprints, Loop::serial, rounds * depth_, rest, rounds % 2, out);
    out.loop(Loop::serial, divide_up(rest, depth_),
             [&](Emitter& here, Expr within) { use_part(here, rounds, within, Loop::serial); });
  }

  std::span<const TileAxis> axes_;
  std::vector<Axis> plain_axes_;
  std::int64_t depth_;
  const Kernel& kernel_;
  const Target& target_;
  Pool& pool_;
  Expr zero_;
  std::int64_t used_ = 0;
  std::unordered_map<Expr, std::vector<Footprint>> footprints_;  ///< By the index of their loop.
};

}  // namespace

std::vector<Stageable> find_stageable(const Block& body, std::span<const Axis> axes, const ExprSet& excused) {
  const ExprSet own = private_values(body, axes);
  const BufferSet written = written_buffers(body);
  std::vector<Stageable> found;
  const std::function<void(const Block&, const For*)> visit = [&](const Block& block, const For* loop) {
    for (const Stmt& stmt : block) {
      if (const For* inner = stmt.as<For>(); inner != nullptr && !own.contains(inner->index)) visit(inner->body, inner);
      const Load* load = stmt.as<Load>();
      if (load == nullptr || !load->from.buffer->is_global() || written.contains(load->from.buffer) ||
          uses_any(load->from.index, own))
        continue;
      if (loop != nullptr && !uses(load->from.index, loop->index)) continue;
      if (!std::ranges::all_of(conjuncts(load->from.mask), [&](Expr term) { return excused.contains(term); })) continue;
      Stageable& candidate = found.emplace_back(Stageable{load, loop, {}});
      for (std::size_t axis = 0; axis < axes.size(); ++axis)
        if (uses(load->from.index, axes[axis].index)) candidate.axes.push_back(axis);
    }
  };
  visit(body, nullptr);
  return found;
}

Block stage_tiles(const Block& body, std::span<const TileAxis> axes, int depth, const Kernel& kernel,
                  Context& context) {
  return Stager(axes, depth, kernel, context).run(body);
}

}  // namespace gale::passes
