#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "monitor/engine/thread.hpp"

namespace stressmin {

/// Virtual time, and the threads that wait for it.
///
/// Two goals conflict. A timeout must not fire on a thread that is simply busy, so time passes
/// about as fast as on a real machine. Yet a test that works for ten seconds must not take a
/// billion steps in every run. So while busy threads keep others waiting for the time, or poll the
/// clock themselves, it leaps ever further, at the run's pace. A search trusts a failure that may
/// come of such a leap only after it has tried other paces.
///
/// Time depends on the events alone, never on the scheduler, so a replay sees the same times.
class Clock {
 public:
  static constexpr Instant kTimerSlack = std::chrono::microseconds(50);
  /// About the time for which a real scheduler lets a thread wait for a processor.
  static constexpr Instant kLongestRealWait = std::chrono::milliseconds(1);

  void reset(std::uint64_t pace, Instant lag);
  /// Takes all but those two from a clock that has no sleepers.
  void restore(const Clock& saved) {
    const std::uint64_t pace = pace_;
    const Instant lag = lag_;
    *this = saved;
    pace_ = pace;
    lag_ = lag;
  }

  [[nodiscard]] Instant now() const { return now_; }

  /// Returns what the clock shows to this thread. That is `now`, but for Plan::lag_of_leaps.
  [[nodiscard]] Instant shown_to(const Thread& thread) const {
    return is_lagging() ? std::max(now_ - unshown_, thread.turn.last_deadline) : now_;
  }

  /// `duration` from now, or kNever if no program would live to see that.
  [[nodiscard]] Instant after(std::chrono::nanoseconds duration) const;

  void tick(std::uint32_t steps = 1) { now_ += steps * step_; }

  /// Returns how many steps can be taken before a deadline has come.
  [[nodiscard]] std::uint64_t steps_to_deadline() const {
    if (next_deadline_ == kNever) return UINT64_MAX;
    return has_overdue() ? 0
                         : static_cast<std::uint64_t>((next_deadline_ - now_ - Instant(1)) / kStep);
  }

  /// Takes the time that a look at the clock takes.
  void note_reading();
  [[nodiscard]] Instant last_reading() const { return last_reading_; }

  void advance(std::chrono::nanoseconds duration) { now_ += duration; }

  /// Steps take no time while a thread waits for the processor longer than it really would.
  void set_held(bool is_held) { step_ = is_held ? Instant() : kStep; }

  /// Returns whether a thread sleeps, or has kept looking at the clock.
  [[nodiscard]] bool is_awaited() const { return !sleepers_.empty() || is_polled(); }

  /// Every thread that can run has had its turn, and the run has made so many steps in all.
  void end_round(std::uint64_t steps, bool everyone_spins);

  /// A new thread may begin a new phase of the test, which should have its share of steps too.
  void note_spawn();

  [[nodiscard]] bool has_leapt() const { return has_leapt_; }

  /// Returns whether the test has seen the time after a leap.
  [[nodiscard]] bool was_seen_to_hurry() const { return was_seen_to_hurry_; }

  /// Moves on to a deadline and, like Linux's timer slack, a little past it.
  void jump_to(Instant deadline);

  /// Moves on to the time that another process has reached meanwhile.
  void catch_up_with(Instant time);

  /// Returns how much of the time so far some thread has been running.
  [[nodiscard]] Instant busy() const { return now_ - idle_; }
  [[nodiscard]] Instant next_deadline() const { return next_deadline_; }

  void arm(Thread& thread, Instant deadline);
  void disarm(Thread& thread) {
    if (thread.wait.deadline != kNever) remove_sleeper(thread);
  }

  /// Returns the threads with a deadline, the nearest last.
  [[nodiscard]] std::span<Thread* const> sleepers() const { return sleepers_; }

  [[nodiscard]] bool has_overdue() const { return now_ >= next_deadline_; }

  /// Disarms a thread whose deadline has come and returns it, or returns null.
  Thread* take_overdue();

 private:
  static constexpr Instant kStep{10};

  [[nodiscard]] bool is_polled() const;
  [[nodiscard]] bool is_lagging() const { return now_ - unshown_ < shown_at_; }
  [[nodiscard]] Instant longest_leap(std::uint64_t steps, bool everyone_spins) const;
  void remove_sleeper(Thread& thread);

  Instant now_{};
  Instant idle_{};
  Instant last_reading_{};
  Instant step_ = kStep;
  Instant next_deadline_ = kNever;
  std::vector<Thread*> sleepers_;

  std::uint64_t pace_ = 0;
  Instant lag_{};
  Instant unshown_{};   // the latest leaps,
  Instant shown_at_{};  // which show once the time without them has come to this
  Instant awaited_{};   // how long busy threads have kept the test waiting for the time
  std::uint64_t steps_before_round_ = 0;
  std::uint64_t readings_ = 0;
  std::uint64_t readings_before_round_ = 0;
  bool has_leapt_ = false;
  bool was_seen_to_hurry_ = false;
};

}  // namespace stressmin
