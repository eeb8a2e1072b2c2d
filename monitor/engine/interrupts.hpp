#pragma once

#include "monitor/engine/run_state.hpp"

namespace stressmin {

/// The way in which a signal or a cancellation reaches a thread.
///
/// A thread that is not running has announced its next operation. An interrupt puts that aside, and
/// makes the thread enabled with a `signal` in its place. So how far the thread has come when the
/// signal arrives, and when its handler runs, are ordinary decisions of the scheduler.
class Interrupts {
 public:
  /// The step that a thread has to announce again after its handlers.
  struct Resumption {
    Operation operation;
    Caller caller;
    bool is_blocked = false;
    const WaitCondition* wait_condition = nullptr;
    const void* queue = nullptr;  // in which it sleeps, if it is blocked and has no condition
    Instant deadline = kNever;
  };

  explicit Interrupts(RunState& run) : run_(run) {}

  /// Makes the next step of a thread that is not running a `signal` or a `cancelled`.
  void raise(Thread& thread, EventKind kind, const void* object);

  /// Runs the handlers of the running thread, which has been chosen for such a step. It then goes
  /// back to what it was doing, unless that was a wait which the interrupt ends.
  Resumption handle(Thread& self);

 private:
  Resumption resume(Thread& self, SuspendedWait& suspended, InterruptSet happened);

  RunState& run_;
};

}  // namespace stressmin
