#pragma once

#include "monitor/engine/thread.hpp"

namespace stressmin {

/// What can act on the threads from outside the engine: signals, descriptors and other processes.
/// A run has none until it makes a system call that needs them.
class ProcessModel {
 public:
  /// No thread can run. Returns when one can, or when time may jump to `deadline`. With no deadline
  /// and no thread woken, the run is then a deadlock.
  virtual void await(Instant deadline) = 0;

  /// All threads that can run are in a livelock. Returns whether another process may have ended it.
  virtual bool await_change() = 0;

  /// The threads have been busy for some hundred steps.
  virtual void review() = 0;

  /// Runs the handlers of the running thread's signals. If its present step is a `signal` or a
  /// `cancelled`, this ends that step first. Returns what has happened.
  virtual InterruptSet handle_interrupts(Thread& self, bool is_in_step) = 0;

  [[nodiscard]] virtual bool has_signal_for(const Thread& thread) = 0;

 protected:
  ~ProcessModel() = default;
};

}  // namespace stressmin
