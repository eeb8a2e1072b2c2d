#include "ddmin/baseline.hpp"

#include <algorithm>

namespace stressmin {
namespace {

constexpr std::uint64_t kFirstCut = 1 << 21;

/// No run is followed much further than this, which takes a few seconds, unless the failure is.
constexpr std::uint64_t kLastCut = 1 << 28;

/// A test that is longer than this is not run again only to put its waits to the test.
constexpr std::uint64_t kLongestToRepeat = 1 << 26;

/// Returns the places at which threads of the run yield.
std::vector<Poll> yields_of(const Run& run) {
  std::vector<Poll> yields;
  for (const Event& event : run.events) {
    if (event.kind != EventKind::yield || event.call_stack == kNone) continue;
    const CallStack& stack = run.call_stacks[event.call_stack];
    if (stack.frames.empty()) continue;
    const Poll poll{.stack_hash = stack.stack_hash,
                    .instruction = page_offset_of(location_of(stack)),
                    .kind = EventKind::yield};
    if (std::ranges::count(yields, poll) == 0) yields.push_back(poll);
  }
  return yields;
}

class BaselineFinder {
 public:
  BaselineFinder(const Testbed& testbed, const TestCase& test_case, const Limits& limits)
      : testbed_(testbed),
        failing_steps_(test_case.failing.totals.events),
        yields_(yields_of(test_case.failing)),
        plan_{test_case.scenario, {strategy::Exact()}, limits} {
    plan_.scenario.pacing.spin_limit = Pacing::kEndlessStarvation;
    plan_.kept = {
        .spans = {
            {0, test_case.failing.is_whole() ? kept_of_a_passing_run(test_case.failing) : 0}}};
  }

  Baseline find() {
    Outcome patient = run(Pacing::kEndlessStarvation, {}, first_cut());
    if (patient.ending != Ending::cut) return accept(std::move(patient), {});

    // If the test is far shorter when its threads give way at their yields, those loops are waits.
    if (!yields_.empty()) {
      Outcome polite = run(Pacing::kEndlessStarvation, yields_, first_cut() / 4);
      if (polite.ending == Ending::passed) return accept(std::move(polite), yields_);
    }

    const std::uint64_t last_cut = std::max(kLastCut, 4 * failing_steps_);
    Outcome fair = run(Pacing::kLongStarvation, {}, last_cut);
    const std::vector<Poll> waits = fair.waits;
    if (!fair.was_overruled || fair.ending == Ending::stopped) return accept(std::move(fair), {});
    if (!waits.empty() && fair.steps > kLongestToRepeat) return accept(std::move(fair), waits);

    // A switch may have made that run fail early, and then its length says nothing.
    const std::uint64_t cut = fair.ending == Ending::failed && waits.empty()
                                  ? last_cut
                                  : std::min(2 * fair.steps, last_cut);
    if (cut > first_cut()) {
      patient = run(Pacing::kEndlessStarvation, {}, cut);
      if (patient.ending != Ending::cut || (waits.empty() && fair.ending == Ending::cut))
        return accept(std::move(patient), {});
    }
    if (!waits.empty()) {
      patient = run(Pacing::kEndlessStarvation, waits, first_cut() + 2 * cut);
      if (patient.ending != Ending::cut) return accept(std::move(patient), waits);
    }
    Baseline baseline = accept(std::move(fair), waits);
    baseline.pacing.starvation_limit = Pacing::kLongStarvation;
    return baseline;
  }

 private:
  [[nodiscard]] std::uint64_t first_cut() const { return std::max(kFirstCut, 2 * failing_steps_); }

  Outcome run(std::uint64_t starvation_limit, std::vector<Poll> waits, std::uint64_t cut) {
    plan_.scenario.pacing.starvation_limit = starvation_limit;
    plan_.scenario.pacing.waits = std::move(waits);
    plan_.limits.events = cut;
    Outcome outcome = testbed_.executor.run(plan_);
    testbed_.costs.calibrate(outcome);
    // A timeout that the failing run never came to may fire in a longer one.
    while (outcome.ending == Ending::failed && outcome.was_hurried &&
           outcome.steps > 2 * failing_steps_ && outcome.steps < kLongestToRepeat) {
      plan_.scenario.pacing.pace *= 16;
      outcome = testbed_.executor.run(plan_);
    }
    return outcome;
  }

  [[nodiscard]] Baseline accept(Outcome outcome, std::vector<Poll> waits) const {
    const std::uint64_t steps = std::max(outcome.steps, failing_steps_);
    return {{std::max(Pacing::kLongStarvation, 2 * steps), plan_.scenario.pacing.pace,
             std::move(waits)},
            outcome.ending == Ending::cut ? first_cut() : steps,
            outcome.ending,
            std::move(outcome.run),
            outcome.work};
  }

  Testbed testbed_;
  std::uint64_t failing_steps_;
  std::vector<Poll> yields_;
  Plan plan_;
};

}  // namespace

Baseline find_baseline(const Testbed& testbed, const TestCase& test_case, const Limits& limits) {
  return BaselineFinder(testbed, test_case, limits).find();
}

}  // namespace stressmin
