#pragma once

#include <memory>
#include <vector>

#include "ddmin/test_case.hpp"
#include "replay/testbed/testbed.hpp"
#include "trace/cause.hpp"

namespace stressmin {

/// A failing run whose cause is wanted, and the means to try changes to its schedule.
struct Investigation {
  [[nodiscard]] bool passes(const Outcome& outcome) const {
    return reaches(cuts_pass ? Batch::Goal::pass_so_far : Batch::Goal::pass, outcome);
  }

  /// Records the run that follows the guide.
  [[nodiscard]] Outcome run_along(Guide guide) const {
    Plan plan{scenario, {strategy::Guided{std::move(guide)}}, limits};
    plan.kept.spans = {{0, kept_of_a_passing_run(failing)}};
    return testbed.executor.run(plan);
  }

  /// Returns that run if it passes, and else null.
  [[nodiscard]] std::shared_ptr<Run> passing_run(Guide guide) const {
    Outcome outcome = run_along(std::move(guide));
    return passes(outcome) ? std::make_shared<Run>(std::move(outcome.run)) : nullptr;
  }

  const Testbed& testbed;
  bool cuts_pass;  // as in Reduced::Context
  const Scenario& scenario;
  const Limits& limits;
  const Run& failing;  // Both of these are annotated.
  const Run& passing;
};

/// An ordering that may be the cause.
struct Hypothesis {
  /// Hypotheses are checked in this order, and the first that holds is the cause. A harmless
  /// ordering often holds too, if the real one cannot happen without it. So those that say most
  /// come first.
  enum class Rank : std::uint8_t {
    known_pattern,        // of a bug, across an interruption
    atomic_region,        // any other steps that an interruption must separate
    wider_atomic_region,  // the same, with a first or a last step further out
    rare_order,           // two steps that are in the other order in a passing run
    common_order,         // two steps that a passing run has in this order too
    restates_check,       // one of the two is the read that the failed check has made
  };

  CriticalOrdering ordering;
  Rank rank = Rank::atomic_region;
  std::uint32_t distance = 0;  // Within a rank, the lowest comes first.
  std::uint32_t interruption =
      kNone;                     // the event that takes over, if it comes from an interruption
  std::shared_ptr<Run> passing;  // the closest run without the ordering, if there is one
};

using Hypotheses = std::vector<Hypothesis>;

// Each of these proposes in its own way, and is in a file of its own.
Hypotheses propose_from_failure(const Run& failing);
Hypotheses propose_from_interruptions(const Investigation& investigation);
Hypotheses propose_from_rare_code(const Investigation& investigation);
Hypotheses propose_from_data_flow(const Investigation& investigation);

/// Records a long run again if its kept events do not show what has disturbed an interrupted
/// thread.
void record_disturbances(const Testbed& testbed, TestCase& test_case, const Limits& limits);

/// Returns the pattern that the steps have, if they have a known one.
BugPattern pattern_of(const Run& failing, const std::vector<CriticalStep>& steps);

/// Returns the rank of an order violation.
Hypothesis::Rank rank_of_order(const Investigation& investigation,
                               const CriticalOrdering& ordering);

/// Returns how many events come after the last step of the ordering that has been reached.
std::uint32_t distance_from_failure(const Run& failing, const CriticalOrdering& ordering);

/// Returns the last event before `index` that `is_wanted`, or kNone.
std::uint32_t last_before(const Run& run, std::uint32_t index, auto is_wanted) {
  while (index-- > 0) {
    if (is_wanted(run.events[index])) return index;
  }
  return kNone;
}

/// Returns whether the two conflict in more than taking the same lock.
bool conflict_in_data(const Event& a, const Event& b);

/// Returns the step before which the thread of `event` has to wait if `later` is to come first.
/// That is the oldest of its locks that the other thread needs too. `later` may be kNone.
std::uint32_t approach_to(const Run& run, std::uint32_t event, std::uint32_t later);

}  // namespace stressmin
