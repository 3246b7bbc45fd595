#pragma once

#include "ir/function.hpp"

#include <gale/kernel_context.hpp>

#include <cstddef>

namespace gale::ir {

enum class WorkItemField : std::uint8_t {
  global_size = offsetof(detail::WorkItem, shape.global),
  local_size = offsetof(detail::WorkItem, shape.local),
  group_id = offsetof(detail::WorkItem, group),
  local_id = offsetof(detail::WorkItem, local),
  global_id = offsetof(detail::WorkItem, global),
};

/// A grid kernel's ids and sizes are the inputs at these paths into its first argument, the KernelContext.
inline Path work_item_path(WorkItemField field, int dimension) {
  return {0, {0, static_cast<std::int64_t>(field) + std::int64_t{8} * dimension}};
}

}  // namespace gale::ir
