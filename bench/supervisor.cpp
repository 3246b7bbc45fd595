#include "supervisor.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>

namespace bench {
namespace {

// A worker writes lines of JSON: its Environment, then the rows of each job. It stops after a job that failed.

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

void send(std::FILE* channel, const nlohmann::json& message) {
  std::fflush(stdout);  // Printed kernels belong above their row.
  fmt::print(channel, "{}\n", message.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  std::fflush(channel);
}

std::optional<nlohmann::json> receive(std::FILE* channel) {
  std::string line;
  for (int next = std::fgetc(channel); next != EOF; next = std::fgetc(channel)) {
    if (next == '\n') return nlohmann::json::parse(line);
    line.push_back(static_cast<char>(next));
  }
  return std::nullopt;
}

Row failed(const Job& job, const std::string& why) {
  Row row = job.row;
  row.error = why;
  return row;
}

bool any_failed(const std::vector<Row>& rows) {
  return std::ranges::any_of(rows, [](const Row& row) { return !row.error.empty(); });
}

std::vector<Row> attempt(const Job& job, Harness& harness) try {
  return job.measure(harness, job.row);
} catch (const std::exception& error) {
  return {failed(job, error.what())};
}

// Leaves without destructors: after a failure, drivers may not survive them.
[[noreturn]] void work(std::span<const Job> jobs, const Settings& settings, unsigned seconds_per_job,
                       std::FILE* channel) try {
  alarm(seconds_per_job);
  Harness harness(settings);
  send(channel, harness.environment());
  for (const Job& job : jobs) {
    alarm(seconds_per_job);
    const std::vector<Row> rows = attempt(job, harness);
    send(channel, rows);
    if (any_failed(rows)) break;
  }
  std::_Exit(EXIT_SUCCESS);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  std::_Exit(EXIT_FAILURE);
}

std::string cause_of_death(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM) return "ran out of time (see --time-limit)";
  return fmt::format("crashed: {}", strsignal(WTERMSIG(status)));
}

/// Returns how many of the jobs this worker dealt with: at least one.
std::size_t run_worker(std::span<const Job> jobs, const Settings& settings, unsigned seconds_per_job, Report& report) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  File reading(fdopen(ends[0], "r"), std::fclose), writing(fdopen(ends[1], "w"), std::fclose);
  std::fflush(stdout);
  const pid_t worker = fork();
  if (worker < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (worker == 0) {
    reading.reset();
    work(jobs, settings, seconds_per_job, writing.get());
  }
  writing.reset();

  const auto environment = receive(reading.get());
  if (environment) report.start(environment->get<Environment>());
  std::size_t done = 0;
  bool stopped_itself = false;
  while (const auto message = receive(reading.get())) {
    const auto rows = message->get<std::vector<Row>>();
    for (const Row& row : rows) report.add(row);
    stopped_itself = ++done == jobs.size() || any_failed(rows);
  }

  int status = 0;
  waitpid(worker, &status, 0);
  if (!environment) throw std::runtime_error("the benchmark could not start: it " + cause_of_death(status));
  if (!stopped_itself) report.add(failed(jobs[done++], cause_of_death(status)));
  return done;
}

}  // namespace

void run_jobs(const std::vector<Job>& jobs, const Settings& settings, unsigned seconds_per_job, Report& report) {
  for (std::span<const Job> left = jobs; !left.empty();)
    left = left.subspan(run_worker(left, settings, seconds_per_job, report));
}

}  // namespace bench
