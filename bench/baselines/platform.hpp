#pragma once

#include "shape.hpp"

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace bench {

/// Sizes along x, y and z.
struct Extent {
  int x = 1, y = 1, z = 1;
};

/// One parallel loop nest: a kernel of the plain GPU text, and the function of the same name in openmp_loops.cpp.
struct Step {
  std::string kernel;
  std::vector<std::size_t> buffers;
  Extent iterations;
  /// Set for a sum over `n` values into the last buffer. GPUs keep one partial sum for each group here.
  std::optional<std::size_t> partial_sums = std::nullopt;
};

/// What the baselines run in place of a task graph.
struct Program {
  Shape shape;
  std::string gpu_text;  ///< In the dialect that plain_gpu.hpp describes.
  std::vector<Step> steps;
  std::optional<Extent> required_block;  ///< For kernels that work in groups, which OpenMP cannot express.
};

/// Buffer 2 = buffer 0 (m x k) times buffer 1 (k x n) + beta times buffer 2, all row-major.
struct MatrixProduct {
  int m, n, k;
  bool a_transposed = false, b_transposed = false;
  float beta = 0;

  int a_stride() const { return a_transposed ? m : k; }
  int b_stride() const { return b_transposed ? k : n; }
  int a_stored_rows() const { return a_transposed ? k : m; }
};

/// One way to run a problem. `run` returns when the device has finished.
struct Candidate {
  std::string label;
  std::function<void()> run;
};

/// Owns an allocation. Only the platform that made it knows what the pointer means.
using Memory = std::shared_ptr<void>;

/// Runs baselines without Gale. It must outlive the memory and the candidates that it hands out.
class Platform {
 public:
  virtual ~Platform() = default;

  /// What the plain baseline is called.
  virtual std::string name() const = 0;
  /// The device, compilers and libraries behind it.
  virtual std::string description() = 0;

  virtual Memory allocate(std::size_t bytes) = 0;
  /// Page-locked host memory, or null where the platform has none.
  virtual std::shared_ptr<void> allocate_pinned(std::size_t /*bytes*/) { return nullptr; }
  virtual void upload(const Memory& target, const void* source, std::size_t bytes) = 0;
  virtual void download(void* target, const Memory& source, std::size_t bytes) = 0;

  /// The program once for each block shape or compiler. The fastest counts.
  virtual std::vector<Candidate> plain(const Program& program, const std::vector<Memory>& buffers) = 0;
  /// The same launches, recorded once and then replayed as a whole. Empty where the platform cannot do that.
  virtual std::vector<Candidate> recorded(const Program& /*program*/, const std::vector<Memory>& /*buffers*/) {
    return {};
  }
  /// The vendor's BLAS, where there is one.
  virtual std::optional<Candidate> library(const MatrixProduct& product, const std::vector<Memory>& buffers) = 0;
};

std::unique_ptr<Platform> openmp_platform();
/// The OpenCL device whose name is part of `device_name`; without a name, the first that is a CPU.
std::unique_ptr<Platform> opencl_platform(const std::optional<std::string>& device_name);
/// Exported by the CUDA module. The caller owns the result.
extern "C" [[gnu::visibility("default")]] Platform* gale_bench_cuda_platform(int ordinal);

}  // namespace bench
