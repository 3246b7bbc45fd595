#include "elements.hpp"

#include <algorithm>
#include <numeric>

namespace gale::fuzz {

Cell random_cell(Draft& draft, std::size_t array, const std::vector<Axis>& axes) {
  Cell cell{.array = array, .axes = axes, .order = std::vector<std::size_t>(axes.size())};
  std::iota(cell.order.begin(), cell.order.end(), 0);
  if (draft.random.percent(30)) cell.order = draft.random.shuffled(cell.order);
  cell.reversed = draft.random.percent(10);
  if (draft.random.percent(15)) cell.stride = draft.random.between(2, 3);
  if (draft.random.percent(20)) cell.offset = draft.random.between(1, 5);
  return cell;
}

Axis flattened(const std::vector<Axis>& axes) {
  if (axes.empty()) return {"0", {"1", 1}};
  Axis flat = axes.front();
  for (const Axis& axis : std::span(axes).subspan(1)) {
    flat.position = splice("($0 * $1 + $2)", {flat.position, axis.extent, axis.position});
    flat.extent = {splice("($0 * $1)", {flat.extent, axis.extent}), flat.extent.value * axis.extent.value};
  }
  return flat;
}

Expression element(Draft& draft, const Cell& cell) {
  std::vector<Axis> axes;
  int count = 1;
  for (const std::size_t axis : cell.order) {
    axes.push_back(cell.axes[axis]);
    count *= std::max(axes.back().extent.value, 1);  // The code around an empty loop may still name its row.
  }
  if (cell.reversed && !axes.empty() && axes.back().extent.value > 0)
    axes.back().position = splice("($0 - 1 - $1)", {axes.back().extent, axes.back().position});

  std::string index = flattened(axes).position;
  if (cell.stride != 1) index += splice(" * $0", {cell.stride});
  if (cell.offset != 0) index += splice(" + $0", {cell.offset});
  int& size = draft.arrays[cell.array].size;
  size = std::max(size, (count - 1) * cell.stride + cell.offset + 1);
  return element(draft, cell.array, std::move(index));
}

Expression element(Draft& draft, std::size_t array, std::string index) {
  const ArrayParameter& parameter = draft.arrays[array];
  Expression value = draft.arithmetic.any(splice("$0[$1]", {parameter, std::move(index)}), parameter.type);
  const bool never_changes = array < input_count && !(draft.overlap && draft.overlap->input == array);
  if (parameter.small && never_changes) value.bound = std::min<double>(value.bound, small_magnitude);
  return value;
}

void own(Draft& draft, const Cell& cell) {
  draft.scope.values.push_back(element(draft, cell));
  if (!draft.overlap || draft.overlap->input + input_count != cell.array) return;
  Cell twin = cell;
  twin.array = draft.overlap->input;
  // Past the cell itself lie the elements that its stride skips, which no iteration writes.
  twin.offset += draft.overlap->shift + draft.random.between(0, cell.stride - 1);
  draft.publish(element(draft, twin));
}

void store(Draft& draft, const Cell& cell, const Expression& value) {
  const ArrayParameter& output = draft.arrays[cell.array];
  draft.out.line("$0 = $1;", {element(draft, cell), draft.arithmetic.fit(value, output.type, limit_of(draft, output))});
}

double limit_of(const Draft& draft, const ArrayParameter& output) {
  return output.small && draft.arithmetic.can_overflow(output.type) ? store_limit : unbounded;
}

}  // namespace gale::fuzz
