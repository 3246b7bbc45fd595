#pragma once

#include <gale/profile.hpp>

#include <string>

namespace gale::runtime {

/// Opens the process's trace file, if no other call has.
void open_trace(const std::string& path);
void add_to_trace(const Profile& profile);

}  // namespace gale::runtime
