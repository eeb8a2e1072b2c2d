// Every run of a generated test is checked against the serial orders of its own calls. So any test
// that still fails is a fair one, whatever has been removed.

#include "ddmin/policies/policy.hpp"

namespace stressmin {
namespace {

class LinearizabilityPolicy final : public FailurePolicy {
 public:
  LinearizabilityPolicy() : FailurePolicy({.has_cause = true, .has_observers = true}) {}

  Assessment assess(OtherSchedules& schedules, TestCase& original, const Baseline& /*baseline*/,
                    const Limits& limits) const override {
    admits(schedules, {}, original, limits);
    return {.schedule_dependent = !original.passing.events.empty()};
  }

  bool admits(OtherSchedules& schedules, const Assessment& /*original*/, TestCase& candidate,
              const Limits& limits) const override {
    candidate.passing =
        schedules.find_passing_run(candidate, limits, OtherSchedules::kEffortForACandidate)
            .value_or(Run());
    return true;
  }

  [[nodiscard]] std::vector<ReductionNote> notes(const Reducer& /*reducer*/,
                                                 const Trace& /*original*/,
                                                 bool can_pass) const override {
    if (can_pass) return {};
    return {note::WrongUnderEverySchedule()};
  }
};

}  // namespace

const FailurePolicy& linearizability_policy() {
  static const LinearizabilityPolicy kPolicy;
  return kPolicy;
}

}  // namespace stressmin
