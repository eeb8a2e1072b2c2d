#pragma once

#include <optional>

#include "ddmin/baseline.hpp"
#include "ddmin/test_case.hpp"
#include "replay/testbed/testbed.hpp"

namespace stressmin {

/// Runs a failing test under schedules other than the one that fails.
class OtherSchedules {
 public:
  /// These are efforts, as RunCosts::affordable_runs counts them. All that follows rests on the
  /// original, so it gets more than a candidate.
  static constexpr std::uint64_t kEffortForACandidate = 1;
  static constexpr std::uint64_t kEffortForTheOriginal = 8;

  struct SerialResults {
    std::optional<Run> passing;
    bool any_fails = false;
  };

  OtherSchedules(const Testbed& testbed, const Baseline& baseline)
      : testbed_(testbed), pacing_(baseline.pacing), is_long_(baseline.is_long()) {}

  /// Returns whether the outcome counts as a pass. In a long test, a run that is cut does.
  [[nodiscard]] bool passes(const Outcome& outcome) const {
    return outcome.ending == Ending::passed || (is_long_ && outcome.ending == Ending::cut);
  }

  /// Returns how many runs have gone into looking for a passing schedule of the original.
  [[nodiscard]] std::uint64_t tried_on_original() const { return tried_on_original_; }

  /// Records one run in which each call runs whole.
  Run run_serially(const TestCase& test_case, const Limits& limits);

  /// Tries the orders in which the calls of the failing run began and ended, and a sample of
  /// others.
  SerialResults try_serial_orders(const TestCase& test_case, const Limits& limits,
                                  std::uint64_t effort);

  std::optional<Run> find_passing_run(const TestCase& test_case, const Limits& limits,
                                      std::uint64_t effort);

 private:
  [[nodiscard]] Plan plan_for(const TestCase& test_case, Schedule schedule,
                              const Limits& limits) const;

  Testbed testbed_;
  Pacing pacing_;
  bool is_long_;
  std::uint64_t tried_on_original_ = 0;
};

}  // namespace stressmin
