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

 private:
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

}  // namespace gale::fuzz
