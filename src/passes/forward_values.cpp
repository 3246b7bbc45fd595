#include "passes/forward_values.hpp"

#include "passes/recognise.hpp"

#include <algorithm>
#include <map>

namespace gale::passes {
namespace {

/// What is known to be where.
class Contents {
 public:
  struct Entry {
    Expr mask;  ///< Where the value is known.
    Expr value;
  };

  const Entry* find(const Access& place, Type type) const {
    const auto buffer = known_.find(place.buffer);
    if (buffer == known_.end()) return nullptr;
    const auto entry = buffer->second.find(place.index);
    return entry != buffer->second.end() && entry->second.value.type() == type ? &entry->second : nullptr;
  }

  Expr certain(const Access& place, Type type) const {
    const Entry* entry = find(place, type);
    return entry != nullptr && entry->mask.is_constant(1) ? entry->value : Expr();
  }

  void remember(const Access& place, Expr value) { known_[place.buffer][place.index] = {place.mask, value}; }

  void forget(const Access& place, Type type) {
    auto& entries = known_[place.buffer];
    // Beyond this many, comparing each store with each would take too long.
    if (entries.size() > 48) entries.clear();
    std::erase_if(entries, [&](const auto& entry) {
      return may_overlap(place, type, element(place.buffer, entry.first), entry.second.value.type());
    });
  }

  void forget_effects(const Stmt& stmt) {
    for (const Buffer* buffer : written_buffers(only(stmt))) known_.erase(buffer);
    // Other threads' writes may become visible.
    if (has<Barrier, Atomic, Launch>(only(stmt)))
      std::erase_if(known_, [](const auto& entry) { return entry.first->is_shared(); });
  }

 private:
  std::map<const Buffer*, std::unordered_map<Expr, Entry>, OlderBufferFirst> known_;
};

/// Cancels the start of a block against its end, as in `min(b + 64, n) - b`, so that the range shows its length.
Expr cancelled(Expr extent) {
  if (extent.is(Op::constant)) return extent;
  Pool& pool = extent.pool();
  const Polynomial whole = Polynomial::exactly(extent);
  Expr best = whole.to_expr(pool, extent.type());
  contains(extent, [&](Expr node) {
    if (!node.is(Op::min) || node.type().is_float()) return false;
    const Polynomial rest = whole - Polynomial::exactly(node);
    const Expr a = (rest + Polynomial::exactly(node[0])).to_expr(pool),
               b = (rest + Polynomial::exactly(node[1])).to_expr(pool);
    const auto is_small = [](Expr value) {
      return value.range().within({-(std::int64_t{1} << 61), std::int64_t{1} << 61});
    };
    if (!(a.is(Op::constant) || b.is(Op::constant)) || !is_small(a) || !is_small(b)) return false;
    best = resize(minimum(a, b), extent.type());
    return true;
  });
  return best.range().high < extent.range().high ? best : extent;
}

/// What the `k++` of `v[k++]` leaves in its variable, if that is a constant.
Expr constant_count(const Stmt& stmt, const Contents& contents) {
  const auto* update = stmt.as<Accumulate>();
  if (update == nullptr || update->op != Op::add || update->type.is_float() || !update->value.is(Op::constant) ||
      !update->to.buffer->is_variable() || !update->to.is_unmasked())
    return {};
  const Expr old = contents.certain(update->to, update->type);
  return old && old.is(Op::constant) ? old + update->value : Expr();
}

class Forwarder {
 public:
  Forwarder(Pool& pool, Recognise recognise) : pool_(pool), recognise_(recognise) {}

  void run(Block& block, Contents& contents) {
    Block result;
    Recogniser recogniser;
    append_all(block, contents, recogniser, result);
    recogniser.attach_followers(result);
    block = std::move(result);
  }

 private:
  void append_all(Block& block, Contents& contents, Recogniser& recogniser, Block& result) {
    for (Stmt& stmt : block) {
      if (!stmt.is<While>()) for_each_operand(stmt, [&](Expr& operand) { operand = substitute(operand, values_); });
      for_each_access(stmt, [&](Access& access, Type) { access.index = canonical(access.index); });
      If* branch = stmt.as<If>();
      if (branch != nullptr && branch->condition.is(Op::constant))
        append_all(branch->condition.is_constant(1) ? branch->then : branch->otherwise, contents, recogniser, result);
      else if (keeps(stmt, contents, recogniser, result))
        result.push_back(std::move(stmt));
    }
  }

  Expr canonical(Expr index) {
    if (index.type() != i64 || index->operands.empty()) return index;
    Expr& known = indices_[index];
    if (!known) known = Polynomial::of(index).to_expr(pool_);
    return known;
  }

  bool keeps(Stmt& stmt, Contents& contents, Recogniser& recogniser, Block& result) {
    if (const auto* declare = stmt.as<Declare>()) {
      const Buffer* buffer = declare->buffer;
      depth_[buffer] = parallel_.size();
      if (buffer->is_variable()) contents.remember(whole(buffer, pool_), pool_.constant(buffer->type, 0));
    } else if (const Load* load = stmt.as<Load>()) {
      return keeps(*load, contents);
    } else if (const Store* store = stmt.as<Store>()) {
      Emitter out(pool_, result, stmt.where);
      return keeps(*store, contents, recogniser, out);
    } else if (const Expr count = constant_count(stmt, contents)) {
      stmt.node = Store{stmt.as<Accumulate>()->to, count};
      return keeps(stmt, contents, recogniser, result);
    } else if (stmt.is<If>()) {
      branch(stmt, contents);
    } else {
      contents.forget_effects(stmt);
      if (stmt.is<For, While>()) loop(stmt, contents);
    }
    return true;
  }

  bool keeps(const Load& load, Contents& contents) {
    const Contents::Entry* entry = contents.find(load.from, load.result.type());
    if (load.from.mask.is_constant(0)) {
      values_[load.result] = like(load.result, 0);
    } else if (entry != nullptr && (entry->mask.is_constant(1) || entry->mask == load.from.mask)) {
      values_[load.result] =
          entry->mask == load.from.mask ? entry->value : select(load.from.mask, entry->value, like(load.result, 0));
    } else {
      contents.remember(load.from, load.result);
      return true;
    }
    return false;
  }

  bool keeps(const Store& store, Contents& contents, Recogniser& recogniser, Emitter& out) {
    const Expr old = contents.certain(store.to, store.value.type());
    // flatten_branches relies on every path setting a truth value, even to the zero that it starts as.
    const bool must_stay = recognise_ == Recognise::not_yet && store.value.type().is_bool();
    if ((old == store.value && !must_stay) || store.to.mask.is_constant(0)) return false;
    contents.forget(store.to, store.value.type());
    if (store.to.is_unmasked() || old)
      contents.remember(element(store.to.buffer, store.to.index),
                        old ? select(store.to.mask, store.value, old) : store.value);
    return recognise_ != Recognise::accumulations || !old ||
           !recogniser.replace(store, old, is_contended(store.to), out);
  }

  /// Whether several iterations of a parallel loop may write this place.
  bool is_contended(const Access& place) const {
    const auto declared = depth_.find(place.buffer);
    const Polynomial index = Polynomial::of(place.index);
    return std::any_of(parallel_.begin() + static_cast<std::ptrdiff_t>(declared == depth_.end() ? 0 : declared->second),
                       parallel_.end(), [&](const Axis& axis) {
                         return axis.extent.range().high > 1 && index.stride(axis.index) == Polynomial();
                       });
  }

  void branch(Stmt& stmt, Contents& contents) {
    If& branch = *stmt.as<If>();
    Contents taken = contents, skipped = contents;
    run(branch.then, taken);
    run(branch.otherwise, skipped);
    contents.forget_effects(stmt);
    const ExprSet hidden = defined_values(only(stmt));
    for (const Buffer* buffer : written_buffers(only(stmt))) {
      if (!buffer->is_variable()) continue;
      const Access place = whole(buffer, pool_);
      const Expr a = taken.certain(place, buffer->type), b = skipped.certain(place, buffer->type);
      // Merging other values would compute both sides of every branch.
      if (a && b && (a == b || (buffer->type == boolean && !is_costly(a) && !is_costly(b))) && !uses_any(a, hidden) &&
          !uses_any(b, hidden))
        contents.remember(place, select(branch.condition, a, b));
    }
  }

  void loop(Stmt& stmt, Contents inside) {
    if (While* repeated = stmt.as<While>()) {
      run(repeated->body, inside);
      repeated->again = substitute(repeated->again, values_);
      return;
    }
    For& counted = *stmt.as<For>();
    counted.extent = cancelled(counted.extent);
    if (counted.kind == Loop::parallel) parallel_.push_back({counted.index, counted.extent});
    run(counted.body, inside);
    if (counted.kind == Loop::parallel) parallel_.pop_back();
  }

  Pool& pool_;
  Recognise recognise_;
  ExprMap values_, indices_;
  std::vector<Axis> parallel_;
  std::unordered_map<const Buffer*, std::size_t> depth_;  ///< How many parallel loops are around a declaration.
};

}  // namespace

void forward_values(Block& block, Pool& pool, Recognise recognise) {
  Contents nothing;
  Forwarder(pool, recognise).run(block, nothing);
}

}  // namespace gale::passes
