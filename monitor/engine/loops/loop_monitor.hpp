#pragma once

#include "monitor/engine/clock.hpp"
#include "monitor/engine/loops/fairness.hpp"
#include "monitor/engine/loops/loop_prover.hpp"
#include "monitor/engine/loops/spin_detector.hpp"
#include "monitor/engine/loops/wait_learner.hpp"
#include "monitor/engine/thread_table.hpp"
#include "replay/plan/plan.hpp"

// A thread that runs on and on may be working, or waiting for another. One time round its loop is a
// *lap*, and the step at which it looks whether it may end is its *poll*. That it *spins* is only a
// hint (spin_detector.hpp). Two things are facts: that it runs in a *circle*, which repeats its
// whole state (loop_prover.hpp), and that its loop is a *wait*, which only another thread can end
// (wait_learner.hpp). docs/runs.md says what follows from each.

namespace stressmin {

/// What is known of the running thread's loop at a scheduling point.
struct LoopStatus {
  Thread* due = nullptr;  // Only this thread's deadline can change anything.
  bool waits = false;
  bool is_fact = false;  // It is certain that the thread waits, so to leave it is no preemption.
  bool hang_is_near = false;
  bool is_livelock = false;
  bool is_presumed = false;  // That livelock has not been proven.
};

/// Tells waiting from working. It combines the hint of the spin detector with the facts of the loop
/// prover and the wait learner, and holds the rule of fairness, which depends on all three.
class LoopMonitor {
 public:
  LoopMonitor(const ThreadTable& threads, const ReadySet& ready, const Clock& clock,
              const MemoryHasher& memory, LocationResolver& resolver)
      : prover(resolver, memory, ready),
        learner(resolver),
        fairness(resolver),
        threads_(threads),
        ready_(ready),
        clock_(clock),
        memory_(memory) {}

  void begin_run(const Plan& plan);

  /// Returns whether `examine` has to be called before the thread's next step.
  [[nodiscard]] bool needs_examining(const Thread& thread) const {
    return thread.loop_analyses != 0 || spin.is_suspicious();
  }

  /// Classifies the thread's loop. `steps` counts the run's silent steps too, and `events` does
  /// not.
  [[gnu::noinline]] LoopStatus examine(Thread& self, bool can_continue, std::uint64_t events,
                                       std::uint64_t steps);

  /// Takes the result of a step of a thread that is being examined.
  [[gnu::noinline]] void note_result(Thread& self, std::uint64_t events, std::uint64_t value,
                                     std::size_t size, std::uint8_t flags);

  /// Some loops give no hint, since they write or have very many steps. So this tries to prove that
  /// the running thread is in one, at ever longer intervals.
  void try_proof_if_due(Thread& self, std::uint64_t steps);

  SpinDetector spin;
  LoopProver prover;
  WaitLearner learner;
  Fairness fairness;

 private:
  const ThreadTable& threads_;
  const ReadySet& ready_;
  const Clock& clock_;
  const MemoryHasher& memory_;
  bool allows_long_starvation_ = false;
  std::uint64_t next_proof_ = 0;
};

}  // namespace stressmin
