#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "trace/hash.hpp"

namespace stressmin {

/// Gives turns to items, so that the `uses` of each stay in proportion to its `weight`. One that is
/// added late therefore first catches up. Unlike a lottery, it leaves no item waiting for long.
template <class Item>
class Rota {
 public:
  struct Slot {
    double due;
    Item item;
  };

  [[nodiscard]] bool empty() const { return heap_.empty(); }
  [[nodiscard]] std::span<const Slot> slots() const { return heap_; }

  void add(Item item, Random& random) {
    heap_.push_back({due_of(item, random), std::move(item)});
    std::ranges::push_heap(heap_, std::greater(), &Slot::due);
  }

  /// Calls `use` with the item whose turn it is. That may change its weight.
  void take_turn(Random& random, auto use) {
    std::ranges::pop_heap(heap_, std::greater(), &Slot::due);
    Slot& slot = heap_.back();
    use(slot.item);
    ++slot.item.uses;
    slot.due = due_of(slot.item, random);
    std::ranges::push_heap(heap_, std::greater(), &Slot::due);
  }

  /// Forgets all but so many of the weightiest.
  void keep(std::size_t count) {
    std::ranges::stable_sort(heap_, std::greater(),
                             [](const Slot& slot) { return slot.item.weight; });
    heap_.resize(std::min(count, heap_.size()));
    std::ranges::make_heap(heap_, std::greater(), &Slot::due);
  }

 private:
  static double due_of(const Item& item, Random& random) {
    return (item.uses + random.below(UINT32_MAX) / double{UINT32_MAX}) / item.weight;
  }

  std::vector<Slot> heap_;
};

}  // namespace stressmin
