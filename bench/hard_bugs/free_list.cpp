// A lock-free stack of slots with no version count. To get round the ABA problem, a thread claims
// the top slot's link before it swings the top. But it puts the link back if that fails, and by
// then the slot may have been taken, returned and claimed again.

#include <array>
#include <atomic>

#include "suite.hpp"

namespace {

constexpr int kSlots = 3;
constexpr int kClaimed = -1;

/// The last slot is never handed out, so the stack is never empty.
template <bool Fixed>
class FreeList {
 public:
  FreeList() {
    for (int slot = 0; slot < kSlots; ++slot) links_.at(slot) = slot + 1;
  }

  /// One attempt. Returns a slot, or kClaimed.
  int try_take() {
    int top = top_;
    if (slot_of(top) == kSlots - 1) return kClaimed;
    std::atomic<int>& link = links_.at(slot_of(top));
    const int below = Fixed ? link.load() : link.exchange(kClaimed);
    if (below == kClaimed) return kClaimed;
    const int slot = slot_of(top);
    if (top_.compare_exchange_strong(top, after(top, below))) return slot;
    if (!Fixed) link = below;
    return kClaimed;
  }

  void give_back(int slot) {
    int top = top_;
    do {
      links_.at(slot) = slot_of(top);
    } while (!top_.compare_exchange_strong(top, after(top, slot)));
  }

 private:
  // The fix is a version count above the slot's number.
  static int slot_of(int top) { return top % kSlots; }
  static int after(int top, int slot) { return Fixed ? top - slot_of(top) + kSlots + slot : slot; }

  std::array<std::atomic<int>, kSlots> links_;
  std::atomic<int> top_ = 0;
};

template <bool Fixed>
void free_list(int rounds) {
  FreeList<Fixed> list;
  std::array<std::atomic<bool>, kSlots> in_use{};
  const auto work = [&] {
    for (int round = 0; round < rounds; ++round) {
      const int slot = list.try_take();
      if (slot == kClaimed) continue;
      STRESS_CHECK(!in_use.at(slot).exchange(true));
      in_use.at(slot) = false;
      list.give_back(slot);
    }
  };
  run_many_and_one(2, work, work);
}

}  // namespace

HARD_BUG(free_list, 3)  // needs 7
HARD_BUG(free_list, 8)  // needs 7
