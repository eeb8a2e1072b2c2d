#include "explain/cause/weak_cause.hpp"

#include <algorithm>

#include "ddmin/test_case.hpp"
#include "replay/outcome/racing_events.hpp"
#include "trace/weak_choices.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kMostWeakChoicesTold = 2;

/// Returns the run in which the last weak choice is undone, if that passes.
std::optional<Run> closest_passing_run(const FixSearch& search) {
  Plan plan = search.plan;
  std::vector<Choice>& choices = std::get<strategy::Exact>(plan.schedule.strategy).choices;
  std::ranges::find(choices.rbegin(), choices.rend(), Choice::Kind::weak, &Choice::kind)->value = 0;
  plan.kept = events_kept_in(search.failing);
  if (search.failing.is_whole()) plan.kept.spans = {{0, kept_of_a_passing_run(search.failing)}};
  Outcome outcome = search.testbed.executor.run(plan);
  return outcome.ending == Ending::passed ? std::optional(std::move(outcome.run)) : std::nullopt;
}

}  // namespace

std::optional<Cause> state_weak_choices(const Run& failing, MemoryModel memory) {
  Cause cause{.memory = memory};
  for (std::uint32_t event = 0;
       event < failing.events.size() && cause.orderings.size() < kMostWeakChoicesTold; ++event) {
    if (failing.events[event].lag() == 0) continue;
    CriticalOrdering& ordering =
        cause.orderings.emplace_back(CriticalOrdering{.pattern = BugPattern::weak_memory});
    if (const std::uint32_t missed = missed_store(failing, event); missed != kNone)
      ordering.steps.push_back(step_at(failing, missed));
    ordering.steps.push_back(step_at(failing, event));
  }
  return cause.orderings.empty() ? std::nullopt : std::optional(std::move(cause));
}

std::optional<Cause> find_weak_cause(const FixSearch& search) {
  std::optional<Cause> cause = state_weak_choices(search.failing, search.plan.scenario.memory);
  if (!cause) return std::nullopt;
  cause->passing = closest_passing_run(search).value_or(search.context.passing);
  search.testbed.annotator.annotate(cause->passing);
  find_twins(*cause, search.failing);
  add_weak_fix(search, *cause);
  return cause;
}

std::optional<Cause> state_weak_race(const Run& failing, MemoryModel memory) {
  CriticalOrdering accesses{.pattern = BugPattern::weak_memory};
  for (const std::uint32_t event : racing_events(failing))
    accesses.steps.push_back(step_at(failing, event));
  if (accesses.steps.empty() || memory < MemoryModel::cpp17) return std::nullopt;
  return Cause{.orderings = {std::move(accesses)}, .memory = memory};
}

std::optional<Cause> find_cause_of_race(const FixSearch& search) {
  std::optional<Cause> cause = state_weak_race(search.failing, search.plan.limits.memory);
  if (cause) add_weak_fix(search, *cause);
  return cause && !cause->fix.empty() ? cause : std::nullopt;
}

}  // namespace stressmin
