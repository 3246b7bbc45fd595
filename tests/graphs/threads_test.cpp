// Plans and arrays used from several threads. These tests say most under ThreadSanitizer.

#include "../support/compare.hpp"
#include "kernels.hpp"

#include <thread>
#include <vector>

namespace gale::test {
namespace {

using Threads = OnDevice;

constexpr int thread_count = 8;

template <class Body>
void on_each_thread(Body body) {
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int thread = 0; thread < thread_count; ++thread)
    threads.emplace_back([=] { EXPECT_EQ(error_of([&] { body(thread); }), ""); });
}

TEST_F(Threads, EachRunsItsOwnPlans) {
  on_each_thread([&](int thread) {
    for (int plan = 0; plan < 100; ++plan) {
      IntArray a(size);
      run(fill_first, a, size, thread + 1);
      ASSERT_TRUE(holds_only(a, thread + 1));
    }
  });
}

TEST_F(Threads, PlansShareAnInput) {
  const FloatArray in = filled(size, 100.0f);
  on_each_thread([&](int thread) {
    FloatArray out(size);
    run(add_constant, in, out, thread);
    EXPECT_TRUE(holds_only(out, static_cast<float>(100 + thread)));
  });
}

TEST_F(Threads, ReadAResultTogether) {
  FloatArray a(size);
  for (int round = 1; round <= 10; ++round) {
    run(increment, a);
    on_each_thread([&](int) { EXPECT_TRUE(holds_only(a, static_cast<float>(round))); });
  }
}

TEST_F(Threads, WriteDisjointElementsOfAResult) {
  FloatArray a(size);
  run(increment, a);
  on_each_thread([&](int thread) {
    for (int i = thread; i < size; i += thread_count) a[i] += 10;
  });
  run(increment, a);
  EXPECT_TRUE(holds_only(a, 12));
}

}  // namespace
}  // namespace gale::test
