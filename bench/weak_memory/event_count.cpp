// An event count whose notifier lacks the fence before it looks for waiters.
// needs: fence_before seq_cst

#include <stressmin/stressmin.hpp>
#include <thread>

#include "orders.hpp"

namespace {

class EventCount {
 public:
  unsigned prepare_wait() {
    waiters_.fetch_add(1, kRelaxed);
    std::atomic_thread_fence(kSeqCst);
    return epoch_.load(kAcquire);
  }

  void cancel_wait() { waiters_.fetch_sub(1, kRelaxed); }

  void wait(unsigned epoch) {
    epoch_.wait(epoch, kAcquire);
    cancel_wait();
  }

  void notify() {
    if (kIsFixed) std::atomic_thread_fence(kSeqCst);
    if (waiters_.load(kRelaxed) == 0) return;  // fix
    epoch_.fetch_add(1, kSeqCst);
    epoch_.notify_all();
  }

 private:
  std::atomic<unsigned> waiters_ = 0;
  std::atomic<unsigned> epoch_ = 0;
};

}  // namespace

STRESS_TEST(event_count) {
  constexpr int kItems = 3;
  EventCount event;
  std::atomic<int> produced = 0;
  const std::jthread consumer([&] {
    while (produced.load(kAcquire) < kItems) {
      const unsigned epoch = event.prepare_wait();
      produced.load(kAcquire) < kItems ? event.wait(epoch) : event.cancel_wait();
    }
  });
  const std::jthread producer([&] {
    for (int item = 1; item <= kItems; ++item) {
      produced.store(item, kRelease);
      event.notify();
    }
  });
}
