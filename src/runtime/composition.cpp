#include "runtime/composition.hpp"

#include "ir/text.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace gale::runtime {
namespace {

using Kernels = std::vector<const VariantCache*>;

struct Verdict {
  Situation situation;
  std::string obstacle;
};

struct Composition {
  std::shared_ptr<VariantCache> kernel;
  std::vector<Verdict> verdicts{};
};

/// Kernels live as long as the process, so their addresses name them.
struct Compositions {
  std::mutex mutex;
  std::map<Kernels, Composition> all;
};

Compositions& compositions() {
  static auto& instance = *new Compositions;  // Drivers must not be called after main.
  return instance;
}

template <class T>
void extend(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

std::string text_of(const Kernels& kernels) {
  ir::Function whole;
  int arguments = 0;
  for (const VariantCache* kernel : kernels) {
    ir::Function part = ir::parse(kernel->text(), whole.pool);
    const int first = arguments;
    const auto move_along = [&](auto& input) { arguments = std::max(arguments, (input.path.argument += first) + 1); };
    std::ranges::for_each(part.values, move_along);
    std::ranges::for_each(part.memories, move_along);
    extend(whole.values, part.values);
    extend(whole.memories, part.memories);
    append(whole.body, std::move(part.body));
  }
  return print(whole);
}

Composition* composition_of(std::span<const Task* const> tasks) {
  constexpr std::size_t most = 4096;
  Kernels kernels;
  for (const Task* task : tasks) kernels.push_back(task->fusible()->kernel.get());
  auto& [mutex, all] = compositions();
  const std::scoped_lock held(mutex);
  if (const auto found = all.find(kernels); found != all.end()) return &found->second;
  if (all.size() >= most) return nullptr;
  return &all.emplace(kernels, Composition{std::make_shared<VariantCache>(text_of(kernels), false)}).first->second;
}

std::unique_ptr<KernelRun> start(const Composition& composition, std::span<const Task* const> tasks) {
  KernelCall call{.kernel = composition.kernel, .joins_tasks = true};
  Inputs inputs;
  std::vector<Region> arrays;
  for (const Task* task : tasks) {
    extend(call.value_changes, task->fusible()->value_changes);
    extend(call.contents_change, task->fusible()->contents_change);
    extend(inputs.values, task->inputs().values);
    extend(inputs.contents, task->inputs().contents);
    extend(arrays, task->arrays());
  }
  return std::make_unique<KernelRun>(std::move(call), std::move(inputs), std::move(arrays));
}

/// After many trials of a pair with different numbers, the last stands for the rest.
std::optional<std::string> recall(const Composition& pair, const Situation& situation) {
  constexpr int most_trials = 32;
  const std::scoped_lock held(compositions().mutex);
  int alike = 0;
  for (const auto& [known, obstacle] : pair.verdicts)
    if (known.device == situation.device && known.options == situation.options && known.layout == situation.layout &&
        known.changes == situation.changes && (known.numbers == situation.numbers || ++alike == most_trials))
      return obstacle;
  return std::nullopt;
}

}  // namespace

std::unique_ptr<KernelRun> start_together(std::span<const Task* const> tasks) {
  const Composition* composition = composition_of(tasks);
  return composition != nullptr ? start(*composition, tasks) : nullptr;
}

std::string fusion_obstacle(const Task& first, const Task& second, const std::vector<Region>& arrays, Device& device,
                            const passes::Options& options) {
  const std::array tasks{&first, &second};
  Composition* pair = composition_of(tasks);
  if (pair == nullptr) return "the process has fused as many different tasks as it may";
  const std::unique_ptr<KernelRun> both = start(*pair, tasks);
  both->set_arrays(arrays);
  const Situation& situation = both->situation_on(device, options);
  if (const std::optional<std::string> known = recall(*pair, situation)) return *known;

  const auto try_alone = [&](const Task& task, auto own_arrays) {
    KernelRun run(*task.fusible(), task.inputs(), task.arrays());
    run.set_arrays({own_arrays, own_arrays + std::ssize(task.arrays())});
    return run.kernel().try_fusion(run.situation_on(device, options));
  };
  const std::string obstacle = [&]() -> std::string {
    const passes::Fusion a = try_alone(first, arrays.begin());
    const passes::Fusion b =
        a.nests ? try_alone(second, arrays.begin() + std::ssize(first.arrays())) : passes::Fusion();
    if (!a.nests || !b.nests) return "one of them prints, can fail, or updates elements through a loaded index";
    if (a.nests == 0 || b.nests == 0) return "one of them has no parallel loop";
    const passes::Fusion together = pair->kernel->try_fusion(situation);
    if (together.nests && together.nests < *a.nests + *b.nests) return {};
    return together.obstacles.size() > a.obstacles.size() + b.obstacles.size()
               ? together.obstacles[a.obstacles.size()]
               : "a sequential loop or a branch is in the way";
  }();
  const std::scoped_lock held(compositions().mutex);
  pair->verdicts.push_back({situation, obstacle});
  return obstacle;
}

}  // namespace gale::runtime
