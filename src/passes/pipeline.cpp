#include "passes/pipeline.hpp"

#include "ir/text.hpp"
#include "ir/verify.hpp"
#include "passes/accumulations.hpp"
#include "passes/align.hpp"
#include "passes/atomics.hpp"
#include "passes/barriers.hpp"
#include "passes/canonicalise.hpp"
#include "passes/certain_faults.hpp"
#include "passes/check_parallel.hpp"
#include "passes/checks.hpp"
#include "passes/dead_code.hpp"
#include "passes/fission.hpp"
#include "passes/form_nests.hpp"
#include "passes/fragments.hpp"
#include "passes/fuse.hpp"
#include "passes/heuristic.hpp"
#include "passes/hoist.hpp"
#include "passes/limits.hpp"
#include "passes/math_modes.hpp"
#include "passes/merge_launches.hpp"
#include "passes/narrow.hpp"
#include "passes/reshape.hpp"
#include "passes/row_buffers.hpp"
#include "passes/scattered_updates.hpp"
#include "passes/split_launches.hpp"
#include "passes/temporaries.hpp"
#include "passes/unroll.hpp"
#include "passes/vectorise.hpp"
#include "passes/widen.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

Expr work_of(const Block& block, const ExprSet& inner, Pool& pool) {
  constexpr std::int64_t unknown_steps = 64, most = std::int64_t{1} << 30;
  Expr work = pool.index(0);
  Block straight;
  for (const Stmt& stmt : block) {
    const For* loop = stmt.as<For>();
    const Expr steps =
        loop != nullptr &&
                !contains(loop->extent, [&](Expr node) { return inner.contains(node) || node.type().is_vector(); })
            ? minimum(resize(loop->extent, i64), pool.index(most))
            : pool.index(loop != nullptr    ? std::min(loop->extent.range().high, unknown_steps * 16)
                         : stmt.is<While>() ? unknown_steps
                                            : 1);
    for (const Block* nested : blocks_of(stmt))
      work = minimum(work + steps * work_of(*nested, inner, pool), pool.index(most));
    if (blocks_of(stmt).empty()) straight.push_back(stmt);
  }
  return work + code_size(straight);
}

/// Checks name iterations by the loops that the user wrote.
void reshape(Block& body, Context& context) {
  if (!context.options.checks && reshape_loops(body, context.pool, context.facts)) canonicalise(body, context.pool);
}

void normalise(Block& body, Context& context) {
  canonicalise(body, context.pool);
  reshape(body, context);
}

void find_nests(Block& body, Context& context) {
  form_nests(body, context.pool, context.facts);
  if (!context.options.fuses || context.options.checks) return;
  fuse_nests(body, context);
  remove_temporaries(body, context.temporaries, context.pool, context.facts);
}

class Pipeline {
 public:
  explicit Pipeline(Context context) : context_(std::move(context)), pool_(context_.pool) {}

  Compilation run(Block body, const std::optional<GridSymbols>& grid) {
    const bool prints = any_statement(
        body, [](const Stmt& stmt) { return stmt.is<Report>() && stmt.as<Report>()->kind == Report::Kind::print; });
    program_.log.buffer = pool_.array(Space::global, 8 * (Log::header_words + (prints ? Log::print_words : 0)));
    const bool has_own_groups = grid && !ignores_groups(body, *grid);
    if (grid && !has_own_groups) body = as_parallel_loops(body, *grid, pool_);
    if (!grid && has<Barrier, Shuffle, Collective>(body))
      fail("a kernel that uses a KernelContext needs a Grid: task(id, Grid({{n}}), kernel, ...)");

    show("specialised", body);
    const Runner runner{.is_work_item = grid.has_value()};
    // Canonical code may have lost a local array, together with a wrong index into it.
    std::optional<std::string> fault = find_certain_local_overrun(body, runner, context_);
    canonicalise(body, pool_);
    if (!fault && !has_own_groups) fault = find_certain_fault(body, runner, context_);
    reshape(body, context_);
    show("canonical", body);
    if (const std::optional<Violation> violation = grid ? std::nullopt : check_parallel_loops(body))
      fail("{} (at {}, with these arguments)", violation->message, violation->where);
    if (fault) throw Error(*fault);
    apply_math_mode(body, context_);
    check_floats(body, context_);
    note_effects(body, has_own_groups);

    if (has_own_groups) {
      launch_groups(as_grid_work(body, *grid, context_));
    } else if (context_.options.standalone == Options::Standalone::one_thread) {
      Emitter host(pool_, program_.host);
      schedule({{}, {}, std::move(body)}, host);
    } else {
      if (context_.options.checks) {
        program_.shadows = add_checks(body, runner, program_.log, context_);
        show("checked", body);
      }
      find_nests(body, context_);
      if (!context_.options.checks) open_row_buffers(body, context_);
      show("fused", body);
      const UsesByBuffer left = uses_by_buffer(body);
      for (const Buffer* buffer : context_.temporaries)
        if (!left.contains(buffer) && program_.effects.erase(buffer) > 0)
          context_.notes.emplace_back("a temporary is removed");
      program_.host =
          split_launches(body, context_, [&](Nest nest, Emitter& host) { schedule(std::move(nest), host); });
      merge_launches(program_.host, kernels_, program_.log.buffer, pool_);
      lower_accumulations(program_.host, pool_, Targets::all);
    }

    walk_mutable(program_.host, [&](Stmt& stmt) {
      if (Launch* start = stmt.as<Launch>()) *start = lower(static_cast<std::size_t>(start->kernel));
    });
    show("host", program_.host);
    program_.scratch = context_.scratch;
    if (!program_.log.messages.empty()) program_.scratch.push_back(program_.log.buffer);
    program_.notes = std::move(context_.notes);
    return {std::move(program_), std::move(lowered_)};
  }

 private:
  void show(std::string_view stage, const Block& block) const {
    if (context_.prints_ir) fmt::print(stderr, "-- {}\n{}", stage, print(block));
  }

  void note_effects(const Block& body, bool has_own_groups) {
    for (const Use& use : uses_in(body)) {
      if (!use.buffer()->is_global()) continue;
      Program::Effect& effect = program_.effects.try_emplace(use.buffer(), false, pool_.truth(false)).first->second;
      if (use.writes && !std::exchange(effect.writes, true) && !has_own_groups)
        effect.overwrites = overwrites(body, use.buffer(), context_.facts);
    }
  }

  void explain(const Nest& nest, const Schedule& chosen) {
    if (nest.axes.empty()) return context_.note(nest.where, "sequential code, run by one thread of the device");
    context_.note(nest.where, fmt::format("a nest of {} parallel loop{}, scheduled as {}", nest.axes.size(),
                                          nest.axes.size() > 1 ? "s" : "", describe(chosen)));
    BufferSet indexed;
    for (const Use& use : uses_in(nest.body))
      if (use.buffer()->space == Space::local && !use.access->index.is(Op::constant) && !use.stmt->where.empty() &&
          !has_action(chosen, Action::Kind::spread) && indexed.insert(use.buffer()).second)
        context_.note(use.stmt->where, "keeps a local array in memory instead of registers, since its index varies");
    walk(nest.body, [&](const Stmt& stmt) {
      if (is_loop(stmt, Loop::parallel) && !has_action(chosen, Action::Kind::spread))
        context_.note(
            stmt.where,
            "stays inside each iteration: its bounds vary, or the code around it must run once for all of it");
      else if (stmt.is<While>())
        context_.note(stmt.where, "is neither tiled nor spread: its number of iterations is not known when it starts");
      else if (stmt.is<For>() && nest.axes.size() > 1 && !has_action(chosen, Action::Kind::stage) &&
               !has_action(chosen, Action::Kind::spread))
        context_.note(stmt.where,
                      "is not tiled: it is short, or its loads are not shared along two of the parallel loops");
    });
  }

  void launch_groups(GridWork work) {
    check_own_arrays(work.body);
    if (const std::optional<std::string> fault = find_certain_fault(work, context_)) throw Error(*fault);
    if (context_.options.checks) {
      program_.shadows = add_checks(work, program_.log, context_);
      show("checked", work.body);
    }
    lower_reports(work.body, program_.log, pool_);
    Emitter host(pool_, program_.host);
    launch(as_kernel(std::move(work), context_), "the grid's own groups", host);
  }

  void schedule(Nest nest, Emitter& host) {
    if (std::ranges::any_of(nest.axes, [](const Axis& axis) { return axis.extent.range().high <= 0; })) return;
    const std::string_view where = nest.where;
    check_iterations(nest, context_, host);
    check_own_arrays(nest.body);
    lower_reports(nest.body, program_.log, pool_);
    settle_accumulations(nest, context_);
    hoist_loads(nest, context_);
    align_stores(nest, context_);
    show("nest", nest.body);
    const std::vector<Schedule> ranked = rank_schedules(nest, context_);
    require(!ranked.empty(), "a nest has no schedule");
    const Options& options = context_.options;
    const std::size_t number = program_.choices.size();
    const int rank = number < options.nest_ranks.size() ? options.nest_ranks[number] : options.schedule_rank;
    const Schedule& chosen = ranked[static_cast<std::size_t>(rank) % ranked.size()];
    program_.choices.push_back(static_cast<int>(ranked.size()));
    explain(nest, chosen);
    std::string origin = fmt::format("{}: {}", where, describe(chosen));
    for (Kernel& kernel : apply_schedule(std::move(nest), chosen, context_))
      launch(std::move(kernel), std::exchange(origin, fmt::format("{}: combines the groups' totals", where)), host);
  }

  void launch(Kernel kernel, std::string origin, Emitter& host) {
    host.add(Launch{static_cast<int>(kernels_.size())});
    kernels_.push_back(std::move(kernel));
    origins_.push_back(std::move(origin));
  }

  Launch lower(std::size_t index) {
    Kernel& kernel = kernels_[index];
    lower_fragments(kernel, program_.log, context_);
    check_group_memory(kernel, context_);
    lower_accumulations(kernel.body, pool_, Targets::all);
    tidy(kernel.body, pool_);
    show("scheduled", kernel.body);
    emulate_shuffles(kernel, context_);
    make_barriers_uniform(kernel, pool_);
    if (context_.target.is_cpu()) {
      serialise_threads(kernel, pool_);
      tidy(kernel.body, pool_);
      narrow_integers(kernel, pool_);
      vectorise(kernel.body, pool_);
      lower_atomics(kernel.body, context_);
    } else {
      if (!context_.target.has_sound_barriers && has<Barrier>(kernel.body)) serialise_threads(kernel, pool_);
      lower_atomics(kernel.body, context_);
      widen_accesses(kernel.body, pool_);
      narrow_integers(kernel, pool_);
    }
    remove_dead_code(kernel.body);
    show("lowered", kernel.body);
    for (const Use& use : uses_in(kernel.body))
      if (use.access->index.type().is_vector() && use.buffer()->is_global() && !use.stmt->where.empty())
        context_.note(use.stmt->where,
                      "is done lane by lane in places, where neighbouring iterations' elements are not adjacent");
    const LoweredKernel& lowered =
        lowered_.emplace_back(with_parameters(std::move(kernel), std::move(origins_[index])));
    program_.kernels.push_back(lowered.interface());
    ExprSet inner = defined_values(lowered.code.body);
    if (lowered.code.group.is(Op::variable)) inner.insert(lowered.code.group);
    if (lowered.code.thread.is(Op::variable)) inner.insert(lowered.code.thread);
    Launch start{static_cast<int>(lowered_.size()) - 1, lowered.code.groups, work_of(lowered.code.body, inner, pool_),
                 lowered.values};
    for (const LoweredKernel::Argument& argument : lowered.buffers) start.buffers.push_back(argument.buffer);
    return start;
  }

  LoweredKernel with_parameters(Kernel kernel, std::string origin) const {
    LoweredKernel result{std::move(kernel), fmt::format("gale_kernel_{}", program_.kernels.size()), std::move(origin)};
    const Kernel& code = result.code;
    const BufferSet written = written_buffers(code.body);
    BufferSet seen;
    for (const Use& use : uses_in(code.body))
      if (use.buffer()->is_global() && seen.insert(use.buffer()).second)
        result.buffers.push_back({use.buffer(), written.contains(use.buffer())});
    result.values = free_values(code.body);
    const std::string fault = find_fault(code.body, result.values);
    require(fault.empty(), fault);
    std::erase_if(result.values, [&](Expr value) { return value == code.group || value == code.thread; });
    return result;
  }

  Context context_;
  Pool& pool_;
  Program program_;
  std::vector<Kernel> kernels_;
  std::vector<LoweredKernel> lowered_;
  std::vector<std::string> origins_;
};

}  // namespace

KernelInterface LoweredKernel::interface() const {
  KernelInterface result{name, code.threads, {}, {}};
  for (const Argument& argument : buffers) result.writes.push_back(argument.is_written);
  for (const Expr value : values) result.value_bytes.push_back(value.type().bytes());
  return result;
}

std::optional<Block> with_nests(Block body, const std::optional<GridSymbols>& grid, Context& context) {
  if (grid && !ignores_groups(body, *grid)) return std::nullopt;
  if (grid) body = as_parallel_loops(body, *grid, context.pool);
  normalise(body, context);
  find_nests(body, context);
  return body;
}

Fusion try_fusion(Block body, Context context) {
  normalise(body, context);
  if (has<Report, Barrier, Shuffle, Collective>(body) || may_have_scattered_updates(body) || check_parallel_loops(body))
    return {};
  find_nests(body, context);
  int count = 0;
  for_each_nest(body, [&](const Stmt&) { ++count; });
  return {count, std::move(context.obstacles)};
}

Compilation compile(Block body, const std::optional<GridSymbols>& grid, Context context) {
  return Pipeline(std::move(context)).run(std::move(body), grid);
}

}  // namespace gale::passes
