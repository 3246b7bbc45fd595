#include "passes/fragments.hpp"

#include "ir/divergence.hpp"
#include "passes/accumulations.hpp"
#include "passes/canonicalise.hpp"

#include <algorithm>
#include <array>

namespace gale::passes {
namespace {

using Format = Collective::Kind;

constexpr int sub_group = Collective::width;
constexpr int factor_words = Collective::a_words + Collective::b_words;

/// Fails in the whole sub-group unless each of these values is the same throughout it.
void check_agreement(const std::vector<Expr>& values, std::string_view text, const Kernel& kernel, Emitter& out) {
  const Expr lane = resize(kernel.member() % sub_group, i32);
  Expr differs = like(lane, 0);
  for (const Expr value : values) {
    const Expr bits = value.type().is_bool() ? resize_unsigned(value, i32) : value;
    differs = differs | resize_unsigned(~equal(bits, out.shuffle(bits, like(lane, 0), sub_group)), i32);
  }
  for (int distance = 1; distance < sub_group; distance *= 2)
    differs = differs | out.shuffle(differs, lane ^ like(lane, distance), sub_group);
  out.when(~equal(differs, 0), [&](Emitter& inside) { inside.add(Report{Report::Kind::failure, text}); });
}

/// Puts a check before whatever may part a sub-group on its way to a Collective. Each comes where those before it have
/// shown that all 32 are present, so they can ask each other.
class Checker {
 public:
  Checker(const Kernel& kernel, Context& context) : kernel_(kernel), context_(context) {
    // With the thread's index in two parts, dividing by 32 visibly drops the part that varies.
    const std::int64_t threads = sub_group / kernel.lanes;
    const Expr within = context.pool.counter(context.pool.index(threads));
    if (kernel.thread.is(Op::variable))
      split_[kernel.thread] = context.pool.counter(context.pool.index(kernel.members() / sub_group)) * threads + within;
    analysed_ = kernel.body;
    substitute_all(analysed_, split_);
    ExprSet seeds = kernel.member_indices();
    seeds.insert(within);
    divergence_.emplace(analysed_, std::move(seeds), sub_group);
  }

  void run(Block& block) {
    rewrite(block, context_.pool, [&](Stmt& stmt, Emitter& out) {
      if (!has<Collective>(only(stmt))) return false;
      if (const auto* collective = stmt.as<Collective>()) {
        if (collective->kind == Format::agree)
          check(collective->operands, "the 32 work-items of a sub-group must give a fragment the same place", stmt,
                out);
        return false;
      }
      constexpr std::string_view apart = "the 32 work-items of a sub-group must reach a fragment operation together";
      if (While* repeated = stmt.as<While>()) {
        Emitter end(context_.pool, repeated->body, stmt.where);
        check({repeated->again}, apart, stmt, end);
      } else if (const For* loop = stmt.as<For>()) {
        check({maximum(loop->extent, like(loop->extent, 0))}, apart, stmt, out);
      } else {
        check({stmt.as<If>()->condition}, apart, stmt, out);
      }
      return false;
    });
  }

 private:
  void check(std::vector<Expr> values, std::string_view text, const Stmt& stmt, Emitter& out) {
    std::erase_if(values, [&](Expr value) { return !divergence_->varies(substitute(value, split_)); });
    if (values.empty()) return;
    context_.note(stmt.where,
                  "is checked as it runs, since it may differ within a sub-group: derive it from sub_group_id()");
    check_agreement(values, text, kernel_, out);
  }

  const Kernel& kernel_;
  Context& context_;
  ExprMap split_;
  Block analysed_;
  std::optional<Divergence> divergence_;
};

/// A work-item that has failed a check of its own leaves its sub-group too. The log keeps that cause.
void lower_checks(Block& body, Log& log, Pool& pool) {
  if (!has<Report>(body)) return;
  const Access own = element(pool.array(Space::local, 8), pool.index(0)), shared = element(log.buffer, pool.index(0));
  Log aside{own.buffer, log.messages};
  lower_reports(body, aside, pool);
  log.messages = std::move(aside.messages);
  body.insert(body.begin(), {{Declare{own.buffer}}, {Store{own, pool.index(0)}}});
  Emitter out(pool, body);
  const Expr number = out.load(own, i64);
  out.when(~equal(number, 0),
           [&](Emitter& inside) { inside.store(masked(shared, equal(inside.load(shared, i64), 0)), number); });
}

/// `sum` plus the products of the factors that two words hold.
Expr add_products(Format kind, Expr sum, Expr a, Expr b) {
  const int bits = kind == Format::i8 ? 8 : kind == Format::tf32 ? 32 : 16;
  const auto factor = [&](Expr word, int shift) {
    const Expr low = binary(Op::lshr, word, like(word, shift));
    if (kind == Format::i8) return resize(resize(low, i8), i32);
    if (kind == Format::f16) return convert(Op::half_to_float, resize(low, i16), f32);
    return convert(Op::bitcast, binary(Op::shl, low, like(low, 32 - bits)), f32);
  };
  for (int shift = 0; shift < 32; shift += bits) sum = sum + factor(a, shift) * factor(b, shift);
  return sum;
}

Expr multiply_in_memory(const Collective& product, const Buffer* exchange, const Kernel& kernel, Emitter& out) {
  const Expr own = kernel.member();
  const auto place = [&](int word, Expr member) { return element(exchange, member + word * kernel.members()); };
  out.add(Barrier{});
  for (int word = 0; word < factor_words; ++word) out.store(place(word, own), product.operands[word]);
  out.add(Barrier{});
  std::array<const Buffer*, Collective::c_words> sums{};
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = out.variable(product.operands[factor_words + i]);
  out.loop(Loop::serial, 4, [&](Emitter& body, Expr member) {
    for (int i = 0; i < Collective::c_words; ++i) {
      Expr sum = body.load(sums[i]);
      for (int word = 0; word < 2; ++word) {
        const Expr a = body.load(place(i / 2 + 2 * word, own / 4 * 4 + member), i32);
        const Expr column = own % 4 * 2 + i % 2;
        const Expr b =
            body.load(place(Collective::a_words + word, own / sub_group * sub_group + column * 4 + member), i32);
        sum = add_products(product.kind, sum, a, b);
      }
      body.store(sums[i], sum);
    }
  });
  std::vector<Expr> totals;
  for (const Buffer* sum : sums) totals.push_back(out.load(sum));
  return make(Op::pack, product.result.type(), std::move(totals));
}

void emulate_products(Kernel& kernel, Pool& pool) {
  const Buffer* exchange = pool.array(Space::group, std::int64_t{4} * factor_words * kernel.members());
  ExprMap results;
  rewrite(kernel.body, pool, [&](const Stmt& stmt, Emitter& out) {
    const auto* product = stmt.as<Collective>();
    if (product != nullptr) results[product->result] = multiply_in_memory(*product, exchange, kernel, out);
    return product != nullptr;
  });
  substitute_all(kernel.body, results);
  kernel.body.insert(kernel.body.begin(), {Declare{exchange}});
}

/// An array of fragments stays in registers only if every loop over it is unrolled, however large the body. A few steps
/// of a product are too, so that one's loads overlap another's arithmetic.
void mark_unrolled(Block& block) {
  constexpr std::int64_t longest_over_locals = 32, longest_of_products = 4;
  walk_mutable(block, [](Stmt& stmt) {
    For* loop = stmt.as<For>();
    if (!is_loop(stmt, Loop::serial) || !loop->extent.is(Op::constant)) return;
    const bool indexes_local = std::ranges::any_of(uses_in(loop->body), [&](const Use& use) {
      return use.buffer()->space == Space::local && uses(use.access->index, loop->index);
    });
    const bool only_multiplies = has<Collective>(loop->body) && !has<Barrier>(loop->body);
    if (loop->extent->immediate <= (indexes_local ? longest_over_locals : only_multiplies ? longest_of_products : 0))
      loop->kind = Loop::unrolled;
  });
}

}  // namespace

void lower_fragments(Kernel& kernel, Log& log, Context& context) {
  if (!has<Collective>(kernel.body)) return;
  if (kernel.members() % sub_group != 0)
    fail("fragments need groups of a multiple of {} work-items, and this grid's have {}", sub_group, kernel.members());
  Pool& pool = context.pool;
  lower_accumulations(kernel.body, pool, Targets::all);
  tidy(kernel.body, pool);
  Checker(kernel, context).run(kernel.body);
  lower_checks(kernel.body, log, pool);
  rewrite(kernel.body, pool, [](const Stmt& stmt, Emitter&) {
    return stmt.is<Collective>() && stmt.as<Collective>()->kind == Format::agree;
  });
  if (context.target.has_tensor_cores && context.options.math != Math::strict)
    mark_unrolled(kernel.body);
  else
    emulate_products(kernel, pool);
  tidy(kernel.body, pool);
}

}  // namespace gale::passes
