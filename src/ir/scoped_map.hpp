#pragma once

#include <cstddef>
#include <unordered_map>
#include <utility>
#include <vector>

namespace gale::ir {

/// A map that forgets, as each scope ends, the keys added in it.
template <class Key, class Value>
class ScopedMap {
 public:
  class Scope {
   public:
    explicit Scope(ScopedMap& map) : map_(map), mark_(map.added_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      for (; map_.added_.size() > mark_; map_.added_.pop_back()) map_.values_.erase(map_.added_.back());
    }

   private:
    ScopedMap& map_;
    std::size_t mark_;
  };

  [[nodiscard]] Scope enter() { return Scope(*this); }

  const Value* find(const Key& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? nullptr : &found->second;
  }

  const Value& set(const Key& key, Value value) {
    const auto [place, is_new] = values_.insert_or_assign(key, std::move(value));
    if (is_new) added_.push_back(key);
    return place->second;
  }

 private:
  std::unordered_map<Key, Value> values_;
  std::vector<Key> added_;
};

}  // namespace gale::ir
