#include "loops.hpp"

#include <algorithm>

#include "expressions.hpp"

namespace gale::fuzz {
namespace {

/// Even in a short loop of its own, a statement then runs fewer than `sum_limit` times.
constexpr double most_trips = 100'000;

struct Bounds {
  int begin;
  std::string end;
  int step = 1;
  int shift = 0;  ///< The index is the position less this.
};

Bounds random_bounds(Draft& draft, const Loop& loop, Type index_type) {
  Random& random = draft.random;
  Bounds bounds{loop.lowest, loop.extent.text};
  if (!loop.end.empty()) bounds.end = loop.end;
  if (!loop.begin.empty() || !loop.end.empty() || !random.percent(loop.irregular_percent)) return bounds;

  bounds.begin += random.pick({0, 0, 1, 2, 5});
  bounds.step = random.pick({1, 1, 2, 3, 7, -1, -1, -2, -5});
  if (random.percent(30)) {
    const bool is_triangular = !draft.scope.axes.empty() && random.percent(50);
    const std::string end = is_triangular
                                ? splice("std::min(int($0) + 1, $1)", {draft.scope.axes.back().position, loop.extent})
                                : choice(draft, loop.extent.text + " + 1");
    bounds.end = draft.fresh_name("end");
    draft.out.line("const int $0 = $1;", {bounds.end, end});
  } else if (is_signed(index_type) && random.percent(30)) {
    bounds.shift = random.between(1, 40);
    bounds.begin -= bounds.shift;
    bounds.end = splice("$0 - $1", {bounds.end, bounds.shift});
  }
  return bounds;
}

/// $0 is the index's type and $1 its name; $2 to $4 are the begin, the end and the step. `style` picks among tests.
const char* header_pattern(const Loop& loop, const Bounds& bounds, Type index_type, int style) {
  if (loop.is_parallel) {
    if (bounds.step < 0) return "for ($0 $1 : parallel($3 - 1, $2 - 1, $4)) {";
    if (bounds.step > 1) return "for ($0 $1 : parallel($0($2), $3, $4)) {";
    return bounds.begin == 0 && loop.begin.empty() ? "for ($0 $1 : parallel($0($3))) {"
                                                   : "for ($0 $1 : parallel($0($2), $0($3))) {";
  }
  if (bounds.step > 0 && style == 0) return "if ($3 > $2) for ($0 $1 = $2; $1 <= $0($3 - 1); $1 += $4) {";
  if (bounds.step == 1 && style == 1) return "for ($0 $1 = $2; $1 != $0(std::max<int>($2, $3)); ++$1) {";
  if (bounds.step < 0 && bounds.begin >= -bounds.step && style < 4)
    return "if ($3 > 0) for ($0 $1 = $3 - 1; $1 >= $2; $1 += $4) {";
  if (bounds.step > 0) return "for ($0 $1 = $2; $1 < $0($3); $1 += $4) {";
  return is_signed(index_type) ? "for ($0 $1 = $3 - 1; $1 >= $2; $1 += $4) {" : "for ($0 $1 = $3; $1-- > $2;) {";
}

}  // namespace

Extent random_extent(Draft& draft) {
  const std::vector<Extent> sizes = draft.random.shuffled(draft.sizes);
  const double room = most_trips / draft.scope.trips;
  Extent area{splice("($0 * $1)", {sizes[0], sizes[1]}), sizes[0].value * sizes[1].value};
  if (draft.scope.axes.empty() && area.value <= room && draft.random.percent(15)) return area;
  if (draft.random.percent(90))
    for (const Extent& size : sizes)
      if (size.value <= room) return size;
  const int value = std::clamp(static_cast<int>(room), 1, draft.random.pick({2, 3, 4, 5, 8, 16, 33}));
  return {std::to_string(value), value};
}

void write_loop(Draft& draft, const Loop& loop, const std::function<void()>& body) {
  const Type type = draft.random.pick({Type::int32, Type::int32, Type::int32, Type::uint32, Type::int64, Type::uint64});
  const Bounds bounds = random_bounds(draft, loop, type);
  const std::string index = draft.fresh_name(loop.is_parallel ? "i" : "j");
  draft.out.line(header_pattern(loop, bounds, type, draft.name_count % 7),
                 {type == Type::uint64 ? "size_t" : name_of(type), index,
                  loop.begin.empty() ? std::to_string(bounds.begin) : loop.begin, bounds.end, bounds.step});
  scoped(draft, [&] {
    Scope& scope = draft.scope;
    scope.axes.push_back({bounds.shift == 0 ? index : splice("($0 + $1)", {index, bounds.shift}), loop.extent});
    scope.values.push_back({index, type, static_cast<double>(loop.extent.value + bounds.shift)});
    scope.unobserved.clear();
    scope.trips *= std::max(loop.extent.value, 1);
    scope.can_continue = true;
    scope.can_break = !loop.is_parallel;
    if (loop.is_parallel) {
      scope.variables.clear();
      for (PrivateArray& array : scope.private_arrays) array.writable = false;
    }
    body();
  });
  draft.out.line("}");
}

}  // namespace gale::fuzz
