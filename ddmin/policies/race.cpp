// A data race is a fault in any test, and most races are there under every schedule. So a smaller
// test needs no passing schedule, and the two accesses are all the cause there is.

#include "ddmin/policies/policy.hpp"

namespace stressmin {
namespace {

class RacePolicy final : public FailurePolicy {
 public:
  RacePolicy() : FailurePolicy({.needs_whole_test = true}) {}

  Assessment assess(OtherSchedules& schedules, TestCase& original, const Baseline& /*baseline*/,
                    const Limits& limits) const override {
    const bool can_pass =
        schedules.find_passing_run(original, limits, OtherSchedules::kEffortForTheOriginal)
            .has_value();
    admits(schedules, {}, original, limits);
    return {.schedule_dependent = can_pass};
  }

  /// A race ends its run early, and only a whole run shows all that can be removed. So a run that
  /// ignores races takes the place of the passing one.
  bool admits(OtherSchedules& schedules, const Assessment& /*original*/, TestCase& candidate,
              const Limits& limits) const override {
    Limits lenient = limits;
    lenient.races_fail_test = lenient.weak_races_fail_test = false;
    candidate.passing = schedules.run_serially(candidate, lenient);
    return true;
  }

  [[nodiscard]] std::vector<ReductionNote> notes(const Reducer& /*reducer*/,
                                                 const Trace& /*original*/,
                                                 bool /*can_pass*/) const override {
    return {};
  }
};

}  // namespace

const FailurePolicy& race_policy() {
  static const RacePolicy kPolicy;
  return kPolicy;
}

}  // namespace stressmin
