#include "accumulations.hpp"
#include "elements.hpp"
#include "expressions.hpp"
#include "loops.hpp"
#include "nests.hpp"

namespace gale::fuzz {
namespace {

class Windows {
 public:
  Windows(Draft& draft, std::size_t output)
      : draft_(draft), random_(draft.random), output_(output), type_(draft.arrays[output].type) {}

  void write() {
    if (random_.percent(12)) {
      const Extent side{"600", 600};  // Long enough for neighbours to share the steps of a triangle.
      return loop(side, true, [&] { iteration(side); });
    }
    const auto innermost = [&] { iteration(random_extent(draft_)); };
    loop(random_extent(draft_), true,
         [&] { random_.percent(50) ? innermost() : loop(random_extent(draft_), true, innermost); });
  }

  void write_buffered() {
    const Extent row = random_.percent(50) ? literal(random_.between(33, 140)) : random_extent(draft_);
    const auto innermost = [&] { random_.percent(65) ? buffered_iteration(row) : iteration_in_place(row); };
    loop(literal(random_.percent(50) ? random_.between(32, 36) : random_.between(1, 31)), true,
         [&] { random_.percent(75) ? innermost() : loop(literal(random_.between(1, 3)), true, innermost); });
  }

 private:
  static Extent literal(int value) { return {std::to_string(value), value}; }

  void plain_loop(const Extent& extent, const std::function<void()>& body) {
    write_loop(draft_, {.extent = extent, .is_parallel = false, .irregular_percent = 0}, body);
  }

  Expression sum_of_products(const Axis& column, const Extent& steps) {
    const Accumulator total = variable_accumulator(draft_, type_);
    plain_loop(steps, [&] {
      const auto factor = [&](const Axis& axis) {
        const Cell cell = random_cell(draft_, random_.below(input_count), {axis, draft_.scope.axes.back()});
        return draft_.arithmetic.convert(element(draft_, cell), type_);
      };
      const Expression left = factor(draft_.scope.axes.front());
      accumulate(draft_, total, draft_.arithmetic.combine(left, '*', factor(column)));
    });
    return total.target;
  }

  /// Several passes over the iteration's own row of the output, which read what the earlier ones wrote.
  void iteration_in_place(const Extent& row) {
    std::vector<Axis> axes = draft_.scope.axes;
    axes.push_back({"", row});
    const Cell model = random_cell(draft_, output_, axes);
    const auto at = [&](const Axis& axis) {
      Cell cell = model;
      cell.axes.back().position = axis.position;
      return cell;
    };
    const auto pass = [&] {
      loop(row, false, [&] {
        const Axis j = draft_.scope.axes.back();
        if (random_.percent(30)) draft_.publish(element(draft_, at(nearby(j))));
        if (random_.percent(50)) return accumulate(draft_, element_accumulator(draft_, at(j)), term());
        draft_.publish(term());
        store(draft_, at(j), result(draft_, type_));
      });
    };
    for (int count = random_.between(2, 3); count > 0; --count) {
      if (random_.percent(50) || row.value > 140) {
        pass();
        continue;
      }
      plain_loop(row, [&] {
        const Expression pivot = element(draft_, at(draft_.scope.axes.back()));
        const Expression held{draft_.fresh_name("pivot"), pivot.type, pivot.bound};
        draft_.out.line("const $0 $1 = $2;", {name_of(type_), held, pivot});
        draft_.scope.values.push_back(held);
        pass();
      });
    }
  }

  void buffered_iteration(const Extent& row) {
    if (random_.percent(30)) draft_.publish(term());
    const std::string name = draft_.fresh_name("row");
    Accumulator cell = variable_accumulator(draft_, type_);
    cell.position.clear();
    const auto at = [&](const Axis& axis) {
      cell.target.text = splice("$0[$1]", {name, axis.position});
      return cell;
    };
    const auto along_row = [&](const std::function<void(const Axis&)>& body) {
      const auto step = [&] { body(Axis(draft_.scope.axes.back())); };
      random_.percent(85) ? plain_loop(row, step) : loop(row, false, step);
    };
    const bool starts_as_zeros = random_.percent(40);
    draft_.out.line("$0 $1[$2]$3;", {name_of(type_), name, std::max(row.value, 1) + random_.pick({0, 0, 0, 7}),
                                     starts_as_zeros ? " = {}" : ""});
    if (!starts_as_zeros) plain_loop(row, [&] { initialize(draft_, at(draft_.scope.axes.back())); });

    const Extent steps = literal(random_.pick({17, 24, 32, 33}));
    const int form = random_.between(0, 2);
    if (form == 0) {
      plain_loop(steps, [&] { along_row([&](const Axis& j) { accumulate(draft_, at(j), term()); }); });
    } else if (form == 1) {
      along_row([&](const Axis& j) { plain_loop(steps, [&] { accumulate(draft_, at(j), term()); }); });
    } else {
      const Accumulator total = variable_accumulator(draft_, type_);
      along_row([&](const Axis& j) {
        accumulate(draft_, at(j), random_.percent(50) ? term() : sum_of_products(j, steps));
        accumulate(draft_, total, at(j).target);
      });
      publish(draft_, total);
    }

    const std::vector<Expression> results = draft_.scope.unobserved;
    along_row([&](const Axis& j) {
      draft_.scope.unobserved = results;
      if (random_.percent(75) || row.value > 140) {
        draft_.publish(at(random_.percent(70) ? j : nearby(j)).target);
      } else {
        const Accumulator total = variable_accumulator(draft_, type_);
        plain_loop(row, [&] {
          const Expression element = at(draft_.scope.axes.back()).target;
          accumulate(draft_, total, draft_.arithmetic.combine(element, '*', operand()));
        });
        publish(draft_, total);
      }
      store(draft_, random_cell(draft_, output_, draft_.scope.axes), result(draft_, type_));
    });
  }

  Axis any_axis() { return random_.pick(draft_.scope.axes); }

  /// A position, or the sum or difference of two, and a small step aside.
  std::string offset(const Axis& from) {
    std::string text = splice("int($0)", {from.position});
    if (random_.percent(55)) text += splice(" $0 int($1)", {random_.pick({"+", "-"}), any_axis().position});
    return splice("($0 + $1)", {text, random_.pick({0, 0, 0, 1, -1, 2, -3, 17})});
  }

  std::string test() {
    const std::string bound =
        random_.percent(60) ? offset(any_axis()) : random_.pick({std::string("0"), any_axis().extent.text});
    return splice("$0 $1 $2",
                  {offset(draft_.scope.axes.back()), random_.pick({"<", "<=", ">", ">=", "==", "!="}), bound});
  }

  void loop(const Extent& extent, bool is_parallel, const std::function<void()>& body) {
    Loop shape{.extent = extent, .is_parallel = is_parallel, .irregular_percent = 10};
    if (!draft_.scope.axes.empty() && random_.percent(25))
      shape.begin = splice("std::max($0, 0)", {offset(any_axis())});
    if (!draft_.scope.axes.empty() && random_.percent(25))
      shape.end = splice("std::clamp($0, 0, $1)", {offset(any_axis()), extent});
    write_loop(draft_, shape, [&] {
      if (random_.percent(is_parallel ? 15 : 45)) draft_.out.line("if ($0) continue;", {test()});
      body();
    });
  }

  /// A position on the axis or near it, brought back in one of the ways that borders are.
  Axis nearby(Axis axis) {
    if (random_.percent(45)) return axis;
    const char* pattern = random_.pick({"std::clamp($0, 0, $1 - 1)", "(($0 + 4096 * $1) % $1)", "wrap($0, $1)",
                                        "($0 < 0 || $0 >= $1 ? 0 : $0)", "std::min(std::abs($0), $1 - 1)"});
    axis.position = splice(pattern, {offset(axis), axis.extent});
    return axis;
  }

  Expression operand() {
    std::vector<Axis> axes;
    for (const Axis& axis : draft_.scope.axes)
      if (axes.size() < 2 && random_.percent(60)) axes.push_back(nearby(axis));
    if (axes.empty()) axes.push_back(nearby(draft_.scope.axes.back()));
    return draft_.arithmetic.convert(element(draft_, random_cell(draft_, random_.below(input_count), axes)), type_);
  }

  Expression term() {
    Expression value = operand();
    if (random_.percent(60)) value = draft_.arithmetic.combine(value, random_.pick({'*', '+', '-'}), operand());
    if (random_.percent(25)) value.text = splice("($0 ? $1 : $2(0))", {test(), value, name_of(type_)});
    return value;
  }

  void iteration(const Extent& steps) {
    const Accumulator total = variable_accumulator(draft_, type_);
    const auto step = [&] { accumulate(draft_, total, term()); };
    if (random_.percent(25)) {
      for (int count = random_.between(2, 5); count > 0; --count) draft_.publish(term());
    } else {
      loop(steps, false,
           [&] { random_.percent(80) || draft_.scope.trips > 50'000 ? step() : loop({"3", 3}, false, step); });
    }
    publish(draft_, total);
    const auto finish = [&] { store(draft_, random_cell(draft_, output_, draft_.scope.axes), result(draft_, type_)); };
    if (random_.percent(75)) return finish();
    const std::vector<Expression> results = draft_.scope.unobserved;
    loop(steps, false, [&] {
      draft_.scope.unobserved = results;
      draft_.publish(term());
      finish();
    });
  }

  Draft& draft_;
  Random& random_;
  std::size_t output_;
  Type type_;
};

}  // namespace

void windows(Draft& draft, std::size_t output) { Windows(draft, output).write(); }
void row_buffers(Draft& draft, std::size_t output) { Windows(draft, output).write_buffered(); }

}  // namespace gale::fuzz
