#include "passes/jam.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace gale::passes {
namespace {

class Jammer {
 public:
  Jammer(std::span<const Axis> unrolled, Pool& pool) : pool_(pool), copies_(1, Cloner(pool)) {
    for (const Axis& axis : unrolled) {
      std::vector<Cloner> more;
      for (std::int64_t value = 0; value < axis.extent->immediate; ++value)
        for (const Cloner& copy : copies_) more.push_back(Cloner(copy).replace(axis.index, pool.index(value)));
      copies_ = std::move(more);
    }
  }

  void emit(const Block& block, Block& result) {
    for (const Stmt& stmt : block) {
      Emitter out(pool_, result, stmt.where);
      const For* loop = stmt.as<For>();
      const If* branch = stmt.as<If>();
      const auto* declare = stmt.as<Declare>();
      if (loop != nullptr && agree(loop->extent)) {
        out.loop(loop->kind, copies_[0](loop->extent), [&](Emitter& inside, Expr index) {
          for (Cloner& copy : copies_) copy.replace(loop->index, index);
          emit(loop->body, inside.block());
        });
      } else if (branch != nullptr && agree(branch->condition)) {
        out.when(
            copies_[0](branch->condition), [&](Emitter& inside) { emit(branch->then, inside.block()); },
            [&](Emitter& inside) { emit(branch->otherwise, inside.block()); });
      } else if (const Load* load = stmt.as<Load>()) {
        emit(*load, out);
      } else if (stmt.is<Barrier>() || (declare != nullptr && declare->buffer->is_shared())) {
        result.push_back(stmt);
      } else if (const Store* store = stmt.as<Store>(); store != nullptr && agree(*store)) {
        copies_[0].copy(stmt, result);
      } else {
        for (Cloner& copy : copies_) copy.copy(stmt, result);
      }
    }
  }

 private:
  bool agree(Expr expr) {
    return std::ranges::all_of(copies_, [&](Cloner& copy) { return copy(expr) == copies_[0](expr); });
  }

  bool agree(const Store& store) {
    return store.to.buffer->is_shared() && agree(store.to.index) && agree(store.to.mask) && agree(store.value);
  }

  void emit(const Load& load, Emitter& out) {
    std::map<std::tuple<const Buffer*, std::uint32_t, std::uint32_t>, Expr> loaded;
    for (Cloner& copy : copies_) {
      const Access from = copy(load.from);
      Expr& value = loaded[{from.buffer, from.index->id, from.mask->id}];
      if (!value) value = out.load(from, load.result.type());
      copy.replace(load.result, value);
    }
  }

  Pool& pool_;
  std::vector<Cloner> copies_;
};

}  // namespace

Block jam(const Block& body, std::span<const Axis> unrolled, Pool& pool) {
  Block result;
  Jammer(unrolled, pool).emit(body, result);
  return result;
}

}  // namespace gale::passes
