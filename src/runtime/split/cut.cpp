#include "runtime/split/cut.hpp"

#include "ir/text.hpp"
#include "passes/accumulations.hpp"
#include "passes/check_parallel.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace gale::runtime {
namespace {

using ir::Accumulate;
using ir::Expr;

ir::Block code_of(const passes::Nest& nest) {
  ir::Block code = nest.prelude;
  append(code, passes::in_loops(ir::Loop::parallel, nest.axes, nest.body, nest.where));
  return code;
}

/// Plans share kernels, as they do those of tasks.
VariantCache& kernel_for(const std::string& text) {
  static std::mutex mutex;
  static auto& all = *new std::map<std::string, VariantCache>;  // Drivers must not be called after main.
  const std::scoped_lock held(mutex);
  return all.try_emplace(text, text, false).first->second;
}

/// An atomic that combines, as the accumulation that it is if nothing uses its result.
std::optional<Accumulate> update_of(const ir::Stmt& stmt) {
  if (const auto* update = stmt.as<Accumulate>()) return *update;
  const auto* atomic = stmt.as<ir::Atomic>();
  if (atomic == nullptr || atomic->kind != ir::Atomic::Kind::combine) return std::nullopt;
  return Accumulate{atomic->op, atomic->value.type(), atomic->at, atomic->value};
}

bool sums_floats(const ir::Stmt& stmt) {
  const std::optional<Accumulate> update = update_of(stmt);
  return update && passes::depends_on_order(*update);
}

std::int64_t size_of(ByteRange range) { return std::max<std::int64_t>(range.size(), 0); }

/// Joins the sections of a buffer until no two of them belong together.
template <class Together>
void join(std::vector<Section>& sections, Together together) {
  for (std::size_t a = 0; a < sections.size();) {
    const auto other = std::ranges::find_if(sections, [&](const Section& b) {
      return &b != &sections[a] && b.buffer == sections[a].buffer && together(sections[a], b);
    });
    if (other == sections.end()) {
      ++a;
      continue;
    }
    Section& own = sections[a];
    own.sites.insert(own.sites.end(), other->sites.begin(), other->sites.end());
    own.whole = {hull(own.whole.touched, other->whole.touched), hull(own.whole.written, other->whole.written)};
    a -= other < sections.begin() + static_cast<std::ptrdiff_t>(a) ? 1 : 0;
    sections.erase(other);
  }
}

}  // namespace

SplitNest::SplitNest(passes::Nest nest, const passes::Context& context)
    : nest_(std::move(nest)),
      pool_(context.pool),
      arrays_(context.arrays),
      code_(code_of(nest_)),
      values_(free_values(code_)),
      reach_(code_) {}

bool SplitNest::has_same_reach(std::span<const ir::Bits> a, std::span<const ir::Bits> b) const {
  for (std::size_t i = 0; i < values_.size(); ++i)
    if (a[i] != b[i] && reach_.depends_on(values_[i])) return false;
  return true;
}

bool SplitNest::has_inner_sums() const {
  return any_statement(nest_.body, [](const ir::Stmt& stmt) {
    return stmt.is<ir::For, ir::While>() && any_statement(only(stmt), sums_floats);
  });
}

Cut::Cut(SplitNest& nest, std::span<const ir::Bits> values, const Places& places, Math math) : nest_(nest) {
  ir::Evaluator evaluator;
  for (std::size_t i = 0; i < values.size(); ++i) {
    evaluator.set(nest.values_[i], values[i]);
    if (nest.reach_.depends_on(nest.values_[i])) known_[nest.values_[i]] = {values[i], values[i]};
  }
  for (const Reach::Site& site : nest.reach_.sites()) valid_.push_back(places.at(site.buffer()).valid);
  choose_axis(evaluator, math);
  if (extent_ == 0) return;
  form_sections();
  for (Section& section : sections_) find_combination(section, math);

  auto form = nest.forms_.find({axis_, section_of_});
  if (form == nest.forms_.end()) form = nest.forms_.emplace(std::pair(axis_, section_of_), make_form(values)).first;
  kernel_ = form->second.kernel;
  for (std::size_t s = 0; s < sections_.size(); ++s) {
    const auto& [start, bytes, holds] = form->second.coverage[s];
    evaluator.set(start, sections_[s].whole.touched.begin);
    evaluator.set(bytes, sections_[s].whole.touched.size());
    sections_[s].is_overwritten = evaluator(holds) != 0;
  }
}

std::vector<ByteRange> Cut::reach(std::size_t axis, Iterations iterations) const {
  Reach::Ranges known = known_;
  if (nest_.is_parallel()) known[nest_.nest_.axes[axis].index] = {iterations.first, iterations.end() - 1};
  std::vector<ByteRange> touched = nest_.reach_(std::move(known));
  for (std::size_t site = 0; site < touched.size(); ++site)
    touched[site] = (touched[site] & valid_[site]).empty() ? ByteRange() : touched[site] & valid_[site];
  return touched;
}

std::vector<Window> Cut::windows(Iterations iterations) const {
  const std::vector<ByteRange> touched = reach(axis_, iterations);
  std::vector<Window> windows(sections_.size());
  for (std::size_t site = 0; site < touched.size(); ++site) {
    Window& window = windows[section_of_[site]];
    const ByteRange range = touched[site] & sections_[section_of_[site]].whole.touched;
    if (range.empty()) continue;
    window.touched = hull(window.touched, range);
    if (nest_.reach_.sites()[site].writes) window.written = hull(window.written, range);
  }
  return windows;
}

void Cut::choose_axis(ir::Evaluator& evaluator, Math math) {
  const std::vector<ir::Axis>& axes = nest_.nest_.axes;
  if (axes.empty()) return;
  if (std::ranges::any_of(axes, [&](const ir::Axis& axis) { return evaluator(axis.extent) <= 0; })) {
    extent_ = 0;
    return;
  }
  // Only the parts of the outermost axis keep the order of the iterations.
  const bool keeps_order = any_statement(nest_.code_, [&](const ir::Stmt& stmt) {
    return (math == Math::strict && sums_floats(stmt)) ||
           (stmt.is<Accumulate>() && !stmt.as<Accumulate>()->followers.empty());
  });
  std::int64_t least = 0;
  for (std::size_t axis = 0; axis < (keeps_order ? 1 : axes.size()); ++axis) {
    const std::int64_t extent = evaluator(axes[axis].extent);
    const std::vector<ByteRange> touched = reach(axis, {extent / 2, 1});
    const std::int64_t bytes =
        std::transform_reduce(touched.begin(), touched.end(), std::int64_t{0}, std::plus(), size_of);
    if (axis > 0 && bytes >= least / 4) continue;
    least = bytes;
    axis_ = axis;
    extent_ = extent;
  }
}

void Cut::form_sections() {
  const std::vector<Reach::Site>& sites = nest_.reach_.sites();
  const std::vector<ByteRange> whole = reach(axis_, {0, extent_});
  for (std::size_t site = 0; site < sites.size(); ++site)
    sections_.push_back({sites[site].buffer(),
                         sites[site].uses[0].stmt->where,
                         {site},
                         {whole[site], sites[site].writes ? whole[site] : ByteRange()}});

  const std::array samples{reach(axis_, {0, 1}), reach(axis_, {extent_ / 2, 1}), reach(axis_, {extent_ - 1, 1})};
  const auto sampled = [](const Section& section, const std::vector<ByteRange>& sample) {
    ByteRange range;
    for (const std::size_t site : section.sites) range = hull(range, sample[site]);
    return range;
  };
  // Any division of the loads is right. Neighbours share a section so that the kernel can share their loads.
  join(sections_, [&](const Section& a, const Section& b) {
    constexpr std::int64_t slack = 256;
    bool meet = false;
    for (const std::vector<ByteRange>& sample : samples) {
      const ByteRange x = sampled(a, sample), y = sampled(b, sample);
      if (x.empty() || y.empty()) continue;
      if (hull(x, y).size() > 2 * (x.size() + y.size()) + slack) return false;
      meet = true;
    }
    return meet && a.whole.written.empty() && b.whole.written.empty();
  });
  join(sections_, [](const Section& a, const Section& b) {
    return !(a.whole.written.empty() && b.whole.written.empty()) && !(a.whole.touched & b.whole.touched).empty();
  });
  // Each costs the kernel two parameters.
  constexpr std::size_t most_sections = 32;
  if (sections_.size() > most_sections) join(sections_, [](const Section&, const Section&) { return true; });

  section_of_.resize(sites.size());
  for (std::size_t s = 0; s < sections_.size(); ++s) {
    for (const std::size_t site : sections_[s].sites) section_of_[site] = s;
    for (const std::vector<ByteRange>& sample : samples)
      sections_[s].least_bytes = std::max(sections_[s].least_bytes, sampled(sections_[s], sample).size());
  }
}

void Cut::find_combination(Section& section, Math math) const {
  if (section.whole.written.empty()) return;
  const Reach& reach = nest_.reach_;
  std::vector<ir::Use> uses;
  for (const std::size_t site : section.sites)
    uses.insert(uses.end(), reach.sites()[site].uses.begin(), reach.sites()[site].uses.end());
  section.depends_on_order = std::ranges::any_of(uses, [](const ir::Use& use) { return sums_floats(*use.stmt); });
  const std::optional<Accumulate> model = update_of(*uses[0].stmt);
  if (!model || (section.depends_on_order && math == Math::strict)) return;

  const auto section_at = [&](const ir::Access& access, ir::Type type) {
    return section_of_[reach.site_of(access, type)];
  };
  const auto is_one_element = [&](const ir::Access& access, ir::Type type) {
    return access.buffer->is_global() && sections_[section_at(access, type)].whole.touched.size() == type.bytes();
  };
  const auto is_target = [](const ir::Use& use) {
    return use.stmt->is<ir::Atomic>() || use.access == &use.stmt->as<Accumulate>()->to;
  };
  const ir::ExprSet used = used_values(nest_.code_);
  const auto is_alike = [&](const ir::Use& use) {
    const std::optional<Accumulate> update = update_of(*use.stmt);
    if (!update || update->op != model->op || use.type != uses[0].type || is_target(use) != is_target(uses[0]) ||
        !passes::commute(*update, *model) || (use.stmt->is<ir::Atomic>() && used.contains(definition_of(*use.stmt))))
      return false;
    // A later part wins only with a better value, which is right where the first of equals wins.
    return std::ranges::all_of(update->followers, [&](const ir::Store& follower) {
      return !update->last_on_ties && !update->is_keyed && is_one_element(update->to, update->type) &&
             same_place(update->to, update->type, model->to, model->type) &&
             is_one_element(follower.to, follower.value.type()) &&
             (follower.to.is_unmasked() || follower.to.mask == update->to.mask);
    });
  };
  if (!std::ranges::all_of(uses, is_alike)) return;
  section.combination = {model->op, uses[0].type};
  if (!is_target(uses[0])) section.combination->leader = section_at(model->to, model->type);
}

ir::Block Cut::through(ir::Block block, std::span<const ir::Buffer* const> buffers,
                       std::span<const Expr> starts) const {
  walk_mutable(block, [&](ir::Stmt& stmt) {
    for_each_access(stmt, [&](ir::Access& access, ir::Type type) {
      if (!access.buffer->is_global()) return;
      const std::size_t s = section_of_[nest_.reach_.site_of(access, type)];
      access = {buffers[s], resize(access.index, ir::i64) - starts[s] / type.bytes(), access.mask};
    });
  });
  return block;
}

SplitNest::Form Cut::make_form(std::span<const ir::Bits> values) const {
  ir::Pool& pool = nest_.pool_;
  ir::Function function;
  int arguments = 0;
  const auto add_value = [&](Expr symbol) {
    return function.values.emplace_back(ir::ValueInput{symbol, ir::Path{arguments++, {0}}}).symbol;
  };
  ir::Facts facts;
  for (std::size_t i = 0; i < values.size(); ++i) facts.add_symbol(add_value(nest_.values_[i]), values[i]);
  const auto natural = [&] { return pool.variable(ir::i64, {0, std::int64_t{1} << 48}); };
  const Expr first = add_value(pool.variable(ir::i64)), count = add_value(pool.variable(ir::i64));

  SplitNest::Form form;
  std::vector<const ir::Buffer*> buffers;
  std::vector<Expr> section_starts;
  for (const Section& section : sections_) {
    const auto& [start, bytes, holds] = form.coverage.emplace_back(SplitNest::Form::Coverage{natural(), natural(), {}});
    facts.add_symbol(start, section.whole.touched.begin);
    facts.add_symbol(bytes, section.whole.touched.size());
    section_starts.push_back(start);
    buffers.push_back(pool.array(ir::Space::global, bytes));
    const std::string_view name = nest_.arrays_.place(nest_.reach_.sites()[section.sites[0]].uses[0]).name;
    function.memories.push_back(
        {ir::MemoryInput::Kind::array, buffers.back(), ir::Path{arguments++, {0}}, {}, std::string(name)});
  }
  const ir::Block whole = through(nest_.code_, buffers, section_starts);
  for (std::size_t s = 0; s < buffers.size(); ++s) form.coverage[s].holds = overwrites(whole, buffers[s], facts);

  const std::vector<Expr> zeros(buffers.size(), pool.index(0));
  passes::Nest part = nest_.nest_;
  part.prelude = through(std::move(part.prelude), buffers, zeros);
  part.body = through(std::move(part.body), buffers, zeros);
  // A loop that cannot have two iterations may do what others may not, so its extent must still show that.
  if (nest_.is_parallel() && part.axes[axis_].extent.range().high > 1) {
    ir::Axis& axis = part.axes[axis_];
    const Expr index = pool.counter(count);
    ir::ExprMap global_index{{axis.index, resize(first + index, axis.index.type())}};
    substitute_all(part.body, global_index);
    axis = {index, count};
  }
  function.body = code_of(part);
  // Text has no ranges, and that of a short outer loop's index may be what bounds an extent.
  ir::ExprMap bounded;
  for (ir::ValueInput& input : function.values) {
    constexpr std::int64_t longest = 1 << 16;
    const ir::Type type = input.symbol.type();
    const auto [low, high] = input.symbol.range();
    if (type != ir::i64 || low < 0 || high > longest) continue;
    const Expr any = pool.variable(type);
    bounded[std::exchange(input.symbol, any)] = minimum(maximum(any, pool.index(low)), pool.index(high));
  }
  substitute_all(function.body, bounded);
  form.kernel = &kernel_for(print(function));
  return form;
}

}  // namespace gale::runtime
