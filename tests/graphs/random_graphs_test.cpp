// The one rule as a property: random plans and host accesses leave every array as plain calls leave its twin.

#include "../support/compare.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gale::test {
namespace {

using Word = std::uint32_t;
using Words = Array<Word>;

void overwrite(const Words& in, Words& out, int count, Word key) {
  for (int i : parallel(count)) out[i] = 3 * in[i] + key;
}

void update(const Words& in, Words& out, int count, Word key) {
  for (int i : parallel(count)) out[i] += in[i] ^ key;
}

void write_some(const Words& in, Words& out, int count, Word key) {
  for (int i : parallel(count))
    if ((in[i] ^ key) % 3 == 0) out[i] = key;
}

void reduce(const Words& in, Words& out, int count, Word key) {
  for (int i : parallel(count)) out[0] += in[i] * key;
}

void chain(const Words& in, Words& out, int count, Word key) {
  for (int i = 0; i < count; ++i) out[i] = key += in[i];
}

/// How far the arguments of a kernel may overlap before its iterations depend on each other.
enum class Overlap : std::uint8_t { none, identical, any };

struct Kernel {
  void (*function)(const Words&, Words&, int, Word);
  Overlap allowed;
};

constexpr std::array<Kernel, 5> kernels{{{overwrite, Overlap::identical},
                                         {update, Overlap::identical},
                                         {write_some, Overlap::none},
                                         {reduce, Overlap::none},
                                         {chain, Overlap::any}}};

constexpr std::array modes{Transfer::first_execution, Transfer::every_execution, Transfer::under_demand};

// Slices are whole blocks, which keeps alignment from multiplying the variants of each kernel.
constexpr int block = 64, blocks = 4, array_size = blocks * block, array_count = 4;

struct Region {
  int array, offset, length;
};

Overlap overlap_of(const Region& a, const Region& b) {
  if (a.array != b.array || a.offset + a.length <= b.offset || b.offset + b.length <= a.offset) return Overlap::none;
  return a.offset == b.offset ? Overlap::identical : Overlap::any;
}

struct Task {
  Kernel kernel;
  Region in, out;
  bool uses_temporary = false;  ///< The kernel writes a temporary, and a second task updates `out` from that.
  std::string name{};
  int count = 0;
  Word key = 0;
};

bool is_valid(const Task& task) { return task.uses_temporary || overlap_of(task.in, task.out) <= task.kernel.allowed; }

struct Plan {
  std::deque<Task> tasks;  ///< The graphs refer to each count and key, so tasks must not move.
  std::unique_ptr<ExecutionPlan> execution;
};

class RandomGraphs : public AgainstHost, public testing::WithParamInterface<int> {
 protected:
  void start() {
    seed(GetParam());
    for (int array = 0; array < array_count; ++array) {
      arrays_[array] = random_array<Word>(array_size);
      twins_[array] = Words::copy_of(arrays_[array]);
    }
    for (Plan& plan : plans_) rebuild(plan);
  }

  void take_step() {
    switch (random_value(0, 16)) {
      case 0: return rebuild(pick(plans_));
      case 1: return write_element();
      case 2: return fill_region();
      case 3: return expect_region(random_region());
      case 4: return toggle_span();
      case 5: return use_span();
      case 6: pick(plans_).execution->with_device(random_device()); return;
      case 7: return move_task(pick(plans_));
      case 8: return exchange_arrays(pick(plans_));
      case 9: pick(plans_).execution->free_device_memory(); return;
      default: return execute(pick(plans_));
    }
  }

  void finish() {
    for (Plan& plan : plans_) plan.execution.reset();
    wait_for_executions();
    for (int array = 0; array < array_count; ++array) expect_region({array, 0, array_size});
  }

 private:
  struct KeptSpan {
    Region region;
    Span<Word> view;
  };

  template <class Choices>
  auto pick(Choices& choices) -> decltype(choices[0]) {
    return choices[random_value<std::size_t>(0, choices.size() - 1)];
  }

  bool one_in(int cases) { return random_value(1, cases) == 1; }
  Word random_word() { return random_value(Word{0}, ~Word{0}); }
  Device random_device() { return one_in(4) ? device("cpu") : tested_device(); }

  Region random_region() {
    const int array = random_value(0, array_count - 1);
    if (one_in(2)) return {array, 0, array_size};
    const int first = random_value(0, blocks - 1);
    return {array, first * block, random_value(1, blocks - first) * block};
  }

  Words tested(const Region& region) const { return arrays_[region.array].slice(region.offset, region.length); }
  Words twin(const Region& region) const { return twins_[region.array].slice(region.offset, region.length); }

  Task random_task() {
    while (true) {
      Task task{pick(kernels), random_region(), random_region(), one_in(5)};
      if (is_valid(task)) return task;
    }
  }

  void add_to(TaskGraph& graph, const std::string& id, const Task& task) {
    const auto count = std::ref(task.count);
    const auto key = std::ref(task.key);
    const Words out =
        task.uses_temporary ? graph.temporary<Word>(one_in(2) ? Size(count) : Size(array_size)) : tested(task.out);
    graph.task(id, task.kernel.function, tested(task.in), out, count, key);
    if (task.uses_temporary) graph.task(id + " update", update, out, tested(task.out), count, key);
  }

  void call_on_twins(const Task& task) const {
    Words out = twin(task.out), temporary(array_size);
    task.kernel.function(twin(task.in), task.uses_temporary ? temporary : out, task.count, task.key);
    if (task.uses_temporary) update(temporary, out, task.count, task.key);
  }

  ImmutableTaskGraph random_graph(const std::string& name, Plan& plan) {
    TaskGraph graph(name);
    for (int left = random_value(1, 3); left > 0; --left) {
      Task& task = plan.tasks.emplace_back(random_task());
      task.name = name + "." + std::to_string(left);
      if (one_in(3)) graph.transfer_to_device(pick(modes), tested(one_in(2) ? task.in : task.out));
      add_to(graph, std::to_string(left), task);
      if (one_in(3)) graph.transfer_to_host(pick(modes), tested(one_in(4) ? task.in : task.out));
    }
    return graph.snapshot();
  }

  void rebuild(Plan& plan) {
    plan.execution.reset();
    plan.tasks.clear();
    const ImmutableTaskGraph first = random_graph("first", plan);
    plan.execution = std::make_unique<ExecutionPlan>(one_in(3) ? ExecutionPlan(first, random_graph("second", plan))
                                                               : ExecutionPlan(first));
    plan.execution->with_device(random_device());
  }

  void move_task(Plan& plan) {
    const Task& task = pick(plan.tasks);
    plan.execution->with_device(task.name, random_device());
  }

  int array_used_by(const Plan& plan) {
    const Task& task = pick(plan.tasks);
    return (one_in(2) ? task.in : task.out).array;
  }

  /// Swaps or rebinds, unless that would make some task's iterations depend on each other.
  void exchange_arrays(Plan& plan) {
    const bool swaps = one_in(2);
    const int from = array_used_by(plan), to = swaps ? array_used_by(plan) : random_value(0, array_count - 1);
    const auto exchanged = [&](Task task) {
      for (int* array : {&task.in.array, &task.out.array})
        *array = *array == from ? to : swaps && *array == to ? from : *array;
      return task;
    };
    if (!std::ranges::all_of(plan.tasks, is_valid, exchanged)) return;
    if (swaps)
      plan.execution->swap(arrays_[from], arrays_[to]);
    else
      plan.execution->rebind(arrays_[from], arrays_[to]);
    std::ranges::transform(plan.tasks, plan.tasks.begin(), exchanged);
  }

  void change_arguments(Plan& plan) {
    for (Task& task : plan.tasks) {
      const int most = std::min(task.in.length, task.out.length);
      task.count = one_in(3) ? random_value(0, most) : most;
      task.key = random_word();
    }
  }

  /// Runs of executions, some with unchanged arguments, let the plan replay.
  void execute(Plan& plan) {
    const bool keeps_arguments = one_in(3);
    for (int left = one_in(3) ? random_value(2, 6) : 1; left > 0; --left) {
      if (!keeps_arguments) change_arguments(plan);
      for (const Task& task : plan.tasks) call_on_twins(task);
      ExecutionResult& result =
          results_.emplace_back(one_in(3) ? plan.execution->execute_async() : plan.execution->execute());
      if (one_in(5)) result.transfer_to_host(tested(random_region()));
    }
  }

  void wait_for_executions() {
    for (const ExecutionResult& result : results_) result.wait();
    results_.clear();
  }

  void write_element() {
    const Region region = random_region();
    const int index = random_value(0, region.length - 1);
    tested(region)[index] = twin(region)[index] = random_word();
  }

  void fill_region() {
    const Region region = random_region();
    const Word value = random_word();
    tested(region).fill(value);
    twin(region).fill(value);
  }

  void expect_region(const Region& region) const {
    EXPECT_TRUE(holds(tested(region), twin(region).to_vector()))
        << "in array " << region.array << " from element " << region.offset;
  }

  void toggle_span() {
    if (span_) return span_.reset();
    const Region region = random_region();
    span_ = KeptSpan{region, tested(region).span()};
  }

  void use_span() {
    if (!span_) return;
    wait_for_executions();  // A span is raw memory, so it cannot wait by itself.
    const auto& [region, view] = *span_;
    EXPECT_TRUE(holds(Words::copy_of(view), twin(region).to_vector())) << "in a span of array " << region.array;
    const int index = random_value(0, region.length - 1);
    view[index] = twin(region)[index] = random_word();
  }

  std::array<Words, array_count> arrays_, twins_;
  std::array<Plan, 3> plans_;
  std::optional<KeptSpan> span_;
  std::vector<ExecutionResult> results_;
};

TEST_P(RandomGraphs, MatchPlainCalls) {
  start();
  for (int step = 0; step < 200 && !HasFailure(); ++step) {
    SCOPED_TRACE(testing::Message() << "step " << step);
    take_step();
  }
  finish();
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomGraphs, testing::Range(0, 16));

}  // namespace
}  // namespace gale::test
