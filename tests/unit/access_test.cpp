// The analysis of accesses, against trying every iteration. It may fail to prove what is true, but never the reverse.

#include "ir/access.hpp"

#include "ir/build.hpp"
#include "ir/text.hpp"
#include "random.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

namespace gale::ir {
namespace {

/// Random stores in a loop over `k`, which is the body of a nest over `i` and `j`. Strides and extents may use `n`.
class RandomNest {
 public:
  explicit RandomNest(std::uint64_t seed) : random_(seed) {
    for (Axis& loop : loops_) {
      loop.extent = random_.one_in(4) ? n_ : pool_.index(random_.between(1, 4));
      loop.index = pool_.counter(loop.extent);
    }
    const Buffer* buffer = pool_.array(Space::global, pool_.variable(i64));
    Block stores;
    Expr index = random_index();
    Type type = random_type();
    for (int count = 0; count < 2; ++count) {
      stores.push_back({Store{element(buffer, index + random_.below(3)), pool_.constant(type, 0)}});
      if (random_.one_in(4)) index = random_index();
      if (random_.one_in(4)) type = random_type();
    }
    body_ = {{For{Loop::serial, loops_[2].index, loops_[2].extent, std::move(stores)}}};
    uses_ = uses_in(body_);
  }

  std::string text() const { return print(body_); }

  bool is_said_distinct(Bits n) {
    facts_.add_symbol(n_, n);
    return is_distinct(uses_, std::span(loops_).first(2), body_, facts_);
  }

  bool guards_hold(Bits n) {
    values_.set(n_, n);
    return std::ranges::all_of(facts_.guards(), [&](Expr guard) { return values_(guard) == 1; });
  }

  bool is_truly_distinct(Bits n) {
    std::map<Bits, std::pair<Bits, Bits>> owners;
    return !in_some_iteration(n, [&] {
      const std::pair iteration(values_(loops_[0].index), values_(loops_[1].index));
      for (const Use& use : uses_)
        for (Bits byte = bytes_of(use).low; byte <= bytes_of(use).high; ++byte)
          if (owners.emplace(byte, iteration).first->second != iteration) return true;
      return false;
    });
  }

  bool is_said_to_overlap() const {
    return may_overlap(*uses_[0].access, uses_[0].type, *uses_[1].access, uses_[1].type);
  }

  bool truly_overlaps(Bits n) {
    return in_some_iteration(n, [&] {
      const Range a = bytes_of(uses_[0]), b = bytes_of(uses_[1]);
      return a.low <= b.high && b.low <= a.high;
    });
  }

  static constexpr Range sizes{0, 6};

 private:
  Type random_type() { return random_.pick(std::array{i8, i16, f32, f64}); }

  Expr random_index() {
    Expr index = pool_.index(0);
    for (const Axis& loop : loops_) {
      const Expr factor = random_.one_in(4) ? n_ : pool_.index(1);
      const Expr step = random_.one_in(16) ? loop.index / 2 : loop.index;
      index = index + step * factor * random_.pick(std::array{-16, -3, -1, 0, 1, 2, 3, 4, 8, 12, 16, 48, 64});
    }
    return index;
  }

  Range bytes_of(const Use& use) {
    const Bits first = values_(use.access->index) * use.type.bytes();
    return {first, first + use.type.bytes() - 1};
  }

  bool in_some_iteration(Bits n, const std::function<bool()>& test, std::size_t depth = 0) {
    if (depth == loops_.size()) return test();
    values_.set(n_, n);
    for (Bits step = 0; step < values_(loops_[depth].extent); ++step) {
      values_.set(loops_[depth].index, step);
      if (in_some_iteration(n, test, depth + 1)) return true;
    }
    return false;
  }

  test::Random random_;
  Pool pool_;
  Expr n_ = pool_.variable(i64, sizes);
  std::array<Axis, 3> loops_;
  Block body_;
  std::vector<Use> uses_;
  Facts facts_;
  Evaluator values_;
};

/// Each iteration of a loop over `i` makes two stores, each in two loops of its own that may form a triangle.
class RandomPasses {
 public:
  explicit RandomPasses(std::uint64_t seed) : random_(seed) {
    const Buffer* buffer = pool_.array(Space::global, pool_.variable(i64));
    const Expr row = axis_.index * (random_.one_in(2) ? n_ : pool_.index(1)) * random_.between(-9, 30);
    const Expr stride = random_stride();
    for (int pass = 0; pass < 2; ++pass) {
      const Expr outer = random_extent(), k = pool_.counter(outer);
      const Expr inner = random_extent() + k * random_.between(-1, 1), j = pool_.counter(inner);
      const Expr index = row + k * (random_.one_in(3) ? random_stride() : stride) + j * random_stride();
      const Block store{{Store{element(buffer, index + random_.below(2)), pool_.constant(i32, 0)}}};
      body_.push_back({For{Loop::serial, k, outer, {{For{Loop::serial, j, inner, store}}}}});
    }
  }

  std::string text() const { return print(body_); }

  bool is_said_distinct(Bits n) {
    facts_.add_symbol(n_, n);
    return is_distinct(uses_in(body_), {&axis_, 1}, body_, facts_);
  }

  /// Whether the guards hold, and yet two iterations store to one element.
  bool is_wrong_for(Bits n) {
    values_.set(n_, n);
    if (!std::ranges::all_of(facts_.guards(), [&](Expr guard) { return values_(guard) == 1; })) return false;
    std::map<Bits, Bits> owners;
    const std::function<bool(const Stmt&)> clashes = [&](const Stmt& stmt) {
      const For* loop = stmt.as<For>();
      if (loop == nullptr)
        return owners.emplace(values_(stmt.as<Store>()->to.index), values_(axis_.index)).first->second !=
               values_(axis_.index);
      for (Bits step = 0; step < values_(loop->extent); ++step) {
        values_.set(loop->index, step);
        if (std::ranges::any_of(loop->body, clashes)) return true;
      }
      return false;
    };
    return clashes({For{Loop::serial, axis_.index, axis_.extent, body_}});
  }

 private:
  Expr random_extent() { return random_.one_in(3) ? n_ : pool_.index(random_.between(0, 4)); }
  Expr random_stride() {
    return (random_.one_in(5) ? n_ : pool_.index(1)) * random_.pick(std::array{-1, 0, 1, 1, 4, 64});
  }

  test::Random random_;
  Pool pool_;
  Expr n_ = pool_.variable(i64, RandomNest::sizes);
  Axis axis_{pool_.counter(pool_.index(3)), pool_.index(3)};
  Block body_;
  Facts facts_;
  Evaluator values_;
};

constexpr int nests = 3000;

TEST(Accesses, InSeveralLoopsAreDistinctForEverySizeThatPassesTheGuards) {
  int proved = 0;
  for (int seed = 0; seed < 3 * nests; ++seed) {
    RandomPasses passes(seed);
    if (!passes.is_said_distinct(seed % (RandomNest::sizes.high + 1))) continue;
    ++proved;
    for (Bits n = RandomNest::sizes.low; n <= RandomNest::sizes.high; ++n)
      ASSERT_FALSE(passes.is_wrong_for(n)) << "seed " << seed << ", n = " << n << '\n' << passes.text();
  }
  EXPECT_GT(proved, nests / 2);
}

TEST(Accesses, AreDistinctForEverySizeThatPassesTheGuards) {
  int proved = 0;
  for (int seed = 0; seed < nests; ++seed) {
    RandomNest nest(seed);
    const Bits size_now = seed % (RandomNest::sizes.high + 1);
    if (!nest.is_said_distinct(size_now)) continue;
    ++proved;
    ASSERT_TRUE(nest.guards_hold(size_now)) << nest.text();
    for (Bits n = RandomNest::sizes.low; n <= RandomNest::sizes.high; ++n)
      ASSERT_TRUE(!nest.guards_hold(n) || nest.is_truly_distinct(n)) << "seed " << seed << ", n = " << n << '\n'
                                                                     << nest.text();
  }
  EXPECT_GT(proved, nests / 10);
}

TEST(Accesses, OverlapOnlyWhereTheyMay) {
  int proved = 0;
  for (int seed = 0; seed < nests; ++seed) {
    RandomNest nest(seed);
    if (nest.is_said_to_overlap()) continue;
    ++proved;
    for (Bits n = RandomNest::sizes.low; n <= RandomNest::sizes.high; ++n)
      ASSERT_FALSE(nest.truly_overlaps(n)) << "seed " << seed << ", n = " << n << '\n' << nest.text();
  }
  EXPECT_GT(proved, nests / 10);
}

}  // namespace
}  // namespace gale::ir
