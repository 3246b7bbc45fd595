#include "ir/support.hpp"

#include <gale/grid.hpp>

#include <algorithm>

namespace gale {
namespace {

constexpr std::int64_t largest_group = 1024;

/// The largest divisor up to `most`; a multiple of a sub-group if there is one.
std::int64_t fitting_size(std::int64_t global, std::int64_t most) {
  for (const std::int64_t unit : {32, 1})
    for (std::int64_t size = most / unit * unit; size > 0; size -= unit)
      if (global % size == 0) return size;
  return 1;
}

}  // namespace

Grid::Grid(std::initializer_list<Size> global, std::initializer_list<Size> local)
    : dimensions_(global.size()), has_local_(local.size() > 0) {
  if (global.size() < 1 || global.size() > 3) fail("a grid has 1 to 3 global sizes, not {}", global.size());
  if (has_local_ && local.size() != global.size())
    fail("a grid with {} global sizes cannot have {} local sizes", global.size(), local.size());
  std::ranges::copy(global, global_.begin());
  std::ranges::copy(local, local_.begin());
}

Grid::Shape Grid::shape() const {
  constexpr std::int64_t largest_grid = std::int64_t{1} << 52;
  Shape shape{};
  std::int64_t items = 1, members = 1;
  for (std::size_t d = 0; d < 3; ++d) {
    const std::int64_t global = shape.global[d] = global_[d].get();
    if (global < 0) fail("a grid cannot have a global size of {}", global);
    if (global > largest_grid / items) fail("a grid cannot have more than 2^52 work-items");
    const std::int64_t local = shape.local[d] =
        has_local_ ? local_[d].get() : fitting_size(global, dimensions_ > 1 && d == 0 ? 32 : 256 / members);
    if (local < 1 || global % local != 0)
      fail("a grid's local size {} does not divide its global size {}", local, global);
    if (local > largest_group / members) fail("a grid's groups can have at most {} work-items", largest_group);
    items *= std::max<std::int64_t>(global, 1);
    members *= local;
  }
  return shape;
}

bool Grid::changes() const noexcept {
  return std::ranges::any_of(global_, &Size::changes) || std::ranges::any_of(local_, &Size::changes);
}

bool Grid::local_may_change(std::size_t dimension) const noexcept {
  return has_local_ ? local_[dimension].changes() : changes();
}

}  // namespace gale
