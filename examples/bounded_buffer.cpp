// BoundedBuffer: producers and consumers that wait for each other, on the monitor library.
//
// The fault: take checks for an item with `if`, and not again when it wakes.
// Smallest failure: 2 threads, 3 calls, no preemption. One thread waits in take. The other puts an
// item, which notifies it, and takes that item itself before the first has re-entered.

#include <array>
#include <chrono>
#include <optional>

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

class BoundedBuffer {
 public:
  bool put(int item) {
    const auto guard = monitor_.enter();
    while (count_ == kCapacity) {
      if (!not_full_.wait_for(kPatience)) return false;
    }
    items_[(first_ + count_) % kCapacity] = item;
    ++count_;
    not_empty_.notify();
    return true;
  }

  std::optional<int> take() {
    const auto guard = monitor_.enter();
    for (bool waited = false; (kFixed || !waited) && count_ == 0; waited = true) {
      if (!not_empty_.wait_for(kPatience)) return std::nullopt;
    }
    STRESS_CHECK(count_.read() > 0);
    const int item = items_[first_];
    first_ = (first_ + 1) % kCapacity;
    --count_;
    not_full_.notify();
    return item;
  }

 private:
  static constexpr int kCapacity = 10;
  static constexpr std::chrono::seconds kPatience{1};

  stressmin::Monitor monitor_{"buffer"};
  stressmin::Condition not_empty_{monitor_, "not_empty"};
  stressmin::Condition not_full_{monitor_, "not_full"};
  stressmin::Shared<int> count_{"count", 0};
  int first_ = 0;
  std::array<int, kCapacity> items_{};
};

STRESS_TEST(bounded_buffer) {
  BoundedBuffer buffer;
  stressmin::stress(kThreads, kCalls, [&] {
    if (stressmin::pick(2) == 0) {
      STRESS_CALL("put") {
        buffer.put(1);
      }
    } else {
      STRESS_CALL("take") {
        buffer.take();
      }
    }
  });
}

STRESS_TEST(bounded_buffer_generated) {
  using namespace stressmin;
  linearizable([] { return BoundedBuffer(); }, method("put", &BoundedBuffer::put, range(0, 9)),
               method("take", &BoundedBuffer::take));
}
