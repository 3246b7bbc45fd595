#include "runtime/variants.hpp"

#include "ir/text.hpp"
#include "ir/work_item.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/settings.hpp"
#include "runtime/variant_format.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace gale::runtime {
namespace {

using ir::Expr;
using ir::Range;
using Field = ir::WorkItemField;

/// After this many variants of a kernel on a device, the numbers that have differed stay symbols.
constexpr std::size_t most_specialised = 4;

/// Bounds that let index arithmetic stay in 32 bits, and sizes stay positive, without fixing the value.
Range range_around(ir::Bits value, ir::Type type) {
  for (const std::int64_t high : {std::int64_t{1} << 30, (std::int64_t{1} << 33) - 4, std::int64_t{1} << 48})
    if (value >= 0 && value <= high) return {0, std::min(high, full_range(type).high)};
  return full_range(type);
}

Expr input_at(ir::Function& function, Field field, int dimension) {
  const ir::Path path = work_item_path(field, dimension);
  const auto found = std::ranges::find_if(function.values, [&](const ir::ValueInput& input) {
    return input.path == path && input.symbol.type() == ir::i64;
  });
  return found != function.values.end()
             ? found->symbol
             : function.values.emplace_back(ir::ValueInput{function.pool->variable(ir::i64), path}).symbol;
}

/// Adds the inputs that the kernel does not read itself.
passes::GridSymbols grid_of(ir::Function& function) {
  passes::GridSymbols grid;
  for (int d = 0; d < 3; ++d)
    grid.dimensions[static_cast<std::size_t>(d)] = {
        input_at(function, Field::global_size, d), input_at(function, Field::local_size, d),
        input_at(function, Field::group_id, d), input_at(function, Field::local_id, d),
        input_at(function, Field::global_id, d)};
  return grid;
}

}  // namespace

bool Variant::fits(const Situation& situation, ir::Evaluator& evaluator) const {
  if (!is_for(situation)) return false;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    const ir::Bits value = situation.numbers[i];
    if (!Range{value, value}.within(ranges[i])) return false;
    if (symbols[i].is(ir::Op::variable)) evaluator.set(symbols[i], value);
  }
  return std::ranges::all_of(guards, [&](Expr guard) { return evaluator(guard) != 0; });
}

VariantCache::VariantCache(std::string text, bool has_grid)
    : text_(std::move(text)), has_grid_(has_grid), signature_(ir::parse(text_)) {
  const ir::BufferSet written = written_buffers(signature_.body);
  for (const ir::MemoryInput& input : signature_.memories) writes_.push_back(written.contains(input.buffer));
  const std::vector<Expr> used = free_values(signature_.body);
  std::unordered_map<Expr, Role> grid_roles;
  if (has_grid) {
    const passes::GridSymbols grid = grid_of(signature_);
    const bool has_own_groups = !ignores_groups(signature_.body, grid);
    for (const auto& [global_size, local_size, group_id, local_id, global_id] : grid.dimensions) {
      grid_roles[local_size] = has_own_groups                            ? Role::fixed
                               : std::ranges::contains(used, local_size) ? Role::integer
                                                                         : Role::free;
      grid_roles[group_id] = grid_roles[local_id] = grid_roles[global_id] = Role::free;
    }
  }
  for (const auto& [symbol, path] : signature_.values)
    roles_.push_back(grid_roles.contains(symbol) ? grid_roles[symbol]
                     : symbol.type().is_float()  ? Role::free
                                                 : Role::integer);
  signature_.body.clear();
}

std::vector<Range> VariantCache::ranges_for(const Situation& situation, const Variant* earlier) const {
  std::vector<Range> ranges;
  for (std::size_t i = 0; i < situation.numbers.size(); ++i) {
    const ir::Bits value = situation.numbers[i];
    const bool is_value = i < roles_.size();
    const ir::Type type = is_value ? signature_.values[i].symbol.type() : ir::i64;
    const Role role = is_value ? roles_[i] : Role::integer;
    const bool has_differed = earlier != nullptr && earlier->ranges[i] != Range{value, value};
    if (role == Role::free || (role == Role::integer && situation.changes[i] == Situation::Change::at_will))
      ranges.push_back(full_range(type));
    else if (role == Role::integer && situation.changes[i] == Situation::Change::by_rebind)
      ranges.push_back(range_around(value, type));
    else if (role == Role::integer && has_differed)
      ranges.push_back({std::min(range_around(value, type).low, earlier->ranges[i].low),
                        std::max(range_around(value, type).high, earlier->ranges[i].high)});
    else
      ranges.push_back({value, value});
  }
  return ranges;
}

const Variant& VariantCache::find(const Situation& situation, Queue& queue) {
  const std::scoped_lock lock(mutex_);
  std::vector<const Variant*> alike;
  for (const Variant& variant : variants_)
    if (variant.is_for(situation)) alike.push_back(&variant);
  const bool may_specialise = alike.size() < most_specialised;
  std::vector<Range> ranges = ranges_for(situation, nullptr);
  for (const Variant* variant : alike) {
    ir::Evaluator evaluator;
    const auto is_wide_enough = [](Range wanted, Range has) { return wanted.within(has); };
    if ((may_specialise ? variant->ranges == ranges : std::ranges::equal(ranges, variant->ranges, is_wide_enough)) &&
        variant->fits(situation, evaluator))
      return *variant;
  }
  if (!may_specialise) {
    for (const Variant* earlier : alike) {
      const std::vector<Range> wider = ranges_for(situation, earlier);
      for (std::size_t i = 0; i < ranges.size(); ++i)
        ranges[i] = {std::min(ranges[i].low, wider[i].low), std::max(ranges[i].high, wider[i].high)};
    }
  }
  return variants_.emplace_back(obtain(situation, ranges, queue));
}

std::string VariantCache::key_of(const Situation& situation, const std::vector<Range>& ranges) const {
  const Device::Description& device = situation.device->description();
  const passes::Options& options = situation.options;
  std::string key =
      fmt::format("{}\n{}\n{}\n{} {} {} {} {} {} {} {}\n{}\n{}", file_identity(module_path(device.backend)),
                  device.name, device.compiler, device.target.units, static_cast<int>(options.math),
                  options.schedule_rank, options.nest_ranks, options.fuses, options.checks, situation.layout.leaders,
                  situation.layout.is_private, options.compiler_flags, text_);
  for (const auto [low, high] : ranges) key += fmt::format(" {} {}", low, high);
  return key;
}

Variant VariantCache::obtain(const Situation& situation, const std::vector<Range>& ranges, Queue& queue) const {
  const auto blank = [&] { return Variant{situation.device, situation.options, situation.layout, ranges}; };
  std::string key = key_of(situation, ranges);
  // Variants that differ only in their guards have successive keys.
  for (; const std::optional<std::string> bytes = read_settings().print_ir ? std::nullopt : read_cached(key);
       key += '+') {
    Variant variant = blank();
    try {
      decode(*bytes, variant);
    } catch (const Error&) {
      break;
    }
    if (ir::Evaluator evaluator; variant.fits(situation, evaluator)) return variant;
  }

  Variant variant = blank();
  queue.timed(Profile::Event::Kind::compile, *situation.device, 0, [&] {
    passes::Compilation compilation = lower(situation, variant);
    if (!compilation.kernels.empty()) variant.executable = situation.device->compile(compilation, situation.options);
    variant.program = std::move(compilation.program);
    if (has_disk_cache()) write_cached(key, encode(variant));
  });
  ++queue.profile.compilations;
  return variant;
}

std::string VariantCache::listing(const Variant& variant, const Situation& situation) const {
  Variant again{variant.device, variant.options, variant.layout, variant.ranges};
  return variant.device->listing(lower(situation, again).kernels, variant.options.math);
}

template <class Use>
auto VariantCache::specialise(const Situation& situation, Variant& variant, Use use) const {
  ir::Function function = ir::parse(text_, std::make_shared<ir::Pool>(),
                                    situation.options.checks ? ir::Divisors::marked : ir::Divisors::plain);
  ir::Pool& pool = *(variant.pool = function.pool);
  std::optional<passes::GridSymbols> grid = has_grid_ ? std::optional(grid_of(function)) : std::nullopt;

  ir::Facts facts;
  ir::Cloner copy(pool);
  for (std::size_t i = 0; i < situation.numbers.size(); ++i) {
    const bool is_value = i < function.values.size();
    const ir::Type type = is_value ? function.values[i].symbol.type() : ir::i64;
    const Range range = variant.ranges[i];
    const Expr symbol = variant.symbols.emplace_back(range.low == range.high ? pool.constant(type, range.low)
                                                                             : pool.variable(type, range));
    if (symbol.is(ir::Op::variable) && (!is_value || roles_[i] != Role::free))
      facts.add_symbol(symbol, situation.numbers[i]);
    if (is_value) copy.replace(function.values[i].symbol, symbol);
  }

  passes::Context context{pool, facts, situation.device->description().target, situation.options,
                          read_settings().print_ir};
  std::unordered_map<const ir::Buffer*, std::size_t> inputs;
  const auto number = [&](std::size_t memory, std::size_t which) {
    return variant.symbols[function.values.size() + 2 * memory + which];
  };
  for (std::size_t m = 0; m < function.memories.size(); ++m) {
    variant.buffers.push_back(situation.layout.leaders[m] == m ? pool.array(ir::Space::global, number(m, 1))
                                                               : variant.buffers[situation.layout.leaders[m]]);
    const ir::MemoryInput& input = function.memories[m];
    inputs[input.buffer] = m;
    const std::size_t own = function.memories.size() + m;
    const std::string name = input.name.empty() ? fmt::format("argument {}", input.path.argument + 1) : input.name;
    context.arrays.add({variant.buffers[m], number(m, 0), number(own, 0), number(own, 1), pool.text(name)});
  }
  walk_mutable(function.body, [&](ir::Stmt& stmt) {
    for_each_access(stmt, [&](ir::Access& access, ir::Type type) {
      const auto input = inputs.find(access.buffer);
      if (input == inputs.end()) return;
      context.arrays.note_access(input->second, stmt);
      access = {variant.buffers[input->second], access.index + number(input->second, 0) / type.bytes(), access.mask};
    });
  });
  if (grid)
    for (auto& [global_size, local_size, group_id, local_id, global_id] : grid->dimensions)
      for (Expr* symbol : {&global_size, &local_size, &group_id, &local_id, &global_id}) *symbol = copy(*symbol);

  for (std::size_t m = 0; m < function.memories.size(); ++m)
    if (situation.layout.is_private[m]) context.temporaries.insert(variant.buffers[m]);
  auto result = use(copy(function.body), grid, std::move(context));
  variant.guards = facts.guards();
  return result;
}

passes::Compilation VariantCache::lower(const Situation& situation, Variant& variant) const {
  return specialise(situation, variant, passes::compile);
}

void VariantCache::inspect(const Situation& situation, Variant& variant, const Inspector& use) const {
  specialise(situation, variant, [&](ir::Block body, const auto& grid, passes::Context context) {
    use(std::move(body), grid, std::move(context));
    return true;
  });
}

passes::Fusion VariantCache::try_fusion(const Situation& situation) const {
  Variant trial{situation.device, situation.options, situation.layout, ranges_for(situation, nullptr)};
  return specialise(situation, trial, [](ir::Block body, const auto& /*grid*/, passes::Context context) {
    return passes::try_fusion(std::move(body), std::move(context));
  });
}

}  // namespace gale::runtime
