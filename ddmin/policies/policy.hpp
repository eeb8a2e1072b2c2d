#pragma once

#include <vector>

#include "ddmin/note.hpp"
#include "ddmin/other_schedules.hpp"
#include "trace/trace.hpp"

namespace stressmin {

class Reducer;

/// How the original test behaves under other schedules.
struct Assessment {
  bool schedule_dependent = false;  // Some schedule passes.
  bool passes_serially = false;     // No serial order fails.
};

/// All that the reducer does differently for one kind of failure.
class FailurePolicy {
 public:
  struct Rules {
    /// A failure shows a bug only in a test that can also pass.
    bool needs_passing_schedule = false;
    /// What was removed may have been needed, so a failure may have to be shown in the whole test.
    bool needs_whole_test = false;
    /// The report names an ordering as the cause.
    bool has_cause = false;
    /// Calls may be moved behind all threads.
    bool has_observers = false;
  };

  /// Tries the original under other schedules, and gives it its passing run.
  virtual Assessment assess(OtherSchedules& schedules, TestCase& original, const Baseline& baseline,
                            const Limits& limits) const = 0;

  /// Returns whether a smaller test that fails alike is still a fair one, and gives it its passing
  /// run.
  virtual bool admits(OtherSchedules& schedules, const Assessment& original, TestCase& candidate,
                      const Limits& limits) const = 0;

  /// Returns what the user should know of a finished reduction of `original`.
  [[nodiscard]] virtual std::vector<ReductionNote> notes(const Reducer& reducer,
                                                         const Trace& original,
                                                         bool can_pass) const = 0;

  const Rules rules;

 protected:
  explicit FailurePolicy(Rules own) : rules(own) {}
  ~FailurePolicy() = default;
};

/// The run must have failed.
const FailurePolicy& policy_for(const Run& failing);

}  // namespace stressmin
