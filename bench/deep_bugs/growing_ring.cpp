// A ring queue has one lock for each end, and doubles when it is full. A producer reads the head
// without the consumers' lock, on the ground that an old head only makes the ring look fuller. But
// a consumer moves the head past the last slot before it wraps it to zero. A producer that sees
// that value fills the last free slot, after which the ring looks empty and its items are lost.
// The bug needs one preemption, and is a plain data race.

#include <array>
#include <atomic>
#include <mutex>

#include "suite.hpp"

namespace {

template <bool Fixed>
class GrowingRing {
 public:
  static constexpr int kEmpty = -1;

  void push(int item) {
    const std::lock_guard lock(tail_mutex_);
    if (after(tail_) == head()) grow();
    const std::size_t tail = tail_;
    slots_[tail] = item;
    tail_ = after(tail);
  }

  int pop() {
    const std::lock_guard lock(head_mutex_);
    if (head_ == tail_) return kEmpty;
    const int item = slots_[head_++];
    ++popped_;
    if (head_ == slots_.size()) head_ = 0;
    return item;
  }

  int popped() const { return popped_; }

 private:
  static constexpr std::size_t kFirstSize = 128;

  std::size_t after(std::size_t index) const { return (index + 1) % slots_.size(); }

  std::size_t head() {
    if (!Fixed) return head_;
    const std::lock_guard lock(head_mutex_);
    return head_;
  }

  /// The caller holds the producers' lock. One slot always stays free, so that a full ring differs
  /// from an empty one.
  void grow() {
    const std::lock_guard lock(head_mutex_);
    std::vector<int> larger(2 * slots_.size());
    std::size_t count = 0;
    for (std::size_t i = head_; i != tail_; i = after(i)) larger[count++] = slots_[i];
    slots_.swap(larger);
    head_ = 0;
    tail_ = count;
  }

  std::vector<int> slots_ = std::vector<int>(kFirstSize);
  std::mutex head_mutex_;
  std::size_t head_ = 0;
  std::mutex tail_mutex_;
  std::atomic<std::size_t> tail_ = 0;
  std::atomic<int> popped_ = 0;
};

template <bool Fixed>
void growing_ring() {
  using Ring = GrowingRing<Fixed>;
  constexpr int kProducers = 2;
  constexpr int kConsumers = 2;
  constexpr int kPopsEach = 150;
  const int items_each = 64 + stressmin::pick(96);
  Ring ring;
  const auto consume = [&](int attempts) {
    std::array<int, kProducers> last{};
    for (int i = 0; i < attempts; ++i) {
      const int item = ring.pop();
      if (item == Ring::kEmpty) continue;
      STRESS_CHECK(item > last[item % kProducers]);
      last[item % kProducers] = item;
    }
  };
  run_threads(kProducers + kConsumers, [&](int thread) {
    if (thread < kProducers) {
      for (int i = 1; i <= items_each; ++i) ring.push(i * kProducers + thread);
    } else {
      consume(kPopsEach);
    }
  });
  consume(kProducers * items_each - ring.popped());
  STRESS_CHECK(ring.popped() == kProducers * items_each);
}

}  // namespace

DEEP_BUG(growing_ring)
