#include "ir/verify.hpp"

#include "ir/scoped_map.hpp"
#include "ir/support.hpp"
#include "ir/walk.hpp"

#include <algorithm>
#include <bit>

namespace gale::ir {
namespace {

bool is_number(Type type) { return !type.is_bool(); }
bool is_integer(Type type) { return !type.is_float() && !type.is_bool(); }
bool is_index(Type type) { return type.element() == i32 || type.element() == i64; }

bool converts(Op op, Type from, Type to) {
  if (from.lanes != to.lanes) return false;
  switch (op) {
    case Op::sext:
    case Op::zext: return !from.is_float() && is_integer(to) && from.bits() < to.bits();
    case Op::trunc: return is_integer(from) && !to.is_float() && from.bits() > to.bits();
    case Op::float_to_signed:
    case Op::float_to_unsigned: return from.is_float() && is_integer(to);
    case Op::signed_to_float:
    case Op::unsigned_to_float: return is_integer(from) && to.is_float();
    case Op::float_cast: return from.is_float() && to.is_float() && from != to;
    case Op::half_to_float: return from.element() == i16 && to.element() == f32;
    case Op::float_to_half: return from.element() == f32 && to.element() == i16;
    default: return from.bits() == to.bits() && from != to;
  }
}

bool all_have(std::span<const Expr> operands, Type type) {
  return std::ranges::all_of(operands, [&](Expr operand) { return operand.type() == type; });
}

bool is_well_typed_special(const Node& node) {
  const std::span<const Expr> operands = node.operands;
  const Type type = node.type, first = operands[0].type();
  switch (node.op) {
    case Op::select: return first == boolean.with_lanes(type.lanes) && all_have(operands.subspan(1), type);
    case Op::math:
      if (!type.is_float() || std::ssize(operands) != info(node.function()).operands) return false;
      if (node.function() != MathFunction::ldexp) return all_have(operands, type);
      return first == type && operands[1].type() == i32.with_lanes(type.lanes);
    case Op::divisor: return first == type && is_integer(type);
    case Op::broadcast: return type.is_vector() && first == type.element();
    case Op::ramp: return type.is_vector() && first == type.element() && is_integer(type);
    case Op::pack: return type.is_vector() && std::ssize(operands) == type.lanes && all_have(operands, type.element());
    case Op::extract:
      return first.is_vector() && first.scalar == type.scalar && operands[1].type() == i32.with_lanes(type.lanes);
    case Op::any: return first.is_vector() && first.is_bool() && type == boolean;
    default: return first.is_vector() && is_integer(first) && type == first.element();
  }
}

bool accumulates(Op op, Type type) {
  if (is_bitwise(op)) return !type.is_float();
  if (op == Op::fmin || op == Op::fmax) return type.is_float();
  if (op == Op::umin || op == Op::umax) return is_integer(type);
  return (op == Op::add || op == Op::mul || op == Op::min || op == Op::max) && is_number(type);
}

class Verifier {
 public:
  explicit Verifier(std::span<const Expr> symbols) {
    for (const Expr symbol : symbols) define(symbol);
  }

  std::string run(const Block& block) && {
    check(block);
    return std::move(fault_);
  }

 private:
  void expect(bool holds, std::string_view rule) {
    if (!holds && fault_.empty()) fault_ = rule;
  }

  void define(Expr value) {
    expect(value.is(Op::variable) && ever_defined_.insert(value).second, "a value is defined twice");
    visible_.set(value, true);
  }

  void use(Expr expr) {
    if (expr.is(Op::constant) || visible_.find(expr) != nullptr) return;
    expect(!expr.is(Op::variable), "a value is used outside its scope");
    expect(expr.is(Op::variable) || is_well_typed(*expr.operator->()), "the types do not fit an operation");
    for (const Expr operand : expr->operands) use(operand);
    visible_.set(expr, true);
  }

  void check(const Use& use) {
    const auto& [buffer, index, mask] = *use.access;
    const auto fits = [&](Expr expr) { return !expr.type().is_vector() || expr.type().lanes == use.type.lanes; };
    expect(buffer->is_global() || declared_.find(buffer) != nullptr, "a buffer is used outside its scope");
    expect(is_index(index.type()) && fits(index), "an index has the wrong type");
    expect(mask.type().is_bool() && fits(mask), "a mask has the wrong type");
    if (buffer->is_variable())
      expect(buffer->type == use.type && index.is_constant(0), "a variable is accessed as something else");
    else
      expect(is_number(use.type), "an array is accessed as booleans");
  }

  void check(const Block& block, Expr index = {}, Expr again = {}) {
    const auto values = visible_.enter();
    const auto buffers = declared_.enter();
    if (index) define(index);
    for (const Stmt& stmt : block) {
      if (!stmt.is<While>()) for_each_operand(stmt, [&](Expr operand) { use(operand); });
      for (const Use& access : own_uses(stmt)) check(access);
      std::visit([&](const auto& node) { check(node); }, stmt.node);
      if (const Expr value = definition_of(stmt); value && !stmt.is<For>()) define(value);
    }
    if (again) use(again);
  }

  void check(const Declare& declare) {
    const Buffer& buffer = *declare.buffer;
    expect(!buffer.is_global(), "a global buffer is declared");
    expect(buffer.is_variable() || buffer.bytes.constant() > 0, "an array has no constant size");
    expect(declared_.find(&buffer) == nullptr, "a buffer is declared twice");
    declared_.set(&buffer, true);
  }
  void check(const Accumulate& update) {
    const Type value = update.value.type();
    expect(accumulates(update.op, update.type), "an operation cannot accumulate");
    expect(value == update.type || (value.element() == f64 && update.type == f32.with_lanes(value.lanes)),
           "an accumulated value has the wrong type");
  }
  void check(const Atomic& atomic) {
    const Type type = atomic.value.type();
    expect(atomic.kind != Atomic::Kind::combine || accumulates(atomic.op, type), "an operation cannot be atomic");
    expect(atomic.result.type() == type && (!atomic.expected || atomic.expected.type() == type),
           "the types of an atomic differ");
  }
  void check(const For& loop) {
    expect(is_index(loop.extent.type()) && !loop.extent.type().is_vector() && loop.index.type() == loop.extent.type(),
           "a loop's extent has the wrong type");
    check(loop.body, loop.index);
  }
  void check(const While& loop) {
    expect(loop.again.type() == boolean, "a loop's condition is not a boolean");
    check(loop.body, {}, loop.again);
  }
  void check(const If& branch) {
    expect(branch.condition.type() == boolean, "a condition is not a boolean");
    check(branch.then);
    check(branch.otherwise);
  }
  void check(const Shuffle& shuffle) {
    expect(shuffle.result.type() == shuffle.value.type() && shuffle.lane.type() == i32 &&
               std::has_single_bit(static_cast<unsigned>(shuffle.width)),
           "a shuffle has the wrong types");
  }
  void check(const Collective& collective) {
    const std::span<const Expr> operands = collective.operands;
    if (collective.kind == Collective::Kind::agree)
      return expect(all_have(operands, i64), "a collective has the wrong types");
    constexpr std::size_t factors = Collective::a_words + Collective::b_words;
    const Type sum = collective.kind == Collective::Kind::i8 ? i32 : f32;
    expect(operands.size() == factors + Collective::c_words && all_have(operands.first(factors), i32) &&
               all_have(operands.subspan(factors), sum) &&
               collective.result.type() == sum.with_lanes(Collective::c_words),
           "a collective has the wrong types");
  }
  template <class Other>
  void check(const Other&) {}

  ScopedMap<Expr, bool> visible_;
  ScopedMap<const Buffer*, bool> declared_;
  ExprSet ever_defined_;
  std::string fault_;
};

}  // namespace

bool is_well_typed(const Node& node) {
  const OpInfo& op = info(node.op);
  if (op.operands >= 0 && std::ssize(node.operands) != op.operands) return false;
  switch (op.signature) {
    case Signature::leaf: return true;
    case Signature::arithmetic: return all_have(node.operands, node.type) && is_number(node.type);
    case Signature::integer:
      return all_have(node.operands, node.type) && !node.type.is_float() &&
             (is_bitwise(node.op) || is_number(node.type));
    case Signature::floating: return all_have(node.operands, node.type) && node.type.is_float();
    case Signature::comparison: {
      const Type compared = node.operands[0].type();
      return all_have(node.operands, compared) && node.type == boolean.with_lanes(compared.lanes) &&
             (node.op == Op::eq || (node.op == Op::ult ? is_integer(compared) : is_number(compared)));
    }
    case Signature::conversion: return converts(node.op, node.operands[0].type(), node.type);
    case Signature::special: return is_well_typed_special(node);
  }
  return false;
}

std::string find_fault(const Block& block, std::span<const Expr> symbols) { return Verifier(symbols).run(block); }

std::string find_fault(const Function& function) {
  std::vector<Expr> symbols;
  for (const ValueInput& input : function.values) symbols.push_back(input.symbol);
  const auto is_unknown = [&](Expr node) { return node.is(Op::variable) && !std::ranges::contains(symbols, node); };
  for (const MemoryInput& input : function.memories) {
    const Expr bytes = input.buffer->bytes;
    if (input.kind == MemoryInput::Kind::array)
      symbols.push_back(bytes);
    else if (bytes.type() != i64 || (bytes.is(Op::constant) && bytes->immediate < 0) || contains(bytes, is_unknown) ||
             (input.kind == MemoryInput::Kind::table && !bytes.is_constant(std::ssize(input.contents))))
      return "an input has the wrong size";
  }
  return find_fault(function.body, symbols);
}

}  // namespace gale::ir
