#pragma once

#include <span>
#include <string>
#include <vector>

#include "case.hpp"

namespace gale::fuzz {

struct Options {
  std::string program;             ///< How to start this executable again.
  std::vector<int> ranks;          ///< If empty, 0 and one that the seed chooses.
  unsigned timeout_seconds = 120;  ///< For one run of one kernel; 0 for none.
  bool in_process = false;         ///< For debuggers. A crash then ends the campaign.
};

/// Compares each case on the default device with the host, reports to standard output, and returns the exit code:
/// 0 if all agree, 77 if the device is missing, else 1. Nothing may have used Gale in this process before.
int run_campaign(std::span<const Case> cases, const Options& options);

}  // namespace gale::fuzz
