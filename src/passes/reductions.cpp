#include "passes/reductions.hpp"

#include "passes/accumulations.hpp"

#include <algorithm>
#include <bit>

namespace gale::passes {
namespace {

using Values = std::vector<Expr>;

/// Visits the elements of a private copy, the group's members side by side.
void for_each_element(const Privatised& entry, const Kernel& kernel, Emitter& out, const Emitter::LoopBody& body) {
  const Expr count = entry.original->bytes / entry.type.bytes();
  out.loop(Loop::serial, divide_up(count, kernel.members()), [&](Emitter& inside, Expr round) {
    const Expr index = round * kernel.members() + kernel.member();
    inside.when(less(index, count), [&](Emitter& here) { body(here, index); });
  });
}

/// Adds another thread's or group's total to this thread's.
void fold(const Reduction& reduction, const Values& total, Emitter& out) {
  Accumulate update = reduction.target;
  update.to = whole(reduction.variables[0], out.pool());
  update.value = total[0];
  update.followers.clear();
  for (std::size_t i = 1; i < total.size(); ++i)
    update.followers.push_back({whole(reduction.variables[i], out.pool()), total[i]});
  update.is_keyed = total.size() > 1;
  out.add(std::move(update));
}

void apply(const Reduction& reduction, const Values& total, Emitter& out) {
  Accumulate update = reduction.target;
  update.value = total[0];
  // The target need not exist if no iteration touched it.
  update.to.mask = total.size() > 1 ? ~equal(total[1], no_key(out.pool())) : differs_from_identity(update.op, total[0]);
  for (std::size_t i = 0; i < update.followers.size(); ++i) update.followers[i].value = total[i + 2];
  out.add(std::move(update));
}

Values own_total(const Reduction& reduction, Emitter& out) {
  Values total;
  for (const Buffer* variable : reduction.variables) total.push_back(out.load(variable));
  return total;
}

/// Rows of `length` words, one for each variable.
struct Table {
  const Buffer* buffer;
  std::int64_t length;

  Access place(std::size_t row, Type type, Expr column) const {
    return element(buffer, column + static_cast<std::int64_t>(row) * length * (8 / type.bytes()));
  }
  void write(const Values& values, Expr column, Emitter& out) const {
    for (std::size_t row = 0; row < values.size(); ++row)
      out.store(place(row, values[row].type(), column), values[row]);
  }
  Values read(const Reduction& reduction, Expr column, Emitter& out) const {
    Values values;
    for (const Buffer* variable : reduction.variables)
      values.push_back(out.load(place(values.size(), variable->type, column), variable->type));
    return values;
  }
};

/// Leaves the group's total with its first member.
void combine_in_group(const Reduction& reduction, const Table& table, const Kernel& kernel, Emitter& out) {
  Pool& pool = out.pool();
  const int rounds = static_cast<int>(std::bit_width(static_cast<unsigned>(kernel.members() - 1)));
  out.loop(Loop::serial, rounds, [&](Emitter& inside, Expr round) {
    const Expr distance = binary(Op::lshr, pool.index(std::int64_t{1} << (rounds - 1)), round);
    table.write(own_total(reduction, inside), kernel.member(), inside);
    inside.add(Barrier{});
    inside.when(less(kernel.member(), minimum(distance, negate(distance) + kernel.members())),
                [&](Emitter& here) { fold(reduction, table.read(reduction, kernel.member() + distance, here), here); });
    inside.add(Barrier{});
  });
}

}  // namespace

std::int64_t reduction_bytes(const Nest& nest, int members) {
  std::int64_t rows = 0;
  for (const Reduction& reduction : nest.reductions) rows = std::max(rows, std::ssize(reduction.variables));
  return rows * members * 8;
}

void start_reductions(const Nest& nest, const Kernel& kernel, Emitter& out) {
  Pool& pool = out.pool();
  for (const Reduction& reduction : nest.reductions) {
    for (const Buffer* variable : reduction.variables) out.declare(variable);
    out.store(reduction.variables[0], identity(reduction.target.op, reduction.target.type, pool));
    if (reduction.variables.size() > 1) out.store(reduction.variables[1], no_key(pool));
  }
  for (const Privatised& entry : nest.privatised) {
    out.declare(entry.copy);
    for_each_element(entry, kernel, out, [&](Emitter& here, Expr index) {
      here.store(element(entry.copy, index), identity(entry.op, entry.type, pool));
    });
  }
  if (!nest.privatised.empty()) out.add(Barrier{});
}

std::optional<Nest> finish_reductions(const Nest& nest, const Kernel& kernel, Context& context, Emitter& out) {
  Pool& pool = context.pool;
  if (!nest.privatised.empty()) out.add(Barrier{});
  for (const Privatised& entry : nest.privatised) {
    for_each_element(entry, kernel, out, [&](Emitter& here, Expr index) {
      const Expr total = here.load(element(entry.copy, index), entry.type);
      here.atomic(Atomic::Kind::combine, entry.op, {entry.original, index, differs_from_identity(entry.op, total)},
                  total);
    });
  }
  if (nest.reductions.empty()) return std::nullopt;

  const std::int64_t groups = kernel.groups.range().high;
  const Table shared{out.declare(pool.array(Space::group, reduction_bytes(nest, kernel.members()))), kernel.members()};
  Nest finish{{}, {{pool.counter(kernel.groups), kernel.groups}}, {}};
  Emitter later(pool, finish.body);
  for (const Reduction& reduction : nest.reductions) {
    combine_in_group(reduction, shared, kernel, out);
    const Table totals{groups > 1 ? context.add_scratch(std::ssize(reduction.variables) * groups * 8) : nullptr,
                       groups};
    out.when(equal(kernel.member(), 0), [&](Emitter& first) {
      if (groups > 1)
        totals.write(own_total(reduction, first), kernel.group, first);
      else
        apply(reduction, own_total(reduction, first), first);
    });
    if (groups > 1) fold(reduction, totals.read(reduction, finish.axes[0].index, later), later);
  }
  finish.reductions = nest.reductions;
  return groups > 1 ? std::optional(std::move(finish)) : std::nullopt;
}

}  // namespace gale::passes
