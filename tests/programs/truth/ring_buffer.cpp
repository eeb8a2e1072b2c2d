// A ring buffer that publishes a slot before it has filled it. Both threads wait in counted loops.
#include <atomic>
#include <cassert>
#include <thread>

namespace {

constexpr long kItems = 100'000;
constexpr long kSlots = 64;

struct Ring {
  bool push(long item) {
    const long tail = tail_.load();
    if (tail - head_.load() == kSlots) return false;
#ifdef FIXED
    slots_[tail % kSlots] = item;
    tail_.store(tail + 1);
#else
    tail_.store(tail + 1);         // critical
    slots_[tail % kSlots] = item;  // critical
#endif
    return true;
  }

  bool pop(long& item) {
    const long head = head_.load();
    if (head == tail_.load()) return false;  // critical
    item = slots_[head % kSlots];            // critical
    head_.store(head + 1);
    return true;
  }

 private:
  std::atomic<long> head_ = 0;
  std::atomic<long> tail_ = 0;
  long slots_[kSlots] = {};
};

}  // namespace

int main() {
  Ring ring;
  long tries = 0;
  long sum = 0;
  std::thread consumer([&] {
    for (long count = 0, item = 0; count < kItems; ++count, sum += item) {
      while (!ring.pop(item)) ++tries;
    }
  });
  for (long item = 1; item <= kItems; ++item) {
    while (!ring.push(item)) std::this_thread::yield();
  }
  consumer.join();
  assert(sum == kItems * (kItems + 1) / 2);
}
