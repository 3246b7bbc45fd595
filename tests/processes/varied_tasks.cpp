// Runs tasks that need every part of a cache entry, checks them against the host, and prints its compilations.

#include "program.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <functional>

namespace gale::test {
namespace {

void summarise(const IntArray& in, IntArray& summary, IntArray& histogram) {
  for (auto i : parallel(in.size())) {
    summary[0] += in[i];
    summary[1] = std::max(summary[1], in[i]);
    ++histogram[in[i] & 7];
  }
}

void diffuse(IntArray& a, IntArray& next, int steps) {
  for (int step = 0; step < steps; ++step) {
    for (auto i : parallel(1, a.size() - 1)) next[i] = (a[i - 1] + a[i + 1]) / 2 + step;
    for (auto i : parallel(1, a.size() - 1)) a[i] = next[i];
  }
}

void add_indices(IntArray& a, int count) {
  for (int i : parallel(count)) a[i] += i;
}

void print_size(const IntArray& a, int count) {
  std::printf("printed %d of %lld, %.1f\n", count, static_cast<long long>(a.size()), 0.5 * count);
}

void run() {
  constexpr int size = 100'003, steps = 5;
  IntArray a = whole_numbers<int>(size), next(size), summary(2), histogram(8);
  IntArray host_a = IntArray::copy_of(a), host_next(size), host_summary(2), host_histogram(8);
  int count = 0;
  TaskGraph graph("varied");
  graph.task("summarise", summarise, a, summary, histogram)
      .task("diffuse", diffuse, a, next, steps)
      .task("add", add_indices, a, std::ref(count))
      .task("print", print_size, a, std::ref(count));
  ExecutionPlan plan(graph.snapshot());

  std::int64_t compilations = 0;
  for (int next_count : {1000, 17}) {
    count = next_count;
    compilations += plan.execute().profile().compilations;
    summarise(host_a, host_summary, host_histogram);
    diffuse(host_a, host_next, steps);
    add_indices(host_a, count);
  }
  require_equal(a, host_a, "the array");
  require_equal(summary, host_summary, "the summary");
  require_equal(histogram, host_histogram, "the histogram");
  std::printf("compilations %" PRId64 "\n", compilations);
}

}  // namespace
}  // namespace gale::test

int main() { return gale::test::status_of(gale::test::run); }
