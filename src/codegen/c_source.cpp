#include "codegen/c_source.hpp"

#include "ir/divergence.hpp"
#include "ir/evaluate.hpp"
#include "ir/scoped_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <unordered_set>

namespace gale::codegen {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace): this file translates all of the IR

template <class... Arguments>
std::string fill(std::string_view pattern, const Arguments&... arguments) {
  return fmt::format(fmt::runtime(pattern), arguments...);
}

std::size_t index_of(Type type) { return static_cast<std::size_t>(type.scalar); }
std::size_t width_of(Type type) { return type.bits() == 64 ? 1 : 0; }

class KernelWriter {
 public:
  KernelWriter(const passes::LoweredKernel& kernel, const Dialect& dialect, Math math)
      : kernel_(kernel), dialect_(dialect), math_(math) {
    for (const Use& use : uses_in(kernel.code.body))
      if (const auto [known, is_new] = element_types_.emplace(use.buffer(), use.type.element());
          known->second != use.type.element())
        punned_.insert(use.buffer());
    if (kernel.code.threads % Collective::width == 0 && has<Shuffle>(kernel.code.body))
      find_converged(kernel.code.body, Divergence(kernel.code.body, kernel.code.member_indices(), 0));
  }

  std::string run() {
    const passes::Kernel& code = kernel_.code;
    std::vector<std::string> parameters;
    // Compilers take a restricted pointer to be one thread's alone, and move its accesses across barriers.
    const bool shares_writes = has<Barrier>(code.body);
    for (const auto& [buffer, is_written] : kernel_.buffers)
      parameters.push_back(fill(dialect_.buffer_parameter, name(buffer), is_written ? "" : "const ",
                                is_written && shares_writes ? "" : dialect_.no_alias));
    for (const Expr value : kernel_.values)
      parameters.push_back(fmt::format("{} {}", type_name(value.type().is_bool() ? i8 : value.type()), define(value)));
    line("{}", as_comment(kernel_.origin));
    line("{} {{", fill(dialect_.kernel, kernel_.name, code.threads, fmt::format("{}", fmt::join(parameters, ", ")),
                       code.occupancy > 0 ? fmt::format(", {}", code.occupancy) : ""));
    ++depth_;
    // OpenCL wants group memory declared at the outermost level.
    for (const Buffer* buffer : declared_buffers(code.body))
      if (buffer->is_shared()) declare_array(dialect_.group_array, buffer);
    for (const auto& argument : kernel_.buffers)
      if (!dialect_.buffer_setup.empty()) line("{}", fill(dialect_.buffer_setup, name(argument.buffer)));
    if (code.group.is(Op::variable)) assign(code.group, dialect_.group_index);
    if (code.thread.is(Op::variable)) assign(code.thread, dialect_.thread_index);
    emit(code.body);
    return out_ + "}\n";
  }

 private:
  /// Shuffles that a whole warp reaches may say so. Otherwise its teams do theirs one after another.
  void find_converged(const Block& block, const Divergence& divergence) {
    for (const Stmt& stmt : block) {
      if (const auto* shuffle = stmt.as<Shuffle>()) converged_.insert(shuffle);
      if (!divergence.diverges(stmt))
        for (const Block* inner : blocks_of(stmt)) find_converged(*inner, divergence);
    }
  }

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    const std::string text = fmt::format(format, std::forward<Arguments>(arguments)...);
    out_ += std::string(2 * depth_, ' ') + text + '\n';
  }

  std::string type_name(Type type) const {
    return type.is_vector() ? fmt::format("{}{}", dialect_.vector_types[index_of(type)], type.lanes)
                            : std::string(dialect_.types[index_of(type)]);
  }
  std::string cast(Type type, std::string_view text) const { return fmt::format("({}){}", type_name(type), text); }
  /// Zero-extended to at least 32 bits, so that C's promotions cannot overflow.
  std::string as_unsigned(Expr expr) {
    const std::string text = fmt::format("({}){}", dialect_.unsigned_types[index_of(expr.type())], value(expr));
    return expr.type().bits() < 32 ? fmt::format("({}){}", dialect_.unsigned_types[index_of(i32)], text) : text;
  }

  std::string name(const Buffer* buffer) {
    return fmt::format("{}{}", buffer->is_variable() ? "var" : "mem",
                       buffers_.try_emplace(buffer, buffers_.size()).first->second);
  }
  std::string define(Expr expr) { return names_.set(expr, fmt::format("v{}", count_++)); }
  std::string assign(Expr expr, std::string_view text) {
    const std::string result = define(expr);
    line("const {} {} = {};", type_name(expr.type()), result, text);
    return result;
  }

  std::string constant(Type type, Bits bits) const {
    if (type.is_bool()) return bits != 0 ? "true" : "false";
    if (type.is_float()) {
      const double real = float_value(bits, type);
      if (!std::isfinite(real))
        return fill(dialect_.bitcasts[2 + width_of(type)], constant(integer_type(type.bits()), bits));
      return type == f32 ? fmt::format("({:#}f)", static_cast<float>(real)) : fmt::format("({:#})", real);
    }
    const std::string digits = bits == full_range(type).low ? fmt::format("({} - 1)", bits + 1)
                               : bits < 0                   ? fmt::format("({})", bits)
                                                            : fmt::format("{}", bits);
    return type == i32 ? digits : '(' + cast(type, digits) + ')';
  }

  std::string value(Expr expr) {
    if (expr.is(Op::constant)) return constant(expr.type(), expr->immediate);
    if (const std::string* known = names_.find(expr)) return *known;
    const std::string text = fused(expr);
    return assign(expr, text);
  }

  /// OpenCL may contract only within one expression, so a product is written where it is added.
  std::string fused(Expr expr) {
    const bool may_fuse = expr.type().is_float() && (expr.is(Op::add) || expr.is(Op::sub)) && math_ != Math::strict;
    const auto term = [&](Expr operand) {
      return may_fuse && operand.is(Op::mul) ? operation(operand) : value(operand);
    };
    if (!may_fuse) return operation(expr);
    const std::string left = term(expr[0]);
    return fmt::format("{} {} {}", left, expr.is(Op::add) ? '+' : '-', term(expr[1]));
  }

  std::string call(Expr expr) {
    const std::string_view function = info(expr->function()).name;
    const auto fast = dialect_.fast_functions.find(function);
    const bool is_fast = math_ == Math::fast && expr.type() == f32 && fast != dialect_.fast_functions.end();
    return fmt::format("{}{}({})", is_fast ? fast->second : function,
                       expr.type() == f32 && !is_fast ? dialect_.float_suffix : "", operands(expr));
  }

  std::string operands(Expr expr) {
    std::vector<std::string> texts;
    for (const Expr operand : expr->operands) texts.push_back(value(operand));
    return fmt::format("{}", fmt::join(texts, ", "));
  }

  /// Division is total in the IR; on some devices it traps.
  std::string division(Expr expr) {
    const Expr a = expr[0], b = expr[1];
    const bool is_signed = expr.is(Op::div) || expr.is(Op::rem);
    const Expr overflows = is_signed ? equal(b, -1) & equal(a, full_range(a.type()).low) : a.pool().truth(false);
    const Expr divisor = select(equal(b, 0) | overflows, like(b, 1), b);
    value(divisor);
    return fmt::format("{} {} {}", is_signed ? value(a) : as_unsigned(a),
                       expr.is(Op::div) || expr.is(Op::udiv) ? '/' : '%',
                       is_signed ? value(divisor) : as_unsigned(divisor));
  }

  std::string operation(Expr expr) {
    for (const Expr operand : expr->operands) value(operand);
    const Type type = expr.type(), from = expr[0].type();
    const std::string a = value(expr[0]), b = value(expr->operands.back());
    const auto plain = [&](std::string_view symbol) { return fmt::format("{} {} {}", a, symbol, b); };
    const auto without_sign = [&](std::string_view symbol) {
      return fmt::format("{} {} {}", as_unsigned(expr[0]), symbol, as_unsigned(expr[1]));
    };
    const auto wrapping = [&](std::string_view symbol) {
      return type.is_float() || expr->exact ? plain(symbol) : without_sign(symbol);
    };
    const auto count = [&] { return value(expr[1] & like(expr[1], type.bits() - 1)); };
    switch (expr.op()) {
      case Op::add: return wrapping("+");
      case Op::sub: return wrapping("-");
      case Op::mul: return wrapping("*");
      case Op::div: return type.is_float() ? plain("/") : division(expr);
      case Op::rem:
      case Op::udiv:
      case Op::urem: return division(expr);
      case Op::neg: return '-' + a;
      case Op::min: return fmt::format("{1} < {0} ? {1} : {0}", a, b);
      case Op::max: return fmt::format("{0} < {1} ? {1} : {0}", a, b);
      case Op::umin: return fmt::format("{} ? {} : {}", without_sign("<"), a, b);
      case Op::umax: return fmt::format("{} ? {} : {}", without_sign("<"), b, a);
      case Op::bit_and: return plain("&");
      case Op::bit_or: return plain("|");
      case Op::bit_xor: return plain("^");
      case Op::shl: return fmt::format("{} << {}", as_unsigned(expr[0]), count());
      case Op::lshr: return fmt::format("{} >> {}", as_unsigned(expr[0]), count());
      case Op::ashr: return fmt::format("{} >> {}", a, count());
      case Op::eq: return plain("==");
      case Op::lt: return plain("<");
      case Op::le: return plain("<=");
      case Op::ult: return without_sign("<");
      case Op::sext: return from.is_bool() ? '-' + cast(type, a) : a;
      case Op::zext:
      case Op::unsigned_to_float: return cast(type, as_unsigned(expr[0]));
      case Op::trunc: return type.is_bool() ? fmt::format("({} & 1) != 0", a) : cast(type, a);
      case Op::float_to_unsigned: return fmt::format("({}){}", dialect_.unsigned_types[index_of(type)], a);
      case Op::float_to_signed:
      case Op::signed_to_float:
      case Op::float_cast: return cast(type, a);
      case Op::half_to_float: return fmt::format("gale_from_half({})", a);
      case Op::float_to_half: return fmt::format("gale_to_half({})", a);
      case Op::bitcast: return fill(dialect_.bitcasts[(type.is_float() ? 2 : 0) + width_of(type)], a);
      case Op::select: return fmt::format("{} ? {} : {}", a, value(expr[1]), b);
      case Op::math: return call(expr);
      case Op::pack: return fill(dialect_.make_vector, type_name(type), operands(expr));
      case Op::broadcast:
        return fill(dialect_.make_vector, type_name(type),
                    fmt::format("{}", fmt::join(std::vector(static_cast<std::size_t>(type.lanes), a), ", ")));
      case Op::extract: return fmt::format("{}.{}", a, "xyzw"[expr[1]->immediate]);
      case Op::popcount:
      case Op::leading_zeros: {
        const int padding = expr.is(Op::leading_zeros) ? std::max(32 - type.bits(), 0) : 0;
        return fmt::format("{} - {}", fill(dialect_.operations.at(expr.op())[width_of(type)], as_unsigned(expr[0])),
                           padding);
      }
      case Op::fmin:
      case Op::fmax: return fill(dialect_.operations.at(expr.op())[width_of(type)], a, b);
      default: internal_error("an operation that only the CPU has");
    }
  }

  void declare_array(std::string_view pattern, const Buffer* buffer) {
    const Type type = punned_.contains(buffer) ? i8 : element_types_.at(buffer);
    // Narrow atomics work on whole words.
    line("{}", fill(pattern, type_name(type), name(buffer), round_up(buffer->constant_bytes(), 8) / type.bytes()));
  }

  std::string pointer(const Access& access, std::string_view type) {
    const std::string index = value(access.index);
    return fmt::format("({}{}*){} + {}", dialect_.spaces[static_cast<std::size_t>(access.buffer->space)], type,
                       name(access.buffer), index);
  }

  /// Memory that is accessed as several types goes through unions, which the compilers take to alias anything.
  std::string place(const Access& access, Type type) {
    if (access.buffer->is_variable()) return name(access.buffer);
    const std::string_view space = dialect_.spaces[static_cast<std::size_t>(access.buffer->space)];
    const std::string address = pointer(access, type_name(type.element()));
    if (type.is_vector()) return fmt::format("*({}{}*)({})", space, type_name(type), address);
    if (!punned_.contains(access.buffer)) return fmt::format("*({})", address);
    return fmt::format("(({}gale_any{}*)({}))->value", space, index_of(type), address);
  }

  void nested(const Block& block, Expr again = {}) {
    const auto scope = names_.enter();
    if (++depth_ > dialect_.deepest_block)
      fail(
          "this device's compiler cannot take more than {} loops, branches and checks inside each other, where all "
          "that follows an assert or an at() is inside it",
          dialect_.deepest_block);
    again ? emit_round(block, again) : emit(block);
    --depth_;
  }

  /// Ends each arm of the branch that decides on `again` with its own test, which the compiler then folds away.
  void emit_round(const Block& block, Expr again) {
    const auto last = std::ranges::find_if(block.rbegin(), block.rend(), [](const Stmt& stmt) {
      return !stmt.is<Load, Store>() || !own_uses(stmt)[0].buffer()->is_variable();
    });
    const If* branch = last != block.rend() ? last->as<If>() : nullptr;
    if (branch == nullptr || !decides(*last, again) || has<Barrier, Shuffle, Collective>(block)) {
      emit(block);
      return line("if (!{}) break;", value(again));
    }
    const auto with_tail = [&](Block arm) {
      arm.insert(arm.end(), last.base(), block.end());
      return arm;
    };
    emit(Block(block.begin(), last.base() - 1));
    line("if ({}) {{", value(branch->condition));
    nested(with_tail(branch->then), again);
    line("}} else {{");
    nested(with_tail(branch->otherwise), again);
    line("}}");
  }

  /// Whether a branch tests a part of `again`, or sets a flag, as one that leaves a loop does.
  static bool decides(const Stmt& branch, Expr again) {
    const Expr test = branch.as<If>()->condition;
    return std::ranges::any_of(conjuncts(again), [&](Expr term) { return term == test || term == ~test; }) ||
           std::ranges::contains(written_buffers(only(branch)), boolean, &Buffer::type);
  }

  void emit(const Block& block) {
    for (const Stmt& stmt : block) {
      // In a fixed order, whatever order the compiler evaluates the arguments of line() in.
      if (!stmt.is<While>()) for_each_operand(stmt, [&](Expr operand) { value(operand); });
      std::visit([&](const auto& node) { emit(node); }, stmt.node);
    }
  }

  template <class Other>
  void emit(const Other&) {
    internal_error("a statement that should have been lowered");
  }

  void emit(const Declare& declare) {
    if (declare.buffer->is_variable()) line("{} {} = 0;", type_name(declare.buffer->type), name(declare.buffer));
    if (declare.buffer->space == Space::local) declare_array(dialect_.local_array, declare.buffer);
  }

  void emit(const Load& load) {
    const Type type = load.result.type();
    const std::string source = place(load.from, type);
    const std::string zero = load.from.is_unmasked() ? "" : value(like(load.result, 0));
    assign(load.result,
           load.from.is_unmasked() ? source : fmt::format("{} ? {} : {}", value(load.from.mask), source, zero));
  }

  void emit(const Store& store) {
    line("{}{} = {};", store.to.is_unmasked() ? "" : fmt::format("if ({}) ", value(store.to.mask)),
         place(store.to, store.value.type()), value(store.value));
  }

  void emit(const Atomic& atomic) {
    const Type type = atomic.value.type();
    const bool combines = atomic.kind == Atomic::Kind::combine;
    const bool is_signed = type.is_float() || (combines && (atomic.op == Op::min || atomic.op == Op::max));
    const Op op = atomic.op == Op::umin ? Op::min : atomic.op == Op::umax ? Op::max : atomic.op;
    const auto& functions = combines          ? dialect_.atomics.at(op)
                            : atomic.expected ? dialect_.compare_exchange
                                              : dialect_.exchange;
    const auto operand = [&](Expr expr) { return is_signed ? value(expr) : as_unsigned(expr); };
    const std::string address =
        pointer(atomic.at, (is_signed ? dialect_.types : dialect_.unsigned_types)[index_of(type)]);
    assign(atomic.result, fmt::format("{}({}, {}{})", functions[width_of(type)], address,
                                      atomic.expected ? operand(atomic.expected) + ", " : "", operand(atomic.value)));
  }

  void emit(const Shuffle& shuffle) {
    const Type type = shuffle.value.type(), bits = integer_type(type.bits());
    const Expr whole = convert(Op::bitcast, shuffle.value, bits);
    const auto word = [&](Expr part) {
      const Expr received = part.pool().variable(i32);
      assign(received,
             fmt::format("gale_shuffle({}, {}, {}, {})", value(resize_unsigned(part, i32)), value(shuffle.lane),
                         shuffle.width, converged_.contains(&shuffle) ? Collective::width : shuffle.width));
      return resize_unsigned(received, bits);
    };
    Expr received = word(whole);
    if (bits == i64)
      received = received | binary(Op::shl, word(binary(Op::lshr, whole, like(whole, 32))), like(whole, 32));
    names_.set(shuffle.result, value(convert(Op::bitcast, received, type)));
  }

  /// Only CUDA's targets have tensor cores.
  void emit(const Collective& product) {
    constexpr std::array<std::string_view, 4> forms = {"k16.row.col.f32.f16.f16.f32", "k16.row.col.f32.bf16.bf16.f32",
                                                       "k8.row.col.f32.tf32.tf32.f32", "k32.row.col.s32.s8.s8.s32"};
    const auto constraint = [](Expr operand) { return operand.type().is_float() ? 'f' : 'r'; };
    std::vector<std::string> inputs;
    for (const Expr operand : product.operands)
      inputs.push_back(fmt::format("\"{}\"({})", constraint(operand), value(operand)));
    const std::string result = define(product.result);
    line("{} {};", type_name(product.result.type()), result);
    line(
        "asm volatile(\"mma.sync.aligned.m16n8{} {{%0, %1, %2, %3}}, {{%4, %5, %6, %7}}, {{%8, %9}}, "
        "{{%10, %11, %12, %13}};\"",
        forms.at(static_cast<std::size_t>(product.kind)));
    line(R"(    : "={0}"({1}.x), "={0}"({1}.y), "={0}"({1}.z), "={0}"({1}.w) : {2});)", constraint(product.result),
         result, fmt::join(inputs, ", "));
  }

  void emit(const For& loop) {
    const std::string extent = value(loop.extent);
    if (loop.kind == Loop::unrolled) line("#pragma unroll");
    line("for ({0} {1} = 0; {1} < {2}; ++{1}) {{", type_name(loop.index.type()), define(loop.index), extent);
    nested(loop.body);
    line("}}");
  }

  void emit(const While& loop) {
    line("for (;;) {{");
    nested(loop.body, loop.again);
    line("}}");
  }

  void emit(const If& branch) {
    line("if ({}) {{", value(branch.condition));
    nested(branch.then);
    if (!branch.otherwise.empty()) line("}} else {{");
    nested(branch.otherwise);
    line("}}");
  }

  void emit(const Barrier&) { line("{}", dialect_.barrier); }

  const passes::LoweredKernel& kernel_;
  const Dialect& dialect_;
  Math math_;
  std::string out_;
  std::size_t depth_ = 0;
  int count_ = 0;
  ScopedMap<Expr, std::string> names_;
  std::unordered_map<const Buffer*, std::size_t> buffers_;
  std::unordered_map<const Buffer*, Type> element_types_;
  BufferSet punned_;
  std::unordered_set<const Shuffle*> converged_;
};

}  // namespace

std::string as_comment(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(
      safe,
      [](unsigned char c) {
        return std::isalnum(c) == 0 &&
               std::string_view(" .,:()_-/'<>&*").find(static_cast<char>(c)) == std::string_view::npos;
      },
      '_');
  return "// " + safe;
}

std::string c_source(std::span<const passes::LoweredKernel> kernels, const Dialect& dialect, Math math) {
  std::string code;
  for (const passes::LoweredKernel& kernel : kernels) code += '\n' + KernelWriter(kernel, dialect, math).run();
  std::string prelude(dialect.prelude);
  if (math == Math::strict) prelude += dialect.strict_prelude;
  if (code.contains("gale_shuffle(")) prelude += dialect.shuffle_prelude;
  for (std::size_t i = 0; i < dialect.types.size(); ++i)
    if (code.contains(fmt::format("gale_any{}*", i)))
      prelude +=
          fmt::format("typedef union {{ {0} value; char bytes[sizeof({0})]; }} gale_any{1};\n", dialect.types[i], i);
  return prelude + code;
}

}  // namespace gale::codegen
