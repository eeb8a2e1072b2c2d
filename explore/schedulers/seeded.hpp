#pragma once

#include <utility>

#include "trace/plan.hpp"
#include "trace/scheduler.hpp"

namespace stressmin {

/// A scheduler that leaves waiters and spurious steps to chance.
class SeededScheduler : public Scheduler {
 public:
  explicit SeededScheduler(const Plan& plan)
      : random_(plan.schedule.seed), early_timeouts_(plan.scenario.liberties.early_timeouts) {}

  ThreadIndex choose_waiter(std::span<const ThreadIndex> waiters) final {
    return random_.any_of(waiters);
  }
  bool choose_spurious() final { return random_.one_in(kStepsPerSpuriousStep); }

 protected:
  /// Where the user allows it, once in `odds` times, a thread whose time is not up yet. Else kNone.
  ThreadIndex early_timeout(const Threads& threads, std::uint32_t odds) {
    return early_timeouts_ && threads.next_deadline() != kNone && random_.one_in(odds)
               ? threads.next_deadline()
               : kNone;
  }

  /// Room for so many spares a small run from growing its tables thread by thread.
  static constexpr std::size_t kUsualThreads = 8;

  Random random_;

 private:
  static constexpr std::uint32_t kStepsPerSpuriousStep = 8;

  bool early_timeouts_;
};

/// The papers' schedulers assume that every thread ends without help. This makes one fair: a thread
/// that spins, yields or runs on and on is left, and `demote` is told.
class FairScheduler : public SeededScheduler {
 public:
  using SeededScheduler::SeededScheduler;

  ThreadIndex next(const Point& point, const Threads& threads) final {
    if (const ThreadIndex sleeper = early_timeout(threads, 16); sleeper != kNone) return sleeper;
    turn_ = std::exchange(last_, point.thread) == point.thread ? turn_ + 1 : 0;
    // At a random step, or one that polls under a mutex might be left holding it every time.
    const bool waits = point.spinning || point.yielded || turn_ > kLongestTurn;
    if (waits && point.can_continue && random_.one_in(2)) {
      demote(point.thread);
      if (const ThreadIndex other = threads.other(random_.bits()); other != kNone) return other;
    }
    return choose(point, threads);
  }

 protected:
  virtual ThreadIndex choose(const Point& point, const Threads& threads) = 0;
  virtual void demote(ThreadIndex thread) = 0;

 private:
  static constexpr std::uint32_t kLongestTurn = 5'000;

  ThreadIndex last_ = kNone;
  std::uint32_t turn_ = 0;
};

}  // namespace stressmin
