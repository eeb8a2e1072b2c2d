#pragma once

#include <string>

#include "monitor/engine/blocked_calls.hpp"
#include "monitor/engine/pipelines/recording_pipeline.hpp"
#include "replay/outcome/outcome.hpp"

namespace stressmin {

/// The ways in which a run ends, and the outcome that says which it was.
///
/// A run ends by resuming the home fiber from wherever the end was met, a signal handler included.
/// The other fibers are abandoned without unwinding, as threads are when a process exits.
class Endings {
 public:
  Endings(RunState& run, RecordingPipeline& recording, LocationResolver& resolver, Fiber& home)
      : run_(run), recording_(recording), resolver_(resolver), home_(home) {}

  /// A signature that tells failures apart by their places costs time, so it has to be wanted.
  void begin_run(bool wants_signature);
  [[nodiscard]] bool wants_signature() const { return wants_signature_; }
  Outcome& outcome() { return outcome_; }

  [[noreturn]] void pass() { end(Ending::passed); }
  /// The run has gone as far as its plan allows.
  [[noreturn]] void cut() { end(Ending::cut); }
  /// Ends the run because the time is up, and says where each thread is.
  [[noreturn, gnu::noinline]] void stop();
  /// These end a run that has neither passed nor failed.
  [[noreturn, gnu::noinline]] void give_up(Ending ending, std::string problem);
  [[noreturn, gnu::noinline]] void give_up(Ending ending, Diagnosis diagnosis);

  /// A failure without a call stack of its own gets that of the running thread.
  [[noreturn, gnu::noinline]] void fail(Failure failure);
  [[noreturn, gnu::noinline]] void misuse(Fault fault);
  /// Ends the run if `fail` has been called already and was itself interrupted.
  void keep_first_failure();
  /// A timer or another process ends this one. If none of its threads but `bystander` could have
  /// got on anyway, this ends the run with that hang, which says more.
  void fail_if_stuck(const Thread* bystander);

  // These are the failures that the engine itself sees.
  [[noreturn, gnu::noinline]] void report_bad_access(const void* address, std::size_t size);
  [[noreturn, gnu::noinline]] void report_dead_frame();
  [[noreturn, gnu::noinline]] void report_stack_overflow();
  [[noreturn, gnu::noinline]] void report_hang(FailureKind kind, bool is_presumed = false);
  [[noreturn, gnu::noinline]] void report_endless_run();

  /// Turns the BlockedCallPolicy on or off, at most until the end of the run.
  void expect_blocking(bool expects) { blocked_calls_.set(run_, expects); }
  [[nodiscard]] bool expects_blocking() const { return blocked_calls_.is_on(); }
  /// Under that policy, no thread can run until time jumps. That may end the run.
  [[gnu::noinline]] void note_idle_jump();

 private:
  [[noreturn]] void end_in_hang(Failure hang, bool is_presumed);
  [[noreturn]] void end(Ending ending);

  RunState& run_;
  RecordingPipeline& recording_;
  LocationResolver& resolver_;
  Fiber& home_;
  bool wants_signature_ = false;
  BlockedCallPolicy blocked_calls_;
  Outcome outcome_;
};

}  // namespace stressmin
