#pragma once

#include <functional>

// Gale and every baseline are timed by these functions: wall clock, from the call until the device has finished.

namespace bench {

double milliseconds(const std::function<void()>& run);

/// Waits until other threads of this process have stopped spinning, then repeats `run` for a moment.
double median_milliseconds(const std::function<void()>& run);

/// OpenMP, OpenBLAS and Gale each keep threads spinning after their work, which would slow whatever is timed next.
void wait_for_idle_threads();

}  // namespace bench
