#include "baseline_run.hpp"

#include "baselines/module.hpp"
#include "timing.hpp"

#include <stdexcept>
#include <string>

namespace bench {

gale::Device chosen_device(const std::string& id) { return id.empty() ? gale::default_device() : gale::device(id); }

std::unique_ptr<Platform> platform_of(const gale::Device& device) {
  if (device.backend() == gale::Backend::cpu) return openmp_platform();
  if (device.backend() == gale::Backend::opencl) return opencl_platform(device.name());
  const int ordinal = std::stoi(device.id().substr(device.id().find(':') + 1));
  return std::unique_ptr<Platform>(
      Module::built("cuda").function<decltype(gale_bench_cuda_platform)>("gale_bench_cuda_platform")(ordinal));
}

BaselineRun::BaselineRun(Platform& platform, const Problem& problem) : platform_(platform), problem_(problem) {
  for (const Buffer& buffer : problem.buffers()) memory_.push_back(platform.allocate(size_bytes(buffer.data)));
  upload(Role::input);
  upload(Role::state);
}

void BaselineRun::upload(Role role) const {
  for (std::size_t index = 0; index < memory_.size(); ++index) {
    const Buffer& buffer = problem_.buffers()[index];
    if (buffer.role == role) platform_.upload(memory_[index], host_address(buffer.data), size_bytes(buffer.data));
  }
}

std::vector<Candidate> BaselineRun::plain() const { return platform_.plain(problem_.program, memory_); }

std::vector<Candidate> BaselineRun::recorded() const { return platform_.recorded(problem_.program, memory_); }

std::optional<Candidate> BaselineRun::library() const {
  return problem_.library_call ? platform_.library(*problem_.library_call, memory_) : std::nullopt;
}

std::vector<Data> BaselineRun::results_of(const Candidate& candidate) const {
  upload(Role::state);
  upload(Role::output);
  candidate.run();

  std::vector<Data> results;
  for (std::size_t index = 0; index < memory_.size(); ++index) {
    const Buffer& buffer = problem_.buffers()[index];
    const auto fetch = [&]<class Array>(const Array& original) -> Data {
      Array copy = Array::uninitialized(original.size());
      platform_.download(copy.data(), memory_[index], size_bytes(buffer.data));
      return copy;
    };
    if (buffer.is_result()) results.push_back(std::visit(fetch, buffer.data));
  }
  return results;
}

TimedCandidate fastest(const std::vector<Candidate>& candidates) {
  std::optional<TimedCandidate> best;
  std::string failure;
  for (const Candidate& candidate : candidates) {
    try {
      const double ms = median_milliseconds(candidate.run);
      if (!best || ms < best->ms) best = {candidate, ms};
    } catch (const std::runtime_error& error) {
      failure = error.what();
    }
  }
  if (!best) throw std::runtime_error("the baseline failed: " + failure);
  return *best;
}

double copy_bytes_per_millisecond(Platform& platform, bool is_gpu) {
  const int floats = is_gpu ? 1 << 27 : 1 << 26;
  Problem problem({.n = floats / 4});
  const gale::FloatArray in = problem.input(floats), out = problem.scratch(floats);
  problem.program.gpu_text = "KERNEL(copy)(IN(float4) in, OUT(float4) out) { if (X < N) out[X] = in[X]; }";
  problem.step("copy", {problem.shape.n}, {in, out});
  const BaselineRun run(platform, problem);
  return 2 * static_cast<double>(in.size_bytes()) / fastest(run.plain()).ms;
}

}  // namespace bench
