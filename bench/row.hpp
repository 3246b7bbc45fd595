#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <string>

namespace bench {

/// What Gale is compared with. A time of zero means that there is none.
struct Rival {
  std::string name;
  double ms = 0;
};

/// One workload at one size with one schedule.
struct Row {
  std::string workload, size, shape;
  int schedule = 0;
  bool in_mean = false, like_matmul = false;
  std::string error;  ///< Empty if the result was right. Otherwise Gale's times mean nothing.

  double gale_ms = 0, first_ms = 0, iterations = 0;
  std::int64_t compilations = 0;  ///< In the first execution; none if an earlier row compiled the same kernels.
  std::int64_t launches = 0, bytes_transferred = 0;  ///< In a later execution.
  Rival plain, library, bandwidth;
};

/// Where the rows were measured.
struct Environment {
  std::string device, device_name, math, baselines;
  double copy_gigabytes_per_second = 0;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rival, name, ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Row, workload, size, shape, schedule, in_mean, like_matmul, error, gale_ms, first_ms,
                                   iterations, compilations, launches, bytes_transferred, plain, library, bandwidth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Environment, device, device_name, math, baselines, copy_gigabytes_per_second)

}  // namespace bench
