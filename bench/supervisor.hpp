#pragma once

#include "harness.hpp"
#include "report.hpp"
#include "row.hpp"

#include <functional>
#include <vector>

namespace bench {

struct Job {
  Row row;  ///< Names the job, and stands for it if it fails.
  std::function<std::vector<Row>(Harness&, const Row&)> measure;
};

/// Runs the jobs in a child process, and starts another after each failure. So a crash, a hang or a CUDA context
/// that an error has ruined costs one row. The calling process must not have used a device or started a thread.
void run_jobs(const std::vector<Job>& jobs, const Settings& settings, unsigned seconds_per_job, Report& report);

}  // namespace bench
