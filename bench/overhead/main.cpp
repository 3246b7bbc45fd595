#include "baseline_run.hpp"
#include "overhead/measurements.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace bench {
namespace {

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "gale-overhead-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), path_);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

void run_child(std::string cache_state, std::string device_id) {
  fmt::print("A new process with a {} disk cache, for each kernel: task() and the first execution\n", cache_state);
  std::string program = std::filesystem::read_symlink("/proc/self/exe"), child_flag = "--child",
              device_flag = "--device";
  const std::array<char*, 6> arguments{program.data(),     child_flag.data(), cache_state.data(),
                                       device_flag.data(), device_id.data(),  nullptr};
  pid_t child = 0;
  if (const int error = posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environ); error != 0)
    throw std::system_error(error, std::generic_category(), program);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0)
    throw std::runtime_error("the process with a " + cache_state + " cache failed");
}

/// Comes before this process opens the device, which may admit only one process at a time.
void measure_disk_cache(const std::string& device_id) {
  const TemporaryFolder cache;
  setenv("GALE_CACHE_DIR", cache.path().c_str(), 1);
  for (const char* cache_state : {"cold", "warm"}) run_child(cache_state, device_id);
}

int run(int argument_count, char** arguments) {
  std::string device_id, cache_state;
  std::vector<std::string> parts;
  CLI::App app("Measures what Gale adds to launches, transfers, batches, long graphs and a process's start.");
  app.add_option("--device", device_id, "cpu, cuda:N or opencl:N; without it, Gale's default device");
  app.add_option("--only", parts, "The parts to measure, with commas between them")
      ->delimiter(',')
      ->check(CLI::IsMember({"cache", "tasks", "transfers", "batches", "graphs"}));
  app.add_option("--child", cache_state)->group("");
  CLI11_PARSE(app, argument_count, arguments);

  if (!cache_state.empty()) {
    measure_first_executions(chosen_device(device_id), cache_state == "warm");
    return 0;
  }

  const auto wants = [&](const char* part) { return parts.empty() || std::ranges::contains(parts, part); };
  if (wants("cache")) measure_disk_cache(device_id);
  setenv("GALE_CACHE_DIR", "off", 1);
  const gale::Device device = chosen_device(device_id);
  const std::unique_ptr<Platform> platform = device.backend() == gale::Backend::cpu ? nullptr : platform_of(device);
  if (wants("tasks")) measure_tiny_tasks(device, platform.get());
  if (wants("transfers")) measure_transfers(device, platform.get());
  if (wants("batches")) measure_batches(device, platform.get());
  if (wants("graphs")) measure_long_graphs(device);
  fmt::print("All results were right on {} ({}).\n", device.id(), device.name());
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argument_count, char** arguments) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // A crash must not take earlier rows with it.
  return bench::run(argument_count, arguments);
} catch (const std::exception& error) {
  std::fprintf(stderr, "gale_overhead: %s\n", error.what());
  return 1;
}
