// execute_async(): everything that follows it takes its turn.

#undef NDEBUG

#include "../support/compare.hpp"
#include "matchers.hpp"

#include <cassert>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace gale::test {
namespace {

using Word = std::uint32_t;
using Words = Array<Word>;

constexpr int elements = 1024;

/// Slow enough to be still running when the test goes on. Calls with different keys do not commute.
void stir(Words& a, Word key) {
  for (auto i : parallel(a.size()))
    for (int round = 0; round < 2000; ++round) a[i] = (a[i] ^ (a[i] >> 7)) * 2654435761U + key;
}

class Async : public AgainstHost {
 protected:
  ExecutionPlan stirring_plan() { return plan_for(TaskGraph("async").task("stir", stir, a, std::ref(key))); }

  /// The twin goes first, so that the caller's next line races with the execution.
  ExecutionResult start(ExecutionPlan& started) {
    stir(twin, ++key);
    return started.execute_async();
  }

  testing::AssertionResult matches_twin() const { return holds(a, twin.to_vector()); }

  Words a = random_array<Word>(elements), twin = Words::copy_of(a);
  Word key = 0;
  ExecutionPlan plan = stirring_plan();
};

TEST_F(Async, QueueInOrderWithTheValuesAtEachCall) {
  constexpr Word executions = 8;
  for (Word next = 1; next <= executions; ++next) stir(twin, next);
  std::vector<ExecutionResult> results;
  for (key = 1; key <= executions; ++key) results.push_back(plan.execute_async());
  results.back().wait();
  for (const ExecutionResult& result : results) {
    EXPECT_TRUE(result.is_ready());
    EXPECT_EQ(result.profile().kernel_launches, 1);
  }
  EXPECT_TRUE(matches_twin());
}

TEST_F(Async, BecomesReadyWithoutAWait) {
  const ExecutionResult result = start(plan);
  while (!result.is_ready()) std::this_thread::yield();
  EXPECT_TRUE(matches_twin());
}

TEST_F(Async, HostAccessWaits) {
  const std::vector<std::function<Word(Words&)>> accesses{
      [](Words& words) { return words.get(elements - 1); },
      [](Words& words) { return words.span()[elements - 1]; },
      [](Words& words) { return words.slice(elements - 1, 1).to_vector()[0]; },
      [](Words& words) { return ++words[elements - 1]; },
      [](Words& words) { return words.set(elements - 1, 5), words.get(0); },
      [](Words& words) { return words.fill(6), words.get(0); }};
  for (const auto& access : accesses) {
    start(plan);
    const Word seen = access(a);
    EXPECT_EQ(seen, access(twin));
    EXPECT_TRUE(matches_twin());
  }
}

void add_words(const Words& in, Words& total) {
  for (auto i : parallel(in.size())) total[i] += in[i];
}

TEST_F(Async, HostWriteToAnInputComesAfterTheRead) {
  Words in = filled<Word>(elements, 1);
  ExecutionPlan reader = plan_for(TaskGraph("reader").task("delay", stir, a, 0).task("add", add_words, in, a));
  stir(twin, 0);
  add_words(in, twin);
  reader.execute_async();
  in.fill(2);
  EXPECT_TRUE(matches_twin());
}

TEST_F(Async, AnotherPlanWaits) {
  for (const Device& where : {tested_device(), device("cpu")}) {
    ExecutionPlan other = stirring_plan();
    other.with_device(where);
    for (Word step = 0; step < 7; ++step) stir(twin, step);
    for (key = 0; key < 6; ++key) (key % 2 == 0 ? other : plan).execute_async();
    other.execute();
    EXPECT_TRUE(matches_twin()) << "on " << where.id();
  }
}

TEST_F(Async, OtherCallsOfThePlanWait) {
  const std::vector<std::function<void()>> calls{[&] { plan.free_device_memory(); }, [&] { plan.with_all_graphs(); },
                                                 [&] { plan.with_device(device("cpu")); },
                                                 [&] { plan.rebind(a, Words(elements)); }};
  for (const auto& call : calls) {
    const ExecutionResult result = start(plan);
    call();
    EXPECT_TRUE(result.is_ready());
    EXPECT_TRUE(matches_twin());
  }
}

TEST_F(Async, DestructorWaits) {
  std::vector<Word> unwatched = a.to_vector();
  stir(twin, 1);
  const ExecutionResult result = plan_for(TaskGraph("brief").task("stir", stir, unwatched, 1)).execute_async();
  EXPECT_EQ(unwatched, twin.to_vector());
  EXPECT_TRUE(result.is_ready());
  EXPECT_EQ(result.profile().kernel_launches, 1);
}

void fill_unless_zero(Words& out, Word value) {
  for (auto i : parallel(out.size())) {
    assert(value != 0);
    out[i] = value;
  }
}

TEST_F(Async, WaitRethrowsEachTime) {
  ExecutionPlan doomed = plan_for(TaskGraph("doomed").task("checked", fill_unless_zero, a, std::ref(key)));
  const ExecutionResult failed = doomed.execute_async();
  const auto names_the_cause = mentions("doomed", "checked", "value != 0");
  EXPECT_THAT(error_of([&] { failed.wait(); }), names_the_cause);
  EXPECT_THAT(error_of([&] { failed.wait(); }), names_the_cause);
  EXPECT_THAT(error_of([&] { failed.profile(); }), names_the_cause);
  EXPECT_TRUE(failed.is_ready());

  a.clear();
  key = 3;
  doomed.execute_async().wait();
  EXPECT_TRUE(holds_only(a, 3));
}

TEST_F(Async, FailureThatNobodyWaitsForLeavesNoWrongDataReadable) {
  plan_for(TaskGraph("doomed").task("checked", fill_unless_zero, a, std::ref(key))).execute_async();
  EXPECT_THROW(a.get(0), Error);
}

}  // namespace
}  // namespace gale::test
