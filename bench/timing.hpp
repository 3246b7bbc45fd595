#pragma once

#include <functional>
#include <vector>

// Gale and every baseline are timed by these functions: wall clock, from the call until the device has finished.

namespace bench {

double median(std::vector<double> values);

double milliseconds(const std::function<void()>& run);

/// Waits until other threads of this process have stopped spinning, then repeats `run` for a moment.
double median_milliseconds(const std::function<void()>& run);

/// The median of each. They take turns in short bursts, so that a change in clock speed or load reaches them alike.
std::vector<double> interleaved_milliseconds(const std::vector<std::function<void()>>& runs);

/// OpenMP, OpenBLAS and Gale each keep threads spinning after their work, which would slow whatever is timed next.
void wait_for_idle_threads();

}  // namespace bench
