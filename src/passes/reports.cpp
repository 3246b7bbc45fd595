#include "passes/reports.hpp"

namespace gale::passes {
namespace {

bool may_fail(Statements statements) {
  return any_statement(statements, [](const Stmt& stmt) {
    return stmt.is<Report>() && stmt.as<Report>()->kind == Report::Kind::failure;
  });
}

/// Puts whatever follows a check under `failed` being false. Returns `last` as it is seen after the block.
Expr skip_after_failure(Block& block, const Buffer* failed, Pool& pool, Expr last = {}) {
  Block result;
  Emitter out(pool, result);
  const Buffer* carried = last ? out.declare(pool.cell(boolean)) : nullptr;
  if (last) Emitter(pool, block).store(carried, last);
  for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
    result.push_back(std::move(*stmt));
    if (!may_fail(only(result.back()))) continue;
    if (While* loop = result.back().as<While>()) {
      loop->again = skip_after_failure(loop->body, failed, pool, loop->again);
    } else {
      for (Block* inner : blocks_of(result.back())) skip_after_failure(*inner, failed, pool);
    }
    if (For* loop = result.back().as<For>()) {
      Block body = std::exchange(loop->body, {});
      Emitter inside(pool, loop->body);
      inside.when(~inside.load(failed), std::move(body));
    }
    if (result.back().is<Report>()) out.store(failed, pool.truth(true));
    Block rest(std::make_move_iterator(stmt + 1), std::make_move_iterator(block.end()));
    skip_after_failure(rest, failed, pool);
    out.when(~out.load(failed), std::move(rest));
    break;
  }
  const Expr seen = last ? out.load(carried) : Expr();
  block = std::move(result);
  return seen;
}

Expr as_word(Expr value) { return value.type().is_float() ? convert(Op::bitcast, value, i64) : resize(value, i64); }

}  // namespace

void lower_reports(Block& body, Log& log, Pool& pool) {
  if (may_fail(body)) {
    const Buffer* failed = pool.cell(boolean);
    skip_after_failure(body, failed, pool);
    body.insert(body.begin(), {Declare{failed}});
  }
  rewrite(body, pool, [&](Stmt& stmt, Emitter& out) {
    const Report* report = stmt.as<Report>();
    if (report == nullptr) return false;
    log.messages.push_back({report->kind, report->text, stmt.where, report->values.size()});
    const Expr number = pool.index(std::ssize(log.messages));
    if (report->kind == Report::Kind::failure) {
      out.store(element(log.buffer, pool.index(0)), number);
      return true;
    }
    const std::int64_t words = 1 + std::ssize(report->values);
    const Expr start =
        out.atomic(Atomic::Kind::combine, Op::add, element(log.buffer, pool.index(1)), pool.index(words));
    for (std::int64_t i = 0; i < words; ++i)
      out.store({log.buffer, start + (Log::header_words + i), less(start, Log::print_words - words + 1)},
                i == 0 ? number : as_word(report->values[static_cast<std::size_t>(i - 1)]));
    return true;
  });
}

}  // namespace gale::passes
