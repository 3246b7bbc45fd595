#pragma once

#include <gale/execution_plan.hpp>

#include <cstdint>
#include <string>

namespace gale::passes {

/// A device, as far as scheduling needs to know it.
struct Target {
  /// 32-bit lanes of a SIMD register. Above 1 the device is a CPU: it runs a group's threads one after another.
  int lanes = 1;
  int registers = 128;  ///< That one thread can keep busy; SIMD registers on a CPU.
  int units = 1;        ///< Cores or multiprocessors.
  int max_threads = 1024;
  std::int64_t max_groups = 0x7fffffff;
  std::int64_t group_bytes = 48 << 10;
  std::int64_t cache_bytes = 32 << 20;  ///< The last level of a CPU.
  int shuffle_width = 0;                ///< The widest Shuffle that threads can do without memory.
  bool takes_occupancy = false;         ///< Its compiler can be told how many groups must fit on a multiprocessor.
  bool has_tensor_cores = false;        ///< Every product of a Collective is one instruction.
  bool has_float_atomic_add = false;
  bool float_atomics_flush = false;  ///< That instruction turns denormal floats into zero.
  bool has_narrow_atomics = false;
  bool has_sound_barriers = true;  ///< If not, one thread does a whole group's work wherever there are any.
  bool has_double = true;
  bool has_exact_float = true;  ///< Keeps denormals, and rounds `/` and sqrt correctly.

  bool is_cpu() const { return lanes > 1; }
};

struct Options {
  Math math = Math::standard;
  int schedule_rank = 0;
  std::vector<int> nest_ranks{};  ///< What tuning chose: for each nest, a rank in place of `schedule_rank`.
  bool fuses = true;
  bool checks = false;
  std::string compiler_flags{};
  /// For kernels that run outside Gale's runtime, where nothing can work out a launch's size or add scratch memory.
  enum class Standalone : std::uint8_t { no, fixed_grid, one_thread } standalone = Standalone::no;

  auto operator<=>(const Options&) const = default;
};

}  // namespace gale::passes
