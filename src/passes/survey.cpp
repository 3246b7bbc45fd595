#include "passes/survey.hpp"

#include "ir/divergence.hpp"
#include "passes/records.hpp"
#include "passes/split_sums.hpp"
#include "passes/spread.hpp"
#include "passes/stage.hpp"
#include "passes/triangles.hpp"
#include "passes/unroll.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace gale::passes {
namespace {

constexpr std::int64_t largest_estimate = std::int64_t{1} << 40;

std::int64_t times(std::int64_t a, std::int64_t b) {
  return b > 0 && a > largest_estimate / b ? largest_estimate : a * b;
}

/// Relative memory traffic of an access when neighbouring threads differ by one in `index`.
double traffic(const Use& use, Expr index) {
  const std::optional<std::int64_t> stride = constant_stride(use.access->index, index);
  const double lines = !stride        ? 8
                       : *stride == 0 ? 0.25
                                      : static_cast<double>(std::min<std::int64_t>(std::abs(*stride), 8));
  return use.writes ? 2 * lines : lines;
}

bool is_aligned(const Use& use, Expr index) {
  if (constant_stride(use.access->index, index) != 1) return true;
  const Polynomial rest = Polynomial::of(use.access->index) - Polynomial::of(index);
  return (use.writes ? rest : rest.without_constant()).divisor() %
             std::min<std::int64_t>(4, buffer_alignment / use.type.bytes()) ==
         0;
}

class Surveyor {
 public:
  Surveyor(const Nest& nest, Context& context) : nest_(nest), context_(context) {}

  Survey run() {
    for (const Axis& axis : nest_.axes) {
      const std::int64_t unknown = nest_.axes.size() == 1 ? 1 << 22 : 4096;
      result_.extents.push_back(std::clamp<std::int64_t>(
          axis.extent.constant().value_or(std::min(unknown, axis.extent.range().high)), 1, largest_estimate));
      result_.iterations = times(result_.iterations, result_.extents.back());
    }
    result_.size = std::max<std::int64_t>(code_size(nest_.body), 1);
    for (const Axis& axis : nest_.axes) {
      ExprSet& loaded = loaded_along_[axis.index] = Divergence(nest_.body, {axis.index}, 0).varying_values();
      loaded.erase(axis.index);
    }
    visit(nest_.body, 1);
    result_.work = std::max<std::int64_t>(result_.work, 1);
    order_axes();
    look_at_accesses();
    count_fresh_bytes();
    look_for_reuse();
    look_for_team();
    result_.sum_steps = std::clamp<std::int64_t>(splittable_steps(nest_, context_).value_or(0), 0, largest_estimate);
    return result_;
  }

 private:
  struct Weighted {
    Use use;
    double weight;
  };

  Expr index_of(int axis) const { return nest_.axes[static_cast<std::size_t>(axis)].index; }

  /// 0 where it depends on the data.
  std::int64_t steps_of(const For& loop) const {
    if (const std::optional<Bits> known = loop.extent.constant())
      return std::clamp<std::int64_t>(*known, 1, largest_estimate);
    if (const std::optional<double> mean = mean_of(maximum(loop.extent, like(loop.extent, 0)), nest_.axes))
      return static_cast<std::int64_t>(std::clamp<double>(*mean, 1, largest_estimate));
    const bool is_loaded = uses_any(loop.extent, defined_values(nest_.body));
    return is_loaded ? 0 : std::clamp<std::int64_t>(loop.extent.range().high, 1, 1024);
  }

  void visit(const Block& block, std::int64_t weight) {
    Block straight;
    for (const Stmt& stmt : block) {
      for (const Use& use : own_uses(stmt))
        if (use.buffer()->is_global() || use.buffer()->space == Space::local)
          (use.buffer()->is_global() ? accesses_ : own_accesses_).push_back({use, static_cast<double>(weight)});
      std::int64_t steps = 1;
      if (stmt.is<For, While>()) {
        steps = stmt.is<For>() ? steps_of(*stmt.as<For>()) : 0;
        result_.has_loops = true;
        std::int64_t state = 0;
        const BufferSet own = declared_buffers(only(stmt));
        for (const Buffer* buffer : written_buffers(only(stmt)))
          if (!buffer->is_shared() && !own.contains(buffer))
            state += buffer->is_variable() ? std::max(4, buffer->type.bytes()) : buffer->constant_bytes();
        result_.state_bytes = std::max(result_.state_bytes, state);
      }
      for_each_operand(stmt,
                       [&](Expr operand) { result_.calls_functions = result_.calls_functions || is_costly(operand); });
      if (blocks_of(stmt).empty()) straight.push_back(stmt);
      for (const Block* inner : blocks_of(stmt)) visit(*inner, times(weight, steps == 0 ? 32 : steps));
    }
    result_.work = std::min(result_.work + times(weight, code_size(straight)), largest_estimate);
  }

  /// Whether the place depends on something loaded that differs along the axis with this index.
  bool is_gathered(const Use& use, Expr index) const { return uses_any(use.access->index, loaded_along_.at(index)); }
  double traffic_across(const Use& use, Expr index) const { return is_gathered(use, index) ? 8 : traffic(use, index); }

  double traffic_along(Expr index, bool stores_only = false) const {
    double sum = 0;
    for (const auto& [use, weight] : accesses_)
      sum += stores_only && !use.writes ? 0 : weight * traffic_across(use, index);
    return sum;
  }

  void order_axes() {
    const double wanted = context_.target.is_cpu() ? context_.target.lanes : 8;
    std::vector<int> order(nest_.axes.size());
    std::iota(order.rbegin(), order.rend(), 0);
    std::ranges::stable_sort(order, {}, [&](int axis) {
      const double idle = std::max(1.0, wanted / static_cast<double>(result_.extents[static_cast<std::size_t>(axis)]));
      return (1 + traffic_along(index_of(axis))) * idle;
    });
    result_.x = order[0];
    if (order.size() > 1) result_.y = order[1];
  }

  void look_at_accesses() {
    const Expr x = index_of(result_.x);
    result_.has_uneven_loops = any_statement(nest_.body, [&](const Stmt& stmt) {
      const For* loop = stmt.as<For>();
      return loop == nullptr ? stmt.is<While>()
                             : (uses(loop->extent, x) && !is_long_triangle(*loop, nest_.axes)) ||
                                   uses_any(loop->extent, loaded_along_.at(x));
    });
    result_.is_aligned = result_.is_contiguous = true;
    for (const auto& [use, weight] : accesses_) {
      result_.element_bytes = std::max(result_.element_bytes, use.type.bytes());
      const std::int64_t stride = std::abs(constant_stride(use.access->index, x).value_or(0));
      const std::int64_t cycles = stride > longest_record ? (use.writes ? 8 : 3) : is_gathered(use, x) ? 2 : stride / 8;
      // Lanes that have left an uneven loop still pay for its long strides.
      const bool has_idle_lanes = result_.has_uneven_loops && stride > longest_record;
      result_.far_cost += static_cast<std::int64_t>(weight) * cycles * (has_idle_lanes ? 4 : 1);
      result_.has_records = result_.has_records || (stride > 1 && stride <= longest_record);
      result_.loops_share_loads = result_.loops_share_loads || (weight > 1 && !uses(use.access->index, x));
      result_.is_aligned = result_.is_aligned && is_aligned(use, x);
      result_.is_contiguous =
          result_.is_contiguous &&
          (std::abs(constant_stride(use.access->index, x).value_or(2)) <= 1 || use.stmt->is<Atomic>());
    }
    for (const auto& [use, weight] : own_accesses_)
      if (use.writes && is_gathered(use, x)) result_.far_cost += static_cast<std::int64_t>(weight) * 8;
    if (accesses_.empty()) result_.element_bytes = 4;
    if (result_.y < 0) return;
    const Expr y = index_of(result_.y);
    std::vector<std::pair<const Buffer*, Polynomial>> loads;
    for (const auto& [use, weight] : accesses_)
      if (!use.writes && uses(use.access->index, y))
        loads.emplace_back(use.buffer(), Polynomial::of(use.access->index));
    // Clamps hide the shift, but several loads of one array along both axes are a neighbourhood all the same, unless
    // they are in different planes of it.
    result_.has_neighbours = std::ranges::any_of(loads, [&](const auto& load) {
      const std::int64_t row = std::max(result_.extents[static_cast<std::size_t>(result_.x)],
                                        std::abs(load.second.stride(y).value_or(Polynomial()).constant().value_or(0)));
      return std::ranges::count_if(loads, [&](const auto& other) {
               return other.first == load.first && other.second.uses_any({x}) &&
                      std::abs((other.second - load.second).constant_term() / row) <= 16;
             }) >= 3;
    });
  }

  void count_fresh_bytes() {
    const BufferSet fresh = write_only_buffers(nest_.body);
    if (!has_constant_extents(nest_)) return;
    for (const auto& [use, weight] : accesses_)
      if (fresh.contains(use.buffer()) && use.buffer()->bytes.is(Op::constant))
        result_.fresh_bytes +=
            std::min(use.buffer()->constant_bytes(),
                     times(result_.iterations, static_cast<std::int64_t>(weight) * use.type.bytes()));
  }

  void look_for_reuse() {
    const Block squared = square_up(nest_.body, nest_.axes, {}, context_.pool).body;
    const std::vector<Stageable> loads = find_stageable(squared, nest_.axes);
    const auto only_along = [](const Stageable& load, int used, int unused) {
      return std::ranges::contains(load.axes, static_cast<std::size_t>(used)) &&
             !std::ranges::contains(load.axes, static_cast<std::size_t>(unused));
    };
    const int count = static_cast<int>(nest_.axes.size());
    double best = 0;
    for (int x = count - 1; x >= 0; --x) {
      for (int y = count - 1; y >= 0; --y) {
        Survey::Reuse reuse{x, y, 0, 0, 0, 0};
        for (const Stageable& load : loads) {
          if (load.loop == nullptr || (!only_along(load, x, y) && !only_along(load, y, x))) continue;
          (only_along(load, x, y) ? reuse.x_bytes : reuse.y_bytes) += load.load->result.type().bytes();
          reuse.steps = std::max({reuse.steps, steps_of(*load.loop), std::int64_t{1}});
          reuse.step_size = std::max(reuse.step_size, code_size(load.loop->body));
        }
        const double cost = 1 + traffic_along(index_of(x), true);
        if (reuse.x_bytes == 0 || reuse.y_bytes == 0 || (result_.reuse && cost >= best)) continue;
        best = cost;
        result_.reuse = reuse;
      }
    }
    for (const Stageable& load : loads)
      for (const std::size_t axis : load.axes)
        if (load.loop == nullptr && constant_stride(load.load->from.index, nest_.axes[axis].index) == 1 &&
            static_cast<int>(axis) != result_.x &&
            std::abs(constant_stride(load.load->from.index, index_of(result_.x)).value_or(64)) >= 16)
          result_.transposed = static_cast<int>(axis);
  }

  void look_for_team() {
    const std::vector<const For*> loops = find_spreadable(nest_, context_);
    if (loops.empty()) return;
    Survey::Team team{0, false, true, false, false};
    double along_loops = 0, along_axis = 0;
    ExprSet loaded = defined_values(nest_.body);
    for (const Axis& counted : counted_loops(nest_.body)) loaded.erase(counted.index);
    std::int64_t rows = 1, entries = largest_estimate;
    for (const Axis& axis : nest_.axes)
      rows = times(rows, std::max<std::int64_t>(context_.facts.peek(axis.extent).value_or(1), 1));
    BufferSet seen;
    for (const For* loop : loops) {
      for (const auto& [buffer, uses] : uses_by_buffer(loop->body))
        if (!buffer->is_variable() && !seen.insert(buffer).second && std::ranges::any_of(uses, &Use::reads))
          team.has_passes = true;
      team.steps = std::max(team.steps, steps_of(*loop));
      for (const Use& use : uses_in(loop->body)) {
        if (!use.buffer()->is_global()) continue;
        const double weight =
            std::ranges::find(accesses_, use.access, [](const Weighted& known) { return known.use.access; })->weight;
        const bool is_indirect = uses_any(use.access->index, loaded);
        if (is_indirect && constant_stride(use.access->index, loop->index) == 1)
          entries = std::min(entries, context_.facts.peek(use.buffer()->bytes).value_or(entries * use.type.bytes()) /
                                          use.type.bytes());
        const double along = is_indirect && !uses(use.access->index, loop->index) ? 8 : traffic(use, loop->index),
                     across = traffic_across(use, index_of(result_.x));
        // What is gathered either way says nothing.
        const double counts = is_indirect && along == across ? 0 : weight;
        along_loops += counts * along;
        along_axis += counts * across;
        team.is_aligned = team.is_aligned && is_aligned(use, loop->index);
        team.streams_along_axis =
            team.streams_along_axis ||
            (uses(use.access->index, loop->index) && constant_stride(use.access->index, index_of(result_.x)) == 1 &&
             constant_stride(use.access->index, loop->index) != 1);
        team.shares_loads = team.shares_loads || (!is_indirect && !uses(use.access->index, index_of(result_.x)));
      }
    }
    if (entries < largest_estimate) team.mean_steps = std::max<std::int64_t>(entries / rows, 1);
    team.suits_memory = 1.5 * along_loops < along_axis;
    result_.team = team;
  }

  const Nest& nest_;
  Context& context_;
  Survey result_;
  std::vector<Weighted> accesses_, own_accesses_;   ///< To global arrays, and to an iteration's own.
  std::unordered_map<Expr, ExprSet> loaded_along_;  ///< By the index of an axis.
};

}  // namespace

Survey survey(const Nest& nest, Context& context) { return Surveyor(nest, context).run(); }

}  // namespace gale::passes
