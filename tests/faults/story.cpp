#include "story.hpp"

#include "support/on_device.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

namespace gale::test {
namespace {

using testing::HasSubstr;
using Values = std::vector<int>;

/// What the host's calls do to the expected arrays, if they stop after so many steps.
struct Effect {
  int steps = 0;
  std::function<void(Arrays&, int)> apply = [](Arrays&, int) {};
};

class Story {
 public:
  Story(const Scenario& scenario, Countdown& faults) : scenario_(scenario), faults_(faults) {
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      memory_[i].resize(size);
      std::iota(memory_[i].begin(), memory_[i].end(), 1000 * i);
      expected_[i] = IntArray::copy_of(memory_[i]);
      arrays_[i] = scenario.wraps ? IntArray::wrap(memory_[i]) : IntArray::copy_of(memory_[i]);
    }
  }

  void run(Devices on) {
    while (!plan_) step([&] { build(on); });
    for (int round = 0; round < 4; ++round) {
      execute();
      read();
      fill_part_of(0, round);
    }
    for (int round = 0; round < 4; ++round) execute();
    fill_part_of(1, 5);
    step([&] { plan_->rebind(arrays_[1], arrays_[1]); });
    execute();
    step([&] { plan_->free_device_memory(); });
    execute();
    check({}, true);
  }

  bool has_thrown() const { return has_thrown_; }

 private:
  void build(Devices on) {
    TaskGraph graph("story");
    Tasks tasks(graph);
    scenario_.tasks(tasks, arrays_);
    ExecutionPlan plan(graph.snapshot());
    scenario_.configure(plan.with_device(on[0]), on);
    plan_ = std::move(plan);
  }

  Effect of_execution() {
    Tasks counter(0);
    scenario_.tasks(counter, expected_);
    return {counter.count(), [this](Arrays& arrays, int steps) {
              Tasks calls(steps);
              scenario_.tasks(calls, arrays);
            }};
  }

  void start_and_wait() { scenario_.is_asynchronous ? plan_->execute_async().wait() : plan_->execute(); }

  void execute() {
    step([&] { start_and_wait(); }, of_execution());
  }

  void read() {
    Values seen;
    if (!step([&] { seen = arrays_[1].to_vector(); })) return;
    EXPECT_TRUE(seen == expected_[1].to_vector());
  }

  void fill_part_of(std::size_t index, int value) {
    const auto fill = [=](Arrays& arrays, int steps) {
      if (steps > 0) arrays[index].slice(100, 50).fill(value);
    };
    step([&] { fill(arrays_, 1); }, {1, fill});
  }

  /// Only the action can meet the fault. False if it did.
  template <class Action>
  bool step(const Action& action, const Effect& effect = {}) {
    faults_.is_running = true;
    try {
      action();
      faults_.is_running = false;
      effect.apply(expected_, effect.steps);
      return true;
    } catch (const std::bad_alloc&) {
      faults_.is_running = false;
    } catch (const Error& error) {
      faults_.is_running = false;
      EXPECT_THAT(error.what(), HasSubstr("a planted fault"));
    }
    EXPECT_FALSE(std::exchange(has_thrown_, true)) << "one fault gave two errors";
    recover(effect);
    return false;
  }

  /// An execution that comes straight after the failure is right or refused. Overwriting then mends everything.
  void recover(const Effect& effect) {
    if (check(effect, false).empty()) return;
    const std::string refusal = error_of([&] { start_and_wait(); });
    EXPECT_THAT(refusal, testing::AnyOf(testing::IsEmpty(), HasSubstr("half-written")));
    for (const std::size_t ruined : check(of_execution(), refusal.empty(), true)) {
      arrays_[ruined].fill(3);
      expected_[ruined].fill(3);
    }
  }

  /// Finds how far the effect got, and expects that from now on. Returns the arrays that are half-written.
  std::vector<std::size_t> check(const Effect& effect, bool is_complete, bool is_after_failure = false) {
    std::array<std::optional<Values>, std::tuple_size_v<Arrays>> seen;
    std::vector<std::size_t> ruined;
    for (std::size_t i = 0; i < seen.size(); ++i) {
      const std::string error = error_of([&] { seen[i] = arrays_[i].to_vector(); });
      if (error.empty()) continue;
      EXPECT_THAT(error, HasSubstr("half-written"));
      EXPECT_TRUE(!is_complete || is_after_failure) << "array " << i << " is lost, and nothing said so";
      EXPECT_NE(i, 0) << "an array that is only read is lost";
      ruined.push_back(i);
    }
    for (int steps = effect.steps; steps >= (is_complete ? effect.steps : 0); --steps) {
      Arrays candidate;
      for (std::size_t i = 0; i < seen.size(); ++i) candidate[i] = IntArray::copy_of(expected_[i].to_vector());
      effect.apply(candidate, steps);
      const auto agrees = [](const std::optional<Values>& values, const IntArray& array) {
        return !values || *values == array.to_vector();
      };
      if (!std::ranges::equal(seen, candidate, agrees)) continue;
      expected_ = candidate;
      // Whatever is computed from these shows.
      for (const std::size_t i : ruined) expected_[i].fill(-12345);
      return ruined;
    }
    ADD_FAILURE() << "the arrays hold what no stop of the host's calls would leave";
    return ruined;
  }

  const Scenario& scenario_;
  Countdown& faults_;
  std::array<Values, std::tuple_size_v<Arrays>> memory_;
  Arrays arrays_, expected_;
  std::optional<ExecutionPlan> plan_;
  bool has_thrown_ = false;
};

}  // namespace

Outcome run_story(const Scenario& scenario, Devices on, Countdown& faults, std::int64_t n) {
  Story story(scenario, faults);
  faults.fail_at(n);
  story.run(on);
  return {n > 0 && !faults.is_waiting(), story.has_thrown()};
}

}  // namespace gale::test
