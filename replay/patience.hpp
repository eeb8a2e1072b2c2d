#pragma once

#include "trace/hash.hpp"
#include "trace/scheduler.hpp"

namespace stressmin {

/// Scheduling without preemption, made fair: the running thread goes on until it blocks, spins or
/// has run for a very long time. A spinner is left at a random step, or one that polls under a
/// mutex might be left holding it every time.
class Patience {
 public:
  explicit Patience(std::uint64_t seed) : random_(seed) {}

  [[nodiscard]] bool must_leave(const Point& point) {
    if (!point.can_continue) return true;
    if (point.thread != last_) {
      last_ = point.thread;
      steps_ = 0;
    }
    return (point.spinning || ++steps_ > kLongestTurn) && random_.one_in(2);
  }

  /// Another enabled thread, or the running one if there is none.
  [[nodiscard]] ThreadIndex leave(const Point& point, const Threads& threads) {
    const ThreadIndex other = threads.other(random_.bits());
    return other == kNone ? point.thread : other;
  }

  [[nodiscard]] ThreadIndex next(const Point& point, const Threads& threads) {
    return must_leave(point) ? leave(point, threads) : point.thread;
  }

  Random& random() { return random_; }

 private:
  /// For waiting loops that write as they wait, and so do not count as spinning.
  static constexpr std::uint32_t kLongestTurn = 20'000;

  Random random_;
  ThreadIndex last_ = kNone;
  std::uint32_t steps_ = 0;
};

}  // namespace stressmin
