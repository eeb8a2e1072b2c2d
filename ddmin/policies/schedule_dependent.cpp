// The policy for checks, crashes and hangs, which a reduction can bring about by itself.
//
// Remove any call from a test that ends in `assert(total == 100)`, and it fails too. So a smaller
// test must *still have a passing schedule*. And if each thread pushes and then asserts that a pop
// succeeds, a pop beside a push has both a passing and a failing schedule on a correct queue. So if
// the original passes whenever its calls run whole, one failing serial order rejects a smaller
// test.

#include "ddmin/policies/policy.hpp"
#include "ddmin/reducer.hpp"

namespace stressmin {
namespace {

/// Without a passing schedule neither rule applies, so one is looked for at length.
constexpr std::uint64_t kEffortForAPassingRun = 200;
/// A test with no more events than this has no loop worth marking.
constexpr std::uint64_t kEventsOfAShortTest = 40;

class ScheduleDependentPolicy final : public FailurePolicy {
 public:
  ScheduleDependentPolicy()
      : FailurePolicy(
            {.needs_passing_schedule = true, .needs_whole_test = true, .has_cause = true}) {}

  Assessment assess(OtherSchedules& schedules, TestCase& original, const Baseline& baseline,
                    const Limits& limits) const override {
    OtherSchedules::SerialResults serial{.any_fails = baseline.ending == Ending::failed};
    if (baseline.steps <= kShortRun) {
      serial = schedules.try_serial_orders(original, limits, OtherSchedules::kEffortForTheOriginal);
    } else if (schedules.passes({.ending = baseline.ending})) {
      serial.passing = baseline.run;
    }
    std::optional<Run> passing = std::move(serial.passing);
    if (!passing) passing = schedules.find_passing_run(original, limits, kEffortForAPassingRun);
    const Assessment assessment{.schedule_dependent = passing.has_value(),
                                .passes_serially = !serial.any_fails};
    if (passing) original.passing = std::move(*passing);
    return assessment;
  }

  bool admits(OtherSchedules& schedules, const Assessment& original, TestCase& candidate,
              const Limits& limits) const override {
    if (!original.schedule_dependent) return true;
    constexpr std::uint64_t kEffort = OtherSchedules::kEffortForACandidate;
    OtherSchedules::SerialResults serial;
    if (original.passes_serially) serial = schedules.try_serial_orders(candidate, limits, kEffort);
    if (serial.any_fails) return false;
    std::optional<Run> passing = std::move(serial.passing);
    if (!passing) passing = schedules.find_passing_run(candidate, limits, kEffort);
    if (!passing) return false;
    candidate.passing = std::move(*passing);
    return true;
  }

  [[nodiscard]] std::vector<ReductionNote> notes(const Reducer& reducer, const Trace& original,
                                                 bool can_pass) const override {
    std::vector<ReductionNote> notes;
    const std::uint64_t tried = reducer.oracle().schedules_tried();
    if (!reducer.oracle().schedule_dependent() && tried > 0)
      notes.emplace_back(note::NoPassingSchedule{tried, reducer.best().has_calls(), can_pass});
    if (reducer.baseline().ending == Ending::cut)
      notes.emplace_back(note::NoPassingRunEnded{reducer.baseline().run.totals.events});

    const Run& best = reducer.best().failing;
    const bool has_work_in_a_loop =
        best.totals.events > kEventsOfAShortTest && best.failure->kind != FailureKind::livelock;
    if (original.run.totals.calls == 0 && has_work_in_a_loop && !original.program.needs_preload)
      notes.emplace_back(note::NoMarkedCalls());
    const bool has_all_calls =
        best.totals.calls == original.run.totals.calls && best.totals.calls > 3;
    if (reducer.found_every_call_needed() || (has_all_calls && reducer.met_wrong_tests()))
      notes.emplace_back(note::SmallerTestsAreWrong());
    return notes;
  }
};

}  // namespace

const FailurePolicy& schedule_dependent_policy() {
  static const ScheduleDependentPolicy kPolicy;
  return kPolicy;
}

}  // namespace stressmin
