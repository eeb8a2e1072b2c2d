#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replay/outcome/feedback.hpp"
#include "replay/plan/batch.hpp"

namespace stressmin {

enum class Ending : std::uint8_t {
  passed,
  failed,
  diverged,     // the scheduler had no use for the rest of the run
  cut,          // it has taken as many steps as its plan allows
  stopped,      // the time ran out, or the user interrupted
  limit,        // too many threads, or too much memory
  watchdog,     // no hook was reached in time
  unsupported,  // the test did something that stressmin cannot control
};

struct Outcome {
  Ending ending = Ending::passed;
  std::string problem;  // for the user, when the run neither passed nor failed
  Diagnosis diagnosis;  // The runtime may give this instead, and the driver words the problem.
  bool calls_overlapped = false;
  bool was_overruled = false;  // by the rule of fairness
  Weakness weakness = Weakness::none;
  /// The test has seen time pass faster than it would on a real machine.
  bool was_hurried = false;
  std::chrono::nanoseconds elapsed{};       // in virtual time
  std::chrono::nanoseconds last_reading{};  // of the clock by the test
  /// The polls of the loops that ended by another thread's doing, after they had starved others.
  std::vector<Poll> waits;
  Run run;
  std::uint64_t steps = 0;
  std::uint64_t length = 0;         // as Limits::endless counts it
  std::uint64_t silent_steps = 0;   // that a run from a checkpoint would make
  std::uint64_t steps_of_tail = 0;  // among those
  /// What the run has cost, in units of some ten nanoseconds. Unlike its time, this is the same on
  /// any machine.
  std::uint64_t work = 0;
  std::uint64_t work_outside = 0;  // the part of that for system calls, files and a new process
  std::uint32_t threads = 0;
  /// This is equal for failures that are the same. Failures that differ in it may still be the
  /// same.
  std::uint64_t signature = 0;
};

/// Returns whether a run with this outcome ends a batch with this goal.
inline bool reaches(Batch::Goal goal, const Outcome& outcome) {
  const bool passed = outcome.ending == Ending::passed || outcome.ending == Ending::cut;
  switch (goal) {
    case Batch::Goal::pass: return outcome.ending == Ending::passed;
    case Batch::Goal::pass_so_far: return passed;
    case Batch::Goal::failure: return outcome.ending == Ending::failed;
    case Batch::Goal::trouble: return !passed;
    case Batch::Goal::serial_trouble: return !passed && !outcome.calls_overlapped;
    case Batch::Goal::problem: return !passed && outcome.ending != Ending::failed;
  }
  return false;
}

/// So many silent steps cost as much as one event.
inline constexpr std::uint64_t kSilentStepsPerEvent = 3;

inline constexpr std::uint64_t kWorkOfAProcess = 100'000;
/// A run that starts from a checkpoint at the end of its lead costs this in place of the lead.
inline constexpr std::uint64_t kWorkOfABranch = 60'000;

struct BatchResult {
  std::optional<std::uint64_t> reached;  // the lowest run that reached the goal
  bool complete = true;                  // false if the time ran out first
  std::uint64_t runs = 0;                // that ended, without `reached` and those above it
  std::uint64_t steps = 0;               // of those runs
  std::uint64_t work = 0;                // of those runs, and of `reached`
  std::vector<Feedback> feedback;        // of those runs, in their order; a repeat may be left out
  std::uint64_t longest = 0;             // the greatest Outcome::length of those that passed
  std::uint64_t steps_of_reached = 0;
  std::optional<Failure> failure_of_reached;  // with a location only if it is an assertion
  /// The longest of the runs that were stopped. It has no events, and the waiters of its failure
  /// say where its threads were.
  std::optional<Run> stopped;
  std::uint64_t number_of_stopped = 0;
  std::uint64_t length_of_stopped = 0;
};

}  // namespace stressmin
