#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "trace/hash.hpp"

namespace stressmin {

/// A hash table from 64-bit keys to 32-bit values. It keeps its memory when it is cleared, so that
/// after the first few runs it allocates nothing.
class NumberMap {
 public:
  struct Entry {
    std::uint64_t key;
    std::uint32_t value;
  };

  /// The key's value, which is 0 at first. The reference is good until the next key is added.
  std::uint32_t& operator[](std::uint64_t key) {
    std::uint32_t* slot = &slots_[position_of(key)];
    if (*slot == 0) [[unlikely]] {
      if (2 * entries_.size() >= slots_.size()) {
        grow();
        slot = &slots_[position_of(key)];
      }
      entries_.push_back({key, 0});
      *slot = static_cast<std::uint32_t>(entries_.size());
    }
    return entries_[*slot - 1].value;
  }

  /// Returns 0 for a key that is not there.
  [[nodiscard]] std::uint32_t at(std::uint64_t key) const {
    const std::uint32_t slot = slots_[position_of(key)];
    return slot == 0 ? 0 : entries_[slot - 1].value;
  }

  /// Gives the key the value 1, and returns whether it had none.
  bool insert(std::uint64_t key) { return std::exchange((*this)[key], 1) == 0; }

  /// Returns the entries in the order in which they were added.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  void clear() {
    // Newest first, so that no search has to cross a slot that was just emptied.
    for (; !entries_.empty(); entries_.pop_back()) slots_[position_of(entries_.back().key)] = 0;
  }

 private:
  [[nodiscard]] std::size_t position_of(std::uint64_t key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = ((key ^ key >> 32) * kGoldenRatio >> 32) & mask;
    while (slots_[at] != 0 && entries_[slots_[at] - 1].key != key) at = (at + 1) & mask;
    return at;
  }

  void grow() {
    slots_.assign(4 * slots_.size(), 0);
    for (std::uint32_t i = 0; i < entries_.size(); ++i)
      slots_[position_of(entries_[i].key)] = i + 1;
  }

  std::vector<Entry> entries_;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(64);  // 1 + an index, or 0
};

/// Returns one key of two 32-bit numbers.
constexpr std::uint64_t pair_key(auto first, auto second) {
  return static_cast<std::uint64_t>(first) << 32 | static_cast<std::uint32_t>(second);
}

}  // namespace stressmin
