#include "baselines/module.hpp"
#include "baselines/openmp_loops.hpp"
#include "baselines/platform.hpp"

#include <gale/array.hpp>

#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <utility>

namespace bench {
namespace {

class OpenBlas {
 public:
  std::string core_name() const { return module_.function<char*()>("openblas_get_corename")(); }

  void multiply(const MatrixProduct& product, const float* a, const float* b, float* c) const {
    constexpr int row_major = 101;
    const auto operation = [](bool transposed) { return transposed ? 112 : 111; };
    if (product.n == 1) {
      sgemv_(row_major, operation(product.a_transposed), product.a_stored_rows(), product.a_stride(), 1, a,
             product.a_stride(), b, 1, product.beta, c, 1);
    } else {
      sgemm_(row_major, operation(product.a_transposed), operation(product.b_transposed), product.m, product.n,
             product.k, 1, a, product.a_stride(), b, product.b_stride(), product.beta, c, product.n);
    }
  }

 private:
  using Sgemv = void(int, int, int, int, float, const float*, int, const float*, int, float, float*, int);
  using Sgemm = void(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int);

  /// OpenBLAS picks its kernels as it loads, and picks slow ones for a processor that is newer than itself.
  static Module load() {
    unsetenv("OPENBLAS_CORETYPE");
    unsetenv("OPENBLAS_L2_SIZE");
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl"))
      setenv("OPENBLAS_CORETYPE", "SkylakeX", 1);
    else if (__builtin_cpu_supports("avx2"))
      setenv("OPENBLAS_CORETYPE", "Haswell", 1);
#endif
    return Module("libopenblas.so.0");
  }

  Module module_ = load();
  Sgemv* sgemv_ = module_.function<Sgemv>("cblas_sgemv");
  Sgemm* sgemm_ = module_.function<Sgemm>("cblas_sgemm");
};

class OpenMp final : public Platform {
 public:
  std::string name() const override { return "OpenMP"; }

  std::string description() override {
    return fmt::format("the faster of GCC and Clang; OpenBLAS on its {} kernels", openblas_.core_name());
  }

  // From Gale's allocator, so that both sides get the same alignment and page size.
  Memory allocate(std::size_t bytes) override {
    auto array = gale::ByteArray::uninitialized(static_cast<std::int64_t>(bytes));
    void* const data = array.data();
    return {std::make_shared<gale::ByteArray>(array), data};
  }

  void upload(const Memory& target, const void* source, std::size_t bytes) override {
    std::memcpy(target.get(), source, bytes);
  }

  void download(void* target, const Memory& source, std::size_t bytes) override {
    std::memcpy(target, source.get(), bytes);
  }

  std::vector<Candidate> plain(const Program& program, const std::vector<Memory>& buffers) override {
    std::vector<Candidate> candidates;
    for (const char* compiler : {"gcc", "clang"}) {
      auto* const find = Module::built(std::string("openmp_") + compiler)
                             .function<decltype(gale_bench_find_loops)>("gale_bench_find_loops");
      std::vector<std::pair<Loops*, std::vector<void*>>> calls;
      for (const Step& step : program.steps) {
        auto& [loops, arguments] = calls.emplace_back(find(step.kernel.c_str()), std::vector<void*>{});
        if (loops == nullptr) throw std::runtime_error("there are no OpenMP loops named " + step.kernel);
        for (const std::size_t buffer : step.buffers) arguments.push_back(buffers.at(buffer).get());
      }
      candidates.push_back({compiler, [calls, shape = program.shape] {
                              for (const auto& [loops, arguments] : calls) loops(shape, arguments.data());
                            }});
    }
    return candidates;
  }

  std::optional<Candidate> library(const MatrixProduct& product, const std::vector<Memory>& buffers) override {
    const auto floats = [&](std::size_t index) { return static_cast<float*>(buffers.at(index).get()); };
    return Candidate{"OpenBLAS", [this, product, a = floats(0), b = floats(1), c = floats(2)] {
                       openblas_.multiply(product, a, b, c);
                     }};
  }

 private:
  OpenBlas openblas_;
};

}  // namespace

std::unique_ptr<Platform> openmp_platform() { return std::make_unique<OpenMp>(); }

}  // namespace bench
