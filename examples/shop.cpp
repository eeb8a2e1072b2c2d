// Shop: a shelf with room for 100 items.
//
// The fault: supply asks whether the shelf is full and puts the item there under two separate
// locks. Smallest failure: 2 threads, 101 calls, 1 preemption. 99 supplies in the prefix leave one
// place, and two threads both take it.

#include <mutex>
#include <vector>

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

class Shop {
 public:
  static constexpr std::size_t kCapacity = 100;

  bool supply(int item) {
    if (is_full()) return false;
    const std::lock_guard lock(mutex_);
    if (kFixed && shelf_.size() == kCapacity) return false;
    shelf_.push_back(item);
    STRESS_CHECK(shelf_.size() <= kCapacity);
    return true;
  }

  bool sell() {
    const std::lock_guard lock(mutex_);
    if (shelf_.empty()) return false;
    shelf_.pop_back();
    return true;
  }

 private:
  bool is_full() {
    const std::lock_guard lock(mutex_);
    return shelf_.size() >= kCapacity;
  }

  std::mutex mutex_;
  std::vector<int> shelf_;
};

STRESS_TEST(shop) {
  Shop shop;
  stressmin::stress(kThreads, kCalls, [&] {
    if (stressmin::pick(4) < 3) {
      STRESS_CALL("supply") {
        shop.supply(1);
      }
    } else {
      STRESS_CALL("sell") {
        shop.sell();
      }
    }
  });
}
