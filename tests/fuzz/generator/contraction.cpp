#include <algorithm>
#include <array>
#include <functional>

#include "accumulations.hpp"
#include "elements.hpp"
#include "expressions.hpp"
#include "loops.hpp"
#include "nests.hpp"
#include "statements.hpp"

namespace gale::fuzz {
namespace {

enum Role : std::uint8_t { row, column, inner, batch };

class Contraction {
 public:
  Contraction(Draft& draft, std::size_t output)
      : draft_(draft), random_(draft.random), output_(output), type_(draft.arrays[output].type) {
    const std::vector<Extent> sizes = random_.shuffled(draft.sizes);
    for (const Role role : {row, column, inner}) axes_[role].extent = sizes[role];
    is_triangular_ = random_.percent(30);
    if (is_triangular_) {
      const int side = random_.between(17, 36);
      for (const Role role : {row, column, inner}) axes_[role].extent = {std::to_string(side), side};
    }
    axes_[batch].extent = {"2", 2};
  }

  void write() {
    const auto form = random_.percent(55) ? &Contraction::in_variable : &Contraction::in_memory;
    has_batch_ = random_.percent(15);
    if (has_batch_)
      loop(batch, true, [&] { (this->*form)(); });
    else
      (this->*form)();
  }

 private:
  void loop(Role role, bool is_parallel, const std::function<void()>& body) {
    Loop shape{.extent = axes_[role].extent, .is_parallel = is_parallel, .irregular_percent = 10};
    const bool has_diagonal = is_triangular_ && !outer_.empty() && random_.percent(60);
    const std::string other = has_diagonal ? splice("int($0)", {random_.pick(outer_)}) : "";
    const int form = has_diagonal ? random_.between(0, 2) : -1;
    if (form < 2 && has_diagonal) (form == 0 ? shape.begin : shape.end) = other + random_.pick({"", " + 1"});
    write_loop(draft_, shape, [&] {
      axes_[role] = draft_.scope.axes.back();
      if (role != batch) outer_.push_back(axes_[role].position);
      if (form == 2)
        draft_.out.line("if (int($0) $1 $2) continue;",
                        {axes_[role].position, random_.pick({"<", ">", ">=", "=="}), other});
      body();
    });
  }

  Cell cell(std::size_t array, Role slow, Role fast) {
    std::vector axes{axes_[slow], axes_[fast]};
    if (has_batch_ && (array == output_ || random_.percent(70))) axes.insert(axes.begin(), axes_[batch]);
    return random_cell(draft_, array, axes);
  }

  Expression operand(Role slow, Role fast) {
    const std::vector<std::size_t> arrays = random_.shuffled(draft_.scope.readable);
    const auto fitting = std::ranges::find_if(
        arrays, [&](std::size_t array) { return array < input_count && draft_.arrays[array].type == type_; });
    const std::size_t array = fitting != arrays.end() && random_.percent(70) ? *fitting : arrays.front();
    return draft_.arithmetic.convert(element(draft_, cell(array, slow, fast)), type_);
  }

  Expression term() {
    const Arithmetic& arithmetic = draft_.arithmetic;
    const Expression left = operand(row, inner);
    const Expression right = operand(inner, column);
    if (random_.percent(50)) return arithmetic.combine(left, random_.pick({'*', '*', '*', '+'}), right);
    if (random_.percent(25)) {
      const Expression difference = arithmetic.combine(left, '-', right);
      return arithmetic.combine(difference, '*', difference);
    }
    if (random_.percent(70)) {
      draft_.scope.values.clear();
      draft_.scope.readable.clear();
    }
    draft_.publish(left);
    draft_.publish(right);
    if (random_.percent(30)) private_code(draft_, 1);
    return result(draft_, type_);
  }

  void in_variable() {
    loop(row, true, [&] {
      loop(column, random_.percent(90), [&] {
        const Accumulator total = variable_accumulator(draft_, type_);
        loop(inner, random_.percent(15), [&] { accumulate(draft_, total, term()); });
        const Cell target = cell(output_, row, column);
        Expression value = total.target;
        if (!total.position.empty() || random_.percent(35)) {
          own(draft_, target);
          publish(draft_, total);
          value = result(draft_, type_);
        }
        store(draft_, target, value);
      });
    });
  }

  void in_memory() {
    const std::vector<Role> order = random_.shuffled<Role>({row, column, inner});
    const auto is_parallel = [&](Role role) { return role == row || random_.percent(role == column ? 70 : 20); };
    loop(order[0], is_parallel(order[0]), [&] {
      loop(order[1], is_parallel(order[1]), [&] {
        loop(order[2], is_parallel(order[2]), [&] {
          Accumulator total = element_accumulator(draft_, cell(output_, row, column));
          total.sharers = std::max(axes_[row].extent.value * axes_[column].extent.value, 1);
          accumulate(draft_, total, term());
        });
      });
    });
  }

  Draft& draft_;
  Random& random_;
  std::size_t output_;
  Type type_;
  std::array<Axis, 4> axes_{};
  bool has_batch_ = false, is_triangular_ = false;
  std::vector<std::string> outer_;  ///< The positions that a triangle's side may follow.
};

}  // namespace

void contraction(Draft& draft, std::size_t output) { Contraction(draft, output).write(); }

}  // namespace gale::fuzz
