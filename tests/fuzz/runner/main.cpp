// The command line of every fuzzing executable: generated files, linked with this library.

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "campaign.hpp"
#include "case.hpp"

namespace gale::fuzz {
namespace {

std::vector<Case>& registered_cases() {
  static std::vector<Case> cases;
  return cases;
}

std::vector<Case> select_cases(const std::vector<std::uint64_t>& seeds, std::size_t shard, std::size_t shard_count) {
  if (shard >= shard_count) throw std::invalid_argument("--shard i/n needs i from 0 to n - 1");
  std::vector<Case> cases = registered_cases();
  if (cases.empty()) throw std::logic_error("no generated kernels are linked into this executable");
  for (const std::uint64_t seed : seeds)
    if (!std::ranges::contains(cases, seed, &Case::seed))
      throw std::invalid_argument("seed " + std::to_string(seed) + " is not in this executable");
  std::erase_if(cases, [&](const Case& candidate) {
    const bool is_wanted = seeds.empty() || std::ranges::contains(seeds, candidate.seed);
    return !is_wanted || candidate.seed % shard_count != shard;
  });
  std::ranges::sort(cases, {}, &Case::seed);
  return cases;
}

}  // namespace

Registration::Registration(std::span<const Case> cases) {
  registered_cases().insert(registered_cases().end(), cases.begin(), cases.end());
}

}  // namespace gale::fuzz

int main(int argc, char** argv) try {
  gale::fuzz::Options options;
  options.program = argv[0];
  std::vector<std::uint64_t> seeds;
  std::pair<std::size_t, std::size_t> shard{0, 1};

  CLI::App app("Runs generated kernels on the device that GALE_DEVICE names, and compares them with the host.");
  app.add_option("--seed", seeds, "Only these seeds, such as 7,12")->delimiter(',');
  app.add_option("--shard", shard, "i/n: only the seeds that leave i when divided by n")->delimiter('/');
  app.add_option("--ranks", options.ranks, "Schedules, such as 0,1,2 (default: 0, and one of 1 to 7 for each seed)")
      ->delimiter(',')
      ->check(CLI::NonNegativeNumber);
  app.add_option("--timeout", options.timeout_seconds, "Seconds for one run, or 0 for no limit")->capture_default_str();
  app.add_flag("--in-process", options.in_process, "Start no child processes, for a debugger");
  CLI11_PARSE(app, argc, argv);

  return gale::fuzz::run_campaign(gale::fuzz::select_cases(seeds, shard.first, shard.second), options);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
