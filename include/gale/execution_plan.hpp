#pragma once

#include <gale/array.hpp>
#include <gale/device.hpp>
#include <gale/task_graph.hpp>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>

namespace gale {

namespace runtime {
class Plan;
}

/// How freely floating-point arithmetic may be rearranged.
enum class Math : std::uint8_t {
  standard,  ///< May fuse a multiply with an add, and reorder accumulations.
  strict,    ///< Neither fuses nor reorders, at any cost.
  fast,      ///< Also allows the hardware's approximations.
};

/// What one execution did.
struct Profile {
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  std::int64_t kernel_launches = 0;
  std::int64_t compilations = 0;  ///< Cache hits are not counted.
};

class ExecutionResult {
 public:
  explicit ExecutionResult(const Profile& profile) noexcept : profile_(profile) {}

  const Profile& profile() const noexcept { return profile_; }

  /// Fetches arrays or slices now, rather than when the host first touches them.
  template <class... Arrays>
  ExecutionResult& transfer_to_host(const Arrays&... arrays) {
    return fetch({detail::any_array(arrays)...});
  }

 private:
  ExecutionResult& fetch(std::initializer_list<detail::AnyArray> arrays);

  Profile profile_;
};

/// Runs graphs in order on a device. Distinct plans are safe on distinct threads.
///
///     ExecutionPlan plan(graph.snapshot());
///     plan.with_device(device("cuda:0")).execute();
class ExecutionPlan {
 public:
  template <std::same_as<ImmutableTaskGraph>... More>
  explicit ExecutionPlan(const ImmutableTaskGraph& graph, const More&... more)
      : ExecutionPlan(Graphs{}, {graph, more...}) {}
  ExecutionPlan(ExecutionPlan&&) noexcept;
  ExecutionPlan& operator=(ExecutionPlan&&) noexcept;
  ~ExecutionPlan();

  ExecutionPlan& with_device(Device device);
  ExecutionPlan& with_math(Math math);
  /// Prints each kernel's generated code to standard output, as GALE_PRINT_KERNEL=1 does.
  ExecutionPlan& with_print_kernel(bool print = true);
  /// Gale ranks a few schedules for each loop nest. This takes the one at `rank`, counting round, for experiments.
  ExecutionPlan& with_schedule(int rank);

  /// Compiles what the next execution needs, and runs nothing.
  ExecutionPlan& precompile();

  /// Blocks until the graphs have run.
  ExecutionResult execute();

 private:
  struct Graphs {};
  ExecutionPlan(Graphs, std::initializer_list<ImmutableTaskGraph> graphs);

  std::unique_ptr<runtime::Plan> plan_;
};

}  // namespace gale
