#pragma once

#include "ir/build.hpp"
#include "ir/stmt.hpp"

#include <functional>
#include <iterator>
#include <string_view>

namespace gale::ir {

Access element(const Buffer* buffer, Expr index);
Access whole(const Buffer* variable, Pool& pool);
Access masked(Access access, Expr mask);

inline void append(Block& to, Block more) {
  to.insert(to.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

/// Appends statements to a block, leaving out those that constants make pointless.
class Emitter {
 public:
  using Body = std::function<void(Emitter&)>;
  using LoopBody = std::function<void(Emitter&, Expr index)>;

  Emitter(Pool& pool, Block& block, std::string_view where = {}) : pool_(pool), block_(block), where_(where) {}

  Pool& pool() const { return pool_; }
  Block& block() const { return block_; }

  template <class Statement>
  void add(Statement statement) {
    block_.push_back({std::move(statement), where_});
  }

  const Buffer* declare(const Buffer* buffer);
  const Buffer* variable(Expr initial);
  Expr load(const Access& from, Type type);
  Expr load(const Buffer* variable) { return load(whole(variable, pool_), variable->type); }
  void store(const Access& to, Expr value);
  void store(const Buffer* variable, Expr value) { store(whole(variable, pool_), value); }
  void accumulate(Op op, const Buffer* variable, Expr value);
  Expr atomic(Atomic::Kind kind, Op op, const Access& at, Expr value, Expr expected = {});
  Expr shuffle(Expr value, Expr lane, int width);

  void loop(Loop kind, Expr extent, const LoopBody& body);
  void loop(Loop kind, std::int64_t extent, const LoopBody& body) { loop(kind, pool_.index(extent), body); }
  /// The body returns whether to go round again.
  void repeat(const std::function<Expr(Emitter&)>& body);
  void when(Expr condition, const Body& then, const Body& otherwise = {});
  void when(Expr condition, Block then);

 private:
  Pool& pool_;
  Block& block_;
  std::string_view where_;
};

}  // namespace gale::ir
