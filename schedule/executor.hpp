#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schedule/batch.hpp"
#include "schedule/feedback.hpp"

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
  Weakness weakness = Weakness::none;
  /// The test has seen time pass faster than it would on a real machine.
  bool was_hurried = false;
  std::chrono::nanoseconds elapsed{};  // in virtual time
  /// The polls of the loops that ended by another thread's doing, after a whole turn of waiting.
  std::vector<Poll> waits;
  Run run;
  std::uint64_t steps = 0;
  std::uint64_t length = 0;         // as Limits::endless counts it
  std::uint64_t silent_steps = 0;   // that a run from a checkpoint would make
  std::uint64_t steps_of_tail = 0;  // among those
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

struct BatchResult {
  std::optional<std::uint64_t> reached;  // the lowest run that reached the goal
  bool complete = true;                  // false if the time ran out first
  std::uint64_t runs = 0;                // that ended, without `reached` and those above it
  std::uint64_t steps = 0;               // of those runs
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

using Deadline = std::chrono::steady_clock::time_point;

/// Runs plans. Search and reduction know the test only through this.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// Records one run of each plan, each in a fresh process unless `share_recordings` allows
  /// otherwise. Failures come with their locations.
  virtual std::vector<Outcome> run_all(std::span<const Plan> plans) = 0;

  /// Runs a batch without recording.
  virtual BatchResult run_batch(const Batch& batch) = 0;

  /// From now on runs are stopped, in their middle if need be, at the deadline or when the user
  /// interrupts. With no deadline, nothing stops them. Returns the one before.
  virtual std::optional<Deadline> set_deadline(std::optional<Deadline> deadline) = 0;

  /// Returns whether a run would be stopped now.
  [[nodiscard]] virtual bool is_out_of_time() const = 0;

  /// Gives every place its source lines and every object its name, as a report needs them.
  virtual void annotate(Run& /*run*/) {}

  /// Returns how many plans `run_all` runs at once.
  [[nodiscard]] virtual std::uint32_t width() const { return 1; }

  /// Returns whether the runs of a batch share a process, which makes each about 50 times cheaper.
  [[nodiscard]] virtual bool reuses_processes() const { return false; }

  /// Says whether recorded runs may share a process too, and returns what held before. What one of
  /// them shows counts only once a fresh process has replayed it.
  virtual bool share_recordings(bool /*shares*/) { return false; }

  /// Gives each later run a process of its own, and runs one at a time. Returns false if that
  /// was so already.
  virtual bool isolate_runs() { return false; }

  /// Returns the files that runs have made, and that are still there.
  [[nodiscard]] virtual std::vector<std::string> leftovers() const { return {}; }

  /// Records a run with private files, among which these are missing.
  virtual Outcome run_without(const std::vector<std::string>& /*files*/, const Plan& plan) {
    return run(plan);
  }

  /// Returns whether the user has asked to stop.
  [[nodiscard]] virtual bool interrupted() const { return false; }

  /// Returns how many runs have been made.
  [[nodiscard]] virtual std::uint64_t runs() const = 0;

  /// Returns how many runs of this length a bounded search may make. `effort` 1 costs about a
  /// millisecond.
  [[nodiscard]] std::uint64_t affordable_runs(std::uint64_t events, std::uint64_t effort) const {
    constexpr std::uint64_t kStepsPerEffort = 50'000;
    return 1 + effort * kStepsPerEffort / (events + overhead_of_a_run());
  }

  /// Returns what a run costs apart from its events, counted in events.
  [[nodiscard]] virtual std::uint64_t overhead_of_a_run() const {
    return overhead_of_a_start(reuses_processes());
  }
  static std::uint64_t overhead_of_a_start(bool reuses_processes) {
    return reuses_processes ? 200 : 8'000;
  }

  /// From now on `overhead_of_a_run` includes as many silent steps as the last recorded run has
  /// made.
  virtual void calibrate() {}

  /// Makes a run of which only the outcome matters. It keeps no events, and so is fast.
  Outcome run_for_outcome(Plan plan) {
    plan.windows = {.spans = {}};
    plan.analysis_level = AnalysisLevel::none;
    return run(plan);
  }

  Outcome run(const Plan& plan) { return std::move(run_all({&plan, 1}).front()); }
};

/// Lets an executor's recorded runs share processes, or forbids it, for as long as it lives.
class ScopedSharing {
 public:
  ScopedSharing(Executor& executor, bool shares)
      : executor_(executor), outer_(executor.share_recordings(shares)) {}
  ScopedSharing(const ScopedSharing&) = delete;
  ScopedSharing& operator=(const ScopedSharing&) = delete;
  ~ScopedSharing() { executor_.share_recordings(outer_); }

 private:
  Executor& executor_;
  bool outer_;
};

/// Sets an executor's deadline for as long as it lives.
class ScopedDeadline {
 public:
  ScopedDeadline(Executor& executor, std::optional<Deadline> deadline)
      : executor_(executor), outer_(executor.set_deadline(deadline)) {}
  ScopedDeadline(const ScopedDeadline&) = delete;
  ScopedDeadline& operator=(const ScopedDeadline&) = delete;
  ~ScopedDeadline() { executor_.set_deadline(outer_); }

 private:
  Executor& executor_;
  std::optional<Deadline> outer_;
};

}  // namespace stressmin
