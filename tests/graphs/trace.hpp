#pragma once

#include <nlohmann/json.hpp>

#include <stdexcept>
#include <string>
#include <vector>

namespace gale::test {

/// The names of the timed events of a Chrome trace. Throws if a trace viewer could not show them.
inline std::vector<std::string> timed_events_of(const std::string& trace) {
  const auto document = nlohmann::json::parse(trace);
  std::vector<std::string> names;
  for (const auto& event : document.is_array() ? document : document.at("traceEvents")) {
    if (event.at("ph") != "X") continue;
    if (event.at("ts").get<double>() < 0 || event.at("dur").get<double>() < 0 || !event.contains("pid") ||
        !event.contains("tid"))
      throw std::runtime_error("a malformed event: " + event.dump());
    names.push_back(event.at("name").get<std::string>());
  }
  return names;
}

}  // namespace gale::test
