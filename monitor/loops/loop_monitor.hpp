#pragma once

#include "monitor/clock.hpp"
#include "monitor/loops/fairness.hpp"
#include "monitor/loops/loop_prover.hpp"
#include "monitor/loops/spin_detector.hpp"
#include "monitor/loops/wait_learner.hpp"
#include "monitor/thread_table.hpp"
#include "schedule/plan.hpp"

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
  [[nodiscard]] bool is_in_doubt(const Thread& thread) const {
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
  bool has_long_turns_ = false;
  std::uint64_t next_proof_ = 0;
};

}  // namespace stressmin
