// A timer wheel keeps distant timers in an overflow bucket, and moves them onto the wheel once in
// each turn. Cancelling waits for a timer that is in transit. But if it finds under the lock of the
// bucket that the timer has just left for no other bucket, it takes it for expired. The timer has
// then neither fired nor been cancelled. The bug needs two preemptions. The code uses locks and
// atomics, and has no data race before that point.

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "../suite.hpp"

namespace {

template <bool Fixed>
class TimerWheel {
 public:
  static constexpr int kSlots = 128;
  static constexpr int kOverflow = kSlots;
  static constexpr int kExpired = -1;
  static constexpr int kInTransit = -2;

  struct Timer {
    int deadline = 0;
    bool fired = false;
    std::atomic<int> bucket = kExpired;
  };

  void start(Timer& timer, int delay) {
    timer.deadline = now_ + delay;
    link(timer, delay < kSlots ? timer.deadline % kSlots : kOverflow);
  }

  /// Returns whether the timer was still pending. The wheel does not touch it afterwards.
  bool cancel(Timer& timer) {
    for (;;) {
      const int index = timer.bucket;
      if (index == kExpired) return false;
      if (index == kInTransit) {
        std::this_thread::yield();
        continue;
      }
      const std::lock_guard lock(buckets_[index].mutex);
      const int actual = timer.bucket;
      if (actual == index) return std::erase(buckets_[index].timers, &timer) == 1;
      if (Fixed ? actual == kExpired : actual < 0) return false;
    }
  }

  /// Only one thread may tick. A timer that was linked too late for its slot fires a turn later.
  void tick() {
    const int now = ++now_;
    if (now % kSlots == 0) cascade(now);
    Bucket& bucket = buckets_[now % kSlots];
    const std::lock_guard lock(bucket.mutex);
    std::erase_if(bucket.timers, [&](Timer* timer) {
      if (timer->deadline > now) return false;
      timer->fired = true;
      timer->bucket = kExpired;
      return true;
    });
  }

 private:
  struct Bucket {
    std::mutex mutex;
    std::vector<Timer*> timers;
  };

  void link(Timer& timer, int index) {
    const std::lock_guard lock(buckets_[index].mutex);
    buckets_[index].timers.push_back(&timer);
    timer.bucket = index;
  }

  void cascade(int now) {
    std::vector<Timer*> near;
    {
      const std::lock_guard lock(buckets_[kOverflow].mutex);
      std::erase_if(buckets_[kOverflow].timers, [&](Timer* timer) {
        if (timer->deadline - now >= kSlots) return false;
        timer->bucket = kInTransit;
        near.push_back(timer);
        return true;
      });
    }
    for (Timer* timer : near) link(*timer, timer->deadline % kSlots);
  }

  std::atomic<int> now_ = 0;
  std::array<Bucket, kSlots + 1> buckets_;
};

template <bool Fixed>
void timer_wheel() {
  using Wheel = TimerWheel<Fixed>;
  constexpr int kThreads = 3;
  constexpr int kTicks = 300;
  constexpr int kRequests = 100;
  constexpr int kDistantOneIn = 150;
  Wheel wheel;
  run_threads(kThreads, [&](int thread) {
    if (thread == 0) {
      for (int i = 0; i < kTicks; ++i) wheel.tick();
      return;
    }
    for (int i = 0; i < kRequests; ++i) {
      const int turns = stressmin::pick(kDistantOneIn) == 0 ? 1 : 0;
      const auto timeout = std::make_unique<typename Wheel::Timer>();
      wheel.start(*timeout, turns * Wheel::kSlots + 1 + stressmin::pick(Wheel::kSlots - 1));
      const bool cancelled = wheel.cancel(*timeout);
      STRESS_CHECK(cancelled != timeout->fired);
    }
  });
}

}  // namespace

DEEP_BUG(timer_wheel)
