#include "passes/widen.hpp"

#include <algorithm>
#include <map>

namespace gale::passes {
namespace {

/// The same for masks that say the same: `4x + 1 < 8` and `4x + 2 < 8` are both `x - 2 < 0`.
Expr normal_form(Expr mask) {
  Expr result = mask.pool().truth(true);
  for (Expr term : conjuncts(mask)) {
    if (term.is(Op::lt) && term[0].type() == i64) {
      const Polynomial difference = Polynomial::exactly(term[0]) - Polynomial::exactly(term[1]);
      const std::int64_t divisor = std::max<std::int64_t>(difference.without_constant().divisor(), 1),
                         constant = difference.constant_term();
      const std::int64_t floor = constant / divisor - (constant % divisor < 0 ? 1 : 0);
      term = less(difference.without_constant().divide(divisor).first.to_expr(mask.pool()) + floor, 0);
    }
    result = result & term;
  }
  return result;
}

/// Accesses that differ only by a constant, with nothing in between that could tell their order.
struct Family {
  const Buffer* buffer;
  Type type;
  bool stores;
  Polynomial base;
  Expr mask;
  std::map<std::int64_t, std::size_t> members;  ///< Position in the block, by offset.
};

class Widener {
 public:
  Widener(Block& block, Pool& pool) : block_(block), pool_(pool), replacements_(block.size()) {}

  void run(ExprMap& values) {
    for (std::size_t position = 0; position < block_.size(); ++position) visit(position);
    for (const Family& family : closed_) merge(family, values);
    for (const Family& family : open_) merge(family, values);
    Block result;
    for (std::size_t position = 0; position < block_.size(); ++position)
      if (std::optional<Block>& replacement = replacements_[position])
        append(result, std::move(*replacement));
      else
        result.push_back(std::move(block_[position]));
    block_ = std::move(result);
  }

 private:
  void close(const std::function<bool(const Family&)>& chosen) {
    std::ranges::copy_if(open_, std::back_inserter(closed_), chosen);
    std::erase_if(open_, chosen);
  }

  void visit(std::size_t position) {
    const Stmt& stmt = block_[position];
    if (!stmt.is<Load, Store>()) {
      const std::vector<Use> uses = uses_in(only(stmt));
      const bool orders_all = has<Barrier, Atomic>(only(stmt));
      return close(
          [&](const Family& family) { return orders_all || std::ranges::contains(uses, family.buffer, &Use::buffer); });
    }
    const Use use = own_uses(stmt)[0];
    if (!use.buffer()->is_shared()) return;
    const Polynomial index = Polynomial::of(use.access->index);
    Family wanted{use.buffer(), use.type, use.writes, index.without_constant(), normal_form(use.access->mask), {}};
    const auto same_base = [&](const Family& family) {
      return family.buffer == wanted.buffer && family.type == wanted.type && family.base == wanted.base;
    };
    close([&](const Family& family) {
      return family.buffer == wanted.buffer && (family.stores || wanted.stores) &&
             (!same_base(family) || family.members.contains(index.constant_term()) || family.stores != wanted.stores);
    });
    auto family =
        std::ranges::find_if(open_, [&](const Family& known) { return same_base(known) && known.mask == wanted.mask; });
    if (family == open_.end()) family = open_.insert(family, std::move(wanted));
    family->members.emplace(index.constant_term(), position);
  }

  void merge(Family family, ExprMap& values) {
    for (int lanes = std::min<int>(4, static_cast<int>(buffer_alignment) / family.type.bytes()); lanes > 1;
         lanes /= 2) {
      if (family.base.divisor() % lanes != 0) continue;
      for (const auto& [offset, ignored] : std::map(family.members)) {
        std::vector<std::size_t> positions;
        for (int i = 0; offset % lanes == 0 && i < lanes && family.members.contains(offset + i); ++i)
          positions.push_back(family.members[offset + i]);
        if (std::ssize(positions) < lanes) continue;
        for (int i = 0; i < lanes; ++i) family.members.erase(offset + i);
        replace(family, positions, values);
      }
    }
  }

  void replace(const Family& family, const std::vector<std::size_t>& positions, ExprMap& values) {
    const Type wide = family.type.with_lanes(static_cast<int>(positions.size()));
    const std::size_t place = family.stores ? std::ranges::max(positions) : std::ranges::min(positions);
    const Access first{family.buffer, own_uses(block_[positions[0]])[0].access->index,
                       own_uses(block_[place])[0].access->mask};
    for (const std::size_t position : positions) replacements_[position] = Block{};
    Emitter out(pool_, replacements_[place].emplace(), block_[place].where);
    if (family.stores) {
      std::vector<Expr> elements;
      for (const std::size_t position : positions) elements.push_back(block_[position].as<Store>()->value);
      return out.store(first, make(Op::pack, wide, std::move(elements)));
    }
    const Expr loaded = out.load(first, wide);
    for (std::size_t i = 0; i < positions.size(); ++i)
      values[block_[positions[i]].as<Load>()->result] = extract(loaded, pool_.constant(i32, static_cast<Bits>(i)));
  }

  Block& block_;
  Pool& pool_;
  std::vector<Family> open_, closed_;
  std::vector<std::optional<Block>> replacements_;
};

}  // namespace

void widen_accesses(Block& block, Pool& pool) {
  ExprMap values;
  Widener(block, pool).run(values);
  walk_mutable(block, [&](Stmt& stmt) {
    for (Block* inner : blocks_of(stmt)) Widener(*inner, pool).run(values);
  });
  substitute_all(block, values);
}

}  // namespace gale::passes
