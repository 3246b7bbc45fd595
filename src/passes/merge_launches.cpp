#include "passes/merge_launches.hpp"

#include <algorithm>

namespace gale::passes {
namespace {

bool are_independent(const Kernel& a, const Kernel& b) {
  const auto disturbs = [](const Kernel& writer, const Kernel& other) {
    const BufferSet written = written_buffers(writer.body);
    return std::ranges::any_of(uses_in(other.body), [&](const Use& use) {
      return use.buffer()->is_global() && written.contains(use.buffer());
    });
  };
  return !disturbs(a, b) && !disturbs(b, a);
}

bool fit_together(const Kernel& a, const Kernel& b) {
  const auto has_shared_arrays = [](const Kernel& kernel) {
    return std::ranges::any_of(declared_buffers(kernel.body), &Buffer::is_shared);
  };
  if (!a.groups.is_constant(1) || !b.groups.is_constant(1)) return false;
  return a.members() == 1 || b.members() == 1 ||
         (a.threads == b.threads && a.lanes == b.lanes && !(has_shared_arrays(a) && has_shared_arrays(b)));
}

Kernel joined(const Kernel& first, const Kernel& second, Pool& pool) {
  Kernel result = first.members() > 1 ? first : second;
  result.body.clear();
  Emitter out(pool, result.body);
  for (const Kernel* part : {&first, &second}) {
    Cloner cloner(pool);
    if (part->thread.is(Op::variable)) cloner.replace(part->thread, result.thread);
    if (part->lane.is(Op::variable)) cloner.replace(part->lane, result.lane);
    if (part == &second && result.members() > 1) out.add(Barrier{});
    out.when(part->members() > 1 ? pool.truth(true) : equal(result.member(), 0), cloner(part->body));
  }
  return result;
}

}  // namespace

void merge_launches(Block& host, std::vector<Kernel>& kernels, const Buffer* log, Pool& pool) {
  const auto kernel_of = [&](const Stmt& stmt) {
    return stmt.is<Launch>() ? &kernels[static_cast<std::size_t>(stmt.as<Launch>()->kernel)] : nullptr;
  };
  const auto reports = [&](const Kernel& kernel) { return written_buffers(kernel.body).contains(log); };
  for (auto stmt = host.begin(); stmt != host.end(); ++stmt) {
    for (Block* inner : blocks_of(*stmt)) merge_launches(*inner, kernels, log, pool);
    Kernel* moving = kernel_of(*stmt);
    if (moving == nullptr || !moving->groups.is_constant(1) || reports(*moving)) continue;
    for (auto later = stmt + 1; later != host.end(); ++later) {
      Kernel* other = kernel_of(*later);
      if (other != nullptr && fit_together(*moving, *other)) {
        *other = joined(*moving, *other, pool);
        moving->body.clear();
        break;
      }
      const bool is_bookkeeping =
          later->is<Declare, Load, Store, Accumulate>() &&
          std::ranges::all_of(own_uses(*later), [](const Use& use) { return use.buffer()->is_variable(); });
      if (other != nullptr ? !are_independent(*moving, *other) : !is_bookkeeping) break;
    }
  }
  std::erase_if(host, [&](const Stmt& stmt) { return stmt.is<Launch>() && kernel_of(stmt)->body.empty(); });
}

}  // namespace gale::passes
