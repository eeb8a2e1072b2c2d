#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "monitor/thread.hpp"

namespace stressmin {

class SpinWatch;

/// Virtual time, and the threads that wait for it.
///
/// Two goals conflict. A timeout must not fire on a thread that is simply busy, so time passes
/// about as fast as on a real machine. Yet a test that sleeps for a second while others loop must
/// not take a hundred million steps, so time hurries where nothing can be lost by it. It depends on
/// the events alone, never on the scheduler, so that a replay sees the same times.
class Clock {
 public:
  void reset();

  [[nodiscard]] Instant now() const { return now_; }

  /// `duration` from now, or kNever if no program would live to see that.
  [[nodiscard]] Instant after(std::chrono::nanoseconds duration) const;

  /// The time that one step takes.
  void tick(bool everyone_spins) {
    now_ += kStep;
    if (!sleepers_.empty()) hurry(everyone_spins);
  }

  void advance(std::chrono::nanoseconds duration) { now_ += duration; }

  /// The time that a look at the clock takes.
  void tick_for_reading(const SpinWatch& spin);

  /// Moves on to a deadline and, like Linux's timer slack, a little past it.
  void jump_to(Instant deadline);

  void arm(Thread& thread, Instant deadline);
  void disarm(Thread& thread);

  /// The threads with a deadline, the nearest last.
  [[nodiscard]] std::span<Thread* const> sleepers() const { return sleepers_; }

  [[nodiscard]] Thread* overdue() const {
    return !sleepers_.empty() && sleepers_.back()->wait.deadline <= now_ ? sleepers_.back()
                                                                         : nullptr;
  }

 private:
  static constexpr Instant kStep{10};

  [[gnu::noinline]] void hurry(bool everyone_spins);

  Instant now_{};
  std::vector<Thread*> sleepers_;
  std::uint64_t steps_with_sleepers_ = 0;
  std::uint64_t readings_ = 0;
  Instant stall_began_{};
};

}  // namespace stressmin
