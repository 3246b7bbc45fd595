#include <optional>
#include <utility>

#include "accumulations.hpp"
#include "elements.hpp"
#include "expressions.hpp"
#include "loops.hpp"
#include "nests.hpp"
#include "statements.hpp"

namespace gale::fuzz {
namespace {

using Accumulators = std::vector<Accumulator>;

class ParallelNest {
 public:
  ParallelNest(Draft& draft, std::vector<std::size_t> outputs)
      : draft_(draft), random_(draft.random), unclaimed_(std::move(outputs)) {}

  /// Writes `depth` loops that update the given accumulators. If the code after them will use the results, they may
  /// have accumulators of their own.
  void loops(int depth, Accumulators accumulators, bool results_are_used) {
    Accumulators opened;
    const bool is_idle = unclaimed_.empty() && accumulators.empty();
    if (is_idle || (results_are_used && random_.percent(45)))
      for (int count = random_.pick({1, 1, 2, 3}); count > 0; --count) opened.push_back(open_accumulator());
    accumulators.insert(accumulators.end(), opened.begin(), opened.end());

    const bool is_parallel = draft_.scope.axes.empty() || random_.percent(85);
    write_loop(draft_, {random_extent(draft_), is_parallel}, [&] {
      if (random_.percent(depth == 1 ? 55 : 25)) private_code(draft_, depth == 1 ? 3 : 1);
      if (depth == 1)
        innermost_body(accumulators);
      else
        outer_body(depth, accumulators);
    });
    for (const Accumulator& accumulator : opened) publish(draft_, accumulator);
  }

 private:
  Cell claim(const std::vector<Axis>& axes) {
    const std::size_t output = unclaimed_.back();
    unclaimed_.pop_back();
    return random_cell(draft_, output, axes);
  }

  /// Elements of this iteration alone.
  Cell claim_own() {
    Cell cell = claim(draft_.scope.axes);
    own(draft_, cell);
    owned_.push_back(cell);
    return cell;
  }

  Accumulator open_accumulator() {
    if (unclaimed_.empty() || random_.percent(65))
      return variable_accumulator(draft_, random_.percent(80) ? random_.pick(draft_.arrays).type : random_type(draft_));
    Accumulator accumulator = element_accumulator(draft_, claim(draft_.scope.axes));
    if (random_.percent(50)) initialize(draft_, accumulator);
    return accumulator;
  }

  void store_result(const Cell& cell) {
    guarded(draft_, [&] { store(draft_, cell, result(draft_, draft_.arrays[cell.array].type)); });
  }

  void update(const Accumulator& accumulator) {
    guarded(draft_, [&] { accumulate(draft_, accumulator, result(draft_, accumulator.target.type)); });
  }

  void outer_body(int depth, const Accumulators& accumulators) {
    Accumulators inside;
    Accumulators after;
    for (const Accumulator& accumulator : accumulators) {
      const bool is_inside = random_.percent(70);
      if (is_inside) inside.push_back(accumulator);
      if (!is_inside || (accumulator.position.empty() && random_.percent(15))) after.push_back(accumulator);
    }
    std::optional<Cell> cell;
    if (!unclaimed_.empty() && random_.percent(45)) cell = claim_own();
    if (cell && random_.percent(40)) store_result(*cell);

    const std::size_t owned_before = owned_.size();
    loops(depth - 1, inside, cell || !after.empty());
    if (owned_.size() > owned_before && random_.percent(40)) revisit(owned_.back());

    if (cell) store_result(*cell);
    for (const Accumulator& accumulator : after) update(accumulator);
  }

  /// Reads one of the elements that an inner loop wrote for this iteration, and perhaps rewrites their row with it.
  void revisit(Cell cell) {
    const std::size_t depth = draft_.scope.axes.size();
    for (Axis& axis : std::span(cell.axes).subspan(depth)) axis.position = splice("($0 / 2)", {axis.extent});
    Expression middle = element(draft_, cell);
    const std::string name = draft_.fresh_name("middle");
    draft_.out.line("const $0 $1 = $2;", {name_of(middle.type), name, middle});
    middle.text = name;
    draft_.publish(middle);
    if (cell.axes.size() != depth + 1) return;

    write_loop(draft_, {cell.axes.back().extent, random_.percent(70)}, [&] {
      cell.axes.back() = draft_.scope.axes.back();
      draft_.scope.unobserved = {element(draft_, cell), middle};
      store_result(cell);
    });
  }

  void innermost_body(const Accumulators& accumulators) {
    bool writes = accumulators.empty() || random_.percent(50);
    for (; writes && !unclaimed_.empty(); writes = random_.percent(40)) {
      using Nest = ParallelNest;
      (this->*random_.pick({&Nest::map, &Nest::map, &Nest::map, &Nest::map, &Nest::map, &Nest::scatter, &Nest::scatter,
                            &Nest::plain_row, &Nest::scan_in_variable, &Nest::scan_in_memory}))();
    }
    for (const Accumulator& accumulator : accumulators) update(accumulator);
  }

  void map() {
    const Cell cell = claim_own();
    store_result(cell);
    if (random_.percent(15)) store_result(cell);
  }

  /// Accumulates into elements that iterations share: histograms, and totals of rows or columns.
  void scatter() {
    std::vector<Axis> axes;
    for (const Axis& axis : draft_.scope.axes)
      if (random_.percent(25)) axes.push_back(axis);
    const int bins = axes.empty() ? random_.pick({2, 7, 16, 256, 1000}) : random_.between(2, 5);
    if (random_.percent(axes.empty() ? 85 : 25)) {
      axes.push_back({draft_.fresh_name("bin"), {std::to_string(bins), bins}});
      draft_.out.line("const int $0 = $1;", {axes.back().position, choice(draft_, bins)});
    }
    update(element_accumulator(draft_, claim(axes)));
  }

  void plain_row() {
    const std::vector<Expression> unobserved = draft_.scope.unobserved;
    write_loop(draft_, {random_extent(draft_), false}, [&] {
      draft_.scope.unobserved = unobserved;
      map();
    });
  }

  void scan_in_variable() {
    const Accumulator running = variable_accumulator(draft_, draft_.arrays[unclaimed_.back()].type);
    write_loop(draft_, {random_extent(draft_), false}, [&] {
      update(running);
      store(draft_, claim_own(), running.target);
    });
    publish(draft_, running);
  }

  void scan_in_memory() {
    const int distance = random_.pick({1, 1, 1, 2, 5});
    write_loop(draft_, {.extent = random_extent(draft_), .is_parallel = false, .lowest = distance}, [&] {
      Cell cell = claim_own();
      const Accumulator running = element_accumulator(draft_, cell);
      cell.axes.back().position = splice("($0 - $1)", {cell.axes.back().position, distance});
      const Expression previous = element(draft_, cell);
      accumulate_from(draft_, running, previous, result(draft_, previous.type));
    });
  }

  Draft& draft_;
  Random& random_;
  std::vector<std::size_t> unclaimed_;
  std::vector<Cell> owned_;
};

}  // namespace

void parallel_nest(Draft& draft, std::vector<std::size_t> outputs) {
  ParallelNest(draft, std::move(outputs)).loops(draft.random.pick({1, 1, 2, 2, 3}), {}, true);
}

}  // namespace gale::fuzz
