// A ring for one producer and one consumer, whose tail is published without a release.
// needs: order release

#include <array>
#include <stressmin/stressmin.hpp>

#include "orders.hpp"

namespace {

class Ring {
 public:
  bool push(int item) {
    const unsigned tail = tail_.load(kRelaxed);
    if (tail - head_.load(kAcquire) == slots_.size()) return false;
    slots_[tail % slots_.size()].store(item, kRelaxed);
    tail_.store(tail + 1, kIsFixed ? kRelease : kRelaxed);  // fix
    return true;
  }

  bool pop(int& item) {
    const unsigned head = head_.load(kRelaxed);
    if (head == tail_.load(kAcquire)) return false;
    item = slots_[head % slots_.size()].load(kRelaxed);
    head_.store(head + 1, kRelease);
    return true;
  }

 private:
  std::atomic<unsigned> head_ = 0;
  std::atomic<unsigned> tail_ = 0;
  std::array<std::atomic<int>, 4> slots_{};
};

}  // namespace

STRESS_TEST(ring) {
  Ring ring;
  int pushed = 0;
  int popped = 0;
  const auto consume = [&] {
    if (int item = 0; ring.pop(item)) STRESS_CHECK(item == ++popped);
  };
  stressmin::stress({stressmin::role(1, 10, [&] { pushed += ring.push(pushed + 1) ? 1 : 0; }),
                     stressmin::role(1, 10, consume)});
}
