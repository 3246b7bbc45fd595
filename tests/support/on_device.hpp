#pragma once

#include <gale/gale.hpp>

#include <gtest/gtest.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace gale::test {

/// The fixture of every test that runs a kernel. One process tests one device: the one that GALE_DEVICE names, and
/// ctest starts each test program once per device. The program skips where that device is missing.
class OnDevice : public testing::Test {
 protected:
  ExecutionPlan plan_for(const TaskGraph& graph) const;

  /// Executes a graph of one task.
  template <class... Task>
  ExecutionResult run(Task&&... task) const {
    TaskGraph graph("test");
    graph.task("task", std::forward<Task>(task)...);
    return plan_for(graph).execute();
  }

  Device tested_device() const;
};

/// The text of the gale::Error that `action` throws, or nothing.
template <class Action>
std::string error_of(Action&& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace gale::test
