// A free list with no version count. A thread that is about to swing the top does not notice that
// the top slot has been taken and given back.

#include <array>
#include <deque>

#include "scripts.hpp"

class FreeList {
 public:
  static constexpr int kSlots = 4;
  static constexpr int kEnd = kSlots;

  FreeList() {
    for (int slot = 0; slot < kSlots; ++slot) links_.at(slot) = slot + 1;
  }

  int take() {
    int top = top_;
    while (slot_of(top) != kEnd &&
           !top_.compare_exchange_strong(top, after(top, links_.at(slot_of(top))))) {
    }
    return slot_of(top);
  }

  void give(int slot) {
    int top = top_;
    do {
      links_.at(slot) = slot_of(top);
    } while (!top_.compare_exchange_strong(top, after(top, slot)));
  }

 private:
  static int slot_of(int top) { return top % 8; }
  static int after(int top, int slot) { return kFixed ? top - slot_of(top) + 8 + slot : slot; }

  std::array<std::atomic<int>, kSlots> links_;
  std::atomic<int> top_ = 0;
};

int main(int argc, char** argv) {
  FreeList list;
  std::array<std::atomic<bool>, FreeList::kSlots> in_use{};
  std::array<std::deque<int>, kMostThreads> held;
  run_scripts(argc, argv, {"tg", "tg", "tg", "tg"}, [&](std::size_t thread, char letter) {
    std::deque<int>& own = held.at(thread);
    if (letter == 't') {
      STRESS_CALL("take") {
        const int slot = list.take();
        if (slot == FreeList::kEnd) return;
        const bool was_in_use = in_use.at(slot).exchange(true);
        assert(!was_in_use);
        own.push_back(slot);
      }
    } else {
      STRESS_CALL("give") {
        if (own.empty()) return;
        in_use.at(own.front()) = false;
        list.give(own.front());
        own.pop_front();
      }
    }
  });
}
