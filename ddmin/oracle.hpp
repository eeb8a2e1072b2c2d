#pragma once

#include <span>

#include "ddmin/policies/policy.hpp"

namespace stressmin {

/// Decides whether a smaller test that fails still fails for the original reason.
///
/// To fail in the same way is not enough. Which further rules apply depends on the kind of failure,
/// and a FailurePolicy has them.
///
/// One rule is shared. Only `stress` promises that its threads can be left out, and any other
/// thread may be the one that sets things up. So without such a thread the failure must *lift*: the
/// test with that thread, guided by the small run, must fail alike and through the same ordering.
class ReductionOracle {
 public:
  /// Finds out how the original behaves under other schedules, and gives it its passing run.
  ReductionOracle(const Testbed& testbed, TestCase& original, const Baseline& baseline,
                  const Limits& limits);

  /// This is false if the original failed under every schedule tried.
  [[nodiscard]] bool schedule_dependent() const { return assessment_.schedule_dependent; }
  /// This is false if the original failed in a serial order.
  [[nodiscard]] bool passes_serially() const { return assessment_.passes_serially; }
  /// Returns in how many runs a passing schedule of the original was looked for.
  [[nodiscard]] std::uint64_t schedules_tried() const { return schedules_.tried_on_original(); }
  [[nodiscard]] bool passes(const Outcome& outcome) const { return schedules_.passes(outcome); }

  /// Returns whether a test that fails in the original way stands, and gives it its passing run.
  bool admits(TestCase& test_case, const Limits& limits);

  /// Returns whether the failure of a test without the threads in `non_stress` is also one of the
  /// test with them.
  bool lifts(const TestCase& test_case, std::span<const ThreadKey> non_stress,
             const Limits& limits);

 private:
  Testbed testbed_;
  OtherSchedules schedules_;
  Assessment assessment_;
};

}  // namespace stressmin
