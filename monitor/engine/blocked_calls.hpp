#pragma once

#include "monitor/engine/hang.hpp"

namespace stressmin {

/// The policy for the calls of a generated test, which often block for ever and are right to. Such
/// a run has to end soon, even if the class under test has a thread that ticks on. So a hang is
/// presumed far sooner than usual, and also when time keeps jumping while no call begins.
class BlockedCallPolicy {
 public:
  void set(RunState& run, bool is_on) {
    constexpr std::uint64_t kSooner = 16;
    is_on_ = is_on;
    run.loops.prover.set_standstill_limit(run.plan->limits.standstill / (is_on ? kSooner : 1));
  }

  [[nodiscard]] bool is_on() const { return is_on_; }

  /// Notes that no thread can run until time jumps. Returns whether the calls now count as blocked.
  bool note_idle_jump(const RunState& run) {
    if (std::exchange(calls_at_last_jump_, run.totals.calls) != run.totals.calls) idle_jumps_ = 0;
    return ++idle_jumps_ > run.plan->limits.idle_jumps();
  }

  /// Returns the deadlock of the blocked calls, without the threads of the class's own.
  static Failure describe(const RunState& run, EventRecorder* recorder) {
    Failure stuck = describe_hang(run, FailureKind::deadlock, recorder);
    std::erase_if(stuck.waiters, [&](const Waiter& waiter) {
      return waiter.thread != kMainThread && run.threads[waiter.thread].call.depth == 0;
    });
    return stuck;
  }

 private:
  bool is_on_ = false;
  std::uint64_t idle_jumps_ = 0;
  std::uint64_t calls_at_last_jump_ = 0;
};

}  // namespace stressmin
