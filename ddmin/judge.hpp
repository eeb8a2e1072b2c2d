#pragma once

#include <optional>

#include "ddmin/baseline.hpp"
#include "ddmin/specimen.hpp"
#include "trace/executor.hpp"

namespace stressmin {

/// Decides whether a smaller test that fails still fails for the original reason.
///
/// Failing in the same way is not enough. Remove any call from a test that ends in
/// `assert(total == 100)` and it fails too, so the test must *still have a passing schedule*. And
/// if each thread pushes and then asserts that a pop succeeds, a pop beside a push has both a
/// passing and a failing schedule on a correct queue. So if the original passes whenever its calls
/// run whole, the test must *not have become wrong*: one failing serial order rejects it.
///
/// Only `stress` promises that its threads can be left out. Any other may be the one that sets
/// things up, so without it the failure must *lift*: the test with that thread, guided by the small
/// run, must fail alike and through the same ordering.
///
/// A data race is a fault in any test, and most are there under every schedule. So the first two
/// rules do not apply to one. Nor do they to a generated test, whose every run is judged against
/// its serial orders.
class Judge {
 public:
  /// Finds out which rules apply, and gives `original` its passing run.
  Judge(Executor& executor, Specimen& original, const Baseline& baseline, const Limits& limits);

  /// False if the original failed under every schedule tried.
  [[nodiscard]] bool schedule_dependent() const { return schedule_dependent_; }

  /// False if the original failed in a serial order.
  [[nodiscard]] bool passes_serially() const { return passes_serially_; }

  /// In how many runs a passing schedule of the original was looked for.
  [[nodiscard]] std::uint64_t schedules_tried() const { return schedules_tried_; }

  /// Whether the outcome counts as a pass. In a long test, a run that is cut does.
  [[nodiscard]] bool passes(const Outcome& outcome) const {
    return outcome.ending == Ending::passed || (is_long_ && outcome.ending == Ending::cut);
  }

  /// Whether the failure of a test without the `unpromised` threads is also one of the test with
  /// them.
  bool lifts(const Specimen& specimen, std::span<const ThreadKey> unpromised, const Limits& limits);

  /// Returns whether a test that fails in the original way stands, and gives it its passing run.
  bool admits(Specimen& specimen, const Limits& limits);

 private:
  struct Survey {
    std::optional<Run> passing;
    bool fails_serially = false;
  };

  /// A race ends its run early, and only a whole run shows all that can be removed.
  void run_past_races(Specimen& specimen, Limits limits);
  [[nodiscard]] Plan plan_for(const Specimen& specimen, Schedule schedule,
                              const Limits& limits) const;
  Survey survey_serial_orders(const Specimen& specimen, const Limits& limits, std::uint64_t effort);
  std::optional<Run> find_passing_run(const Specimen& specimen, const Limits& limits,
                                      std::uint64_t effort);

  Executor& executor_;
  Pacing pacing_;
  bool is_long_;
  std::uint64_t schedules_tried_ = 0;
  bool schedule_dependent_ = false;
  bool passes_serially_ = false;
};

}  // namespace stressmin
