#include "explain/cause/weak_cause.hpp"

#include <algorithm>

#include "replay/outcome/racing_events.hpp"
#include "trace/weak_choices.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kMostWeakChoicesTold = 4;

/// Returns the run in which the last weak choice is undone, if that passes.
std::optional<Run> closest_passing_run(const Testbed& testbed, const TestCase& test_case,
                                       const Limits& limits) {
  std::vector<Choice> choices = test_case.failing.choices;
  std::ranges::find(choices.rbegin(), choices.rend(), Choice::Kind::weak, &Choice::kind)->value = 0;
  Plan plan{test_case.scenario, {strategy::Exact{std::move(choices)}}, limits};
  plan.kept = events_kept_in(test_case.failing);
  if (test_case.failing.is_whole())
    plan.kept.spans = {{0, kept_of_a_passing_run(test_case.failing)}};
  Outcome outcome = testbed.executor.run(plan);
  return outcome.ending == Ending::passed ? std::optional(std::move(outcome.run)) : std::nullopt;
}

}  // namespace

std::optional<Cause> find_cause_of_race(const Testbed& testbed, TestCase& test_case,
                                        const Limits& limits, const FixSearchOptions& options) {
  Run& failing = test_case.failing;
  testbed.annotator.annotate(failing);
  CriticalOrdering accesses{.pattern = BugPattern::weak_memory};
  for (const std::uint32_t event : racing_events(failing))
    accesses.steps.push_back(step_at(failing, event));
  if (accesses.steps.empty() || limits.memory < MemoryModel::cpp17) return std::nullopt;
  std::optional<WeakFix> fix = find_weak_fix(testbed, test_case, limits, options);
  if (!fix) return std::nullopt;
  return Cause{.orderings = {std::move(accesses)},
               .check = fix->is_checked ? Cause::Check::failure_is_gone : Cause::Check::none,
               .runs = fix->runs,
               .memory = limits.memory,
               .fix = std::move(fix->changes)};
}

std::optional<Cause> find_weak_cause(const Testbed& testbed, TestCase& test_case,
                                     const Limits& limits, const FixSearchOptions& options) {
  Run& failing = test_case.failing;
  testbed.annotator.annotate(failing);
  Cause cause{
      .passing = closest_passing_run(testbed, test_case, limits).value_or(test_case.passing),
      .memory = test_case.scenario.memory};
  testbed.annotator.annotate(cause.passing);
  for (std::uint32_t event = 0;
       event < failing.events.size() && cause.orderings.size() < kMostWeakChoicesTold; ++event) {
    if (failing.events[event].lag() == 0) continue;
    CriticalOrdering& ordering =
        cause.orderings.emplace_back(CriticalOrdering{.pattern = BugPattern::weak_memory});
    if (const std::uint32_t missed = missed_store(failing, event); missed != kNone)
      ordering.steps.push_back(step_at(failing, missed));
    ordering.steps.push_back(step_at(failing, event));
  }
  if (cause.orderings.empty()) return std::nullopt;
  find_twins(cause, failing);
  if (std::optional<WeakFix> fix = find_weak_fix(testbed, test_case, limits, options)) {
    if (fix->is_checked) cause.check = Cause::Check::failure_is_gone;
    cause.fix = std::move(fix->changes);
    cause.runs = fix->runs;
  }
  return cause;
}

}  // namespace stressmin
