#pragma once

#include <span>
#include <variant>

#include "replay/choice.hpp"
#include "replay/outcome/lasting_change.hpp"
#include "replay/plan/coverage_options.hpp"
#include "replay/plan/dpor.hpp"
#include "replay/plan/hints.hpp"
#include "trace/detector_report.hpp"
#include "trace/generated.hpp"

namespace stressmin {

/// The facts that a worker sends back about a run that is not recorded. They are all that a search
/// learns from. Each is plain data, because it travels through shared memory.
namespace feedback {

// The analyses send these.

/// A plain access was made here.
struct Accessed {
  LocationId location_id;
};

/// A step here has conflicted with a step of another thread.
struct Shared {
  LocationId location_id;
  bool is_under_common_lock;
};

/// Two steps have conflicted, and might be swapped.
struct Conflict {
  ConflictPair pair;
};

/// This ordering would make a detector's suspicion real.
struct Suspicion {
  Ordering ordering;
};

/// One thread has passed one location so often.
struct StepCount {
  LocationCount count;
};

/// A detector has reported something.
struct Detected {
  std::uint64_t identity;
  DetectorReport::Kind kind;
};

/// AtomRace has fired.
struct RaceWitnessed {};

/// The run was too large to be analyzed to its end.
struct Overflow {};

// The coverage meter sends these.

struct TaskCovered {
  std::uint64_t identity;
  std::uint32_t weight;
  Metric metric;
};

/// GoldiLocks has warned of a race.
struct RaceWarning {
  std::uint64_t identity;
};

/// A lock or a shared access was reached through this call stack.
struct Visited {
  StackHash stack_hash;
  bool is_contended;
};

// These come from the runs of an exhaustive search.

/// The choice with this number had further options.
struct Branch {
  std::uint32_t choice;
  std::uint32_t other_options;
  Price price;
};

/// A choice was left out, because it would have taken one preemption too many.
struct BoundReached {};

/// A waiting loop was cut short.
struct LoopCutShort {};

/// An allocation could have had a freed block.
struct HeapReuseMatters {};

/// The loop with this poll has ended by another thread's doing.
struct WaitLearned {
  Poll poll;
};

// This comes from the runs that are watched.

/// The run has shown a behaviour that is not among SchedulerHints::behaviours.
struct Reached {
  Behaviour behaviour;
  std::uint32_t step;
  std::uint32_t last_switch;  // the step at which the thread had taken over
  std::uint8_t open_choices;  // a bit for each OpenChoice::Kind that the run has had so far
  bool has_sleeper;           // Some thread sleeps or waits with a timeout, or is about to.
};

// These come from the runs of `dpor`.

/// The thread has taken this step. The facts of the next four kinds are about the last such step.
struct StepTaken {
  std::uint32_t step;
  ThreadIndex thread;
};

struct Touched {
  Touch touch;
};

/// The choice with this number within the step has the further options [first, last].
struct Options {
  std::uint32_t choice;
  std::uint32_t first;
  std::uint32_t last;
};

/// The step races with a later one. A run that reverses them begins with one of these threads.
struct Race {
  ThreadMask initials;
};

/// This is the next turn of a run that reverses the last race.
struct ReversingTurn {
  ThreadIndex thread;
  std::uint32_t steps;
};

/// The place belongs among SchedulerHints::special_places.
struct SpecialPlace {
  LocationId location_id;
};

/// All races of the run have been sent. A redundant run was only the beginning of other ones.
struct RacesSent {
  bool is_redundant;
};

struct Gaps {
  GapSet gaps;
};

// These say how the run ended.

/// The run was cut, or it came to its end after more than kShortRun steps.
struct LongRun {
  std::uint64_t steps;
  bool was_cut;
};

/// The run has come to its end through a tail that has cost far more than the rest.
struct LongTail {
  std::uint64_t silent_steps;
  std::uint32_t threads;
};

/// The test has seen time pass faster than it would on a real machine.
struct Hurried {};

/// The run has shown more of this than the hints have.
struct Weak {
  Weakness weakness;
};

/// The next run needs a new process.
struct Lasting {
  LastingChange change;
};

/// The set-up has cost so many silent steps after it read the date.
struct SetUpAfterDate {
  std::uint64_t cost;
};

struct Failed {
  std::uint64_t signature;
  bool is_generated;
};

/// The tuner gets the length of every run.
struct Length {
  std::uint64_t steps;
};

// These come from generated tests.

/// The class under test has this method.
struct Method {
  std::uint32_t index;
  generated::Traits traits;
  generated::Comparison comparison;
};

/// This is a hash of the test's calls.
struct TestIdentity {
  std::uint64_t hash;
};

/// The prefix has run without a fault.
struct PrefixState {
  std::uint64_t state;       // as in History::state
  std::uint32_t appearance;  // a hash of the observers' results
};

/// A call waits for ever for a mutex, as it does in a serial order too.
struct StuckAtLock {};

/// A call ends the run with a failure in a serial order.
struct FailsSerially {
  CallTag call;
  std::uint32_t method;
  bool also_failed_concurrently;
};

}  // namespace feedback

using Fact =
    std::variant<feedback::Accessed, feedback::Shared, feedback::Conflict, feedback::Suspicion,
                 feedback::StepCount, feedback::Detected, feedback::RaceWitnessed,
                 feedback::Overflow, feedback::TaskCovered, feedback::RaceWarning,
                 feedback::Visited, feedback::Branch, feedback::BoundReached,
                 feedback::LoopCutShort, feedback::HeapReuseMatters, feedback::WaitLearned,
                 feedback::LongRun, feedback::LongTail, feedback::Hurried, feedback::Weak,
                 feedback::Lasting, feedback::SetUpAfterDate, feedback::Failed, feedback::Length,
                 feedback::Method, feedback::TestIdentity, feedback::PrefixState,
                 feedback::StuckAtLock, feedback::FailsSerially, feedback::StepTaken,
                 feedback::Touched, feedback::Options, feedback::Race, feedback::ReversingTurn,
                 feedback::SpecialPlace, feedback::RacesSent, feedback::Gaps, feedback::Reached>;

/// A fact, and the number of the run that it is about.
struct Feedback {
  /// Returns null if the fact is of another type.
  template <class Type>
  [[nodiscard]] const Type* as() const {
    return std::get_if<Type>(&fact);
  }

  Fact fact;
  std::uint64_t run = 0;
};

static_assert(std::is_trivially_copyable_v<Feedback>);

/// Returns the first fact of this type, or null.
template <class Type>
const Type* find_fact(std::span<const Feedback> all) {
  for (const Feedback& each : all) {
    if (const Type* fact = each.as<Type>()) return fact;
  }
  return nullptr;
}

/// Takes the facts of the run in progress.
class FeedbackSink {
 public:
  virtual void write(const Fact& fact) = 0;

 protected:
  ~FeedbackSink() = default;
};

}  // namespace stressmin
