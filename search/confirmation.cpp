#include "search/confirmation.hpp"

#include <algorithm>

#include "replay/divergence.hpp"
#include "search/hurried_failures.hpp"
#include "search/lengths.hpp"
#include "search/weak_failures.hpp"

namespace stressmin {
namespace {

/// A presumed livelock stands only if the run is still stuck after this many steps of yielding,
/// which take about a minute on a real machine.
constexpr std::uint64_t kLongStandstill = 100'000'000;

/// A run that outlasts all others gets so many steps to end after all, which take a second or two.
constexpr std::uint64_t kLongestEndlessRun = std::uint64_t{1} << 26;

std::optional<Plan> refute_presumption(const Testbed& testbed, Plan plan) {
  if (plan.limits.standstill >= kLongStandstill) return std::nullopt;
  plan.limits.standstill = kLongStandstill;
  plan.limits.events = kUnlimited;
  const Outcome outcome = testbed.executor.run_for_outcome(plan);
  if (outcome.ending == Ending::stopped) {
    throw Undecided(
        "the time ran out before stressmin could tell whether a thread that keeps yielding or "
        "sleeping ever gets on; raise --time");
  }
  // Another failure has yet to be judged itself, when the search meets it.
  const bool gets_on = outcome.ending == Ending::passed ||
                       (outcome.run.failure && outcome.run.failure->waiters.empty());
  return gets_on ? std::optional(plan) : std::nullopt;
}

/// The run goes on for as long as it can. If the time ends that, it must be far past its verdict.
std::optional<Plan> refute_endless_run(const Testbed& testbed, Plan plan) {
  const std::uint64_t verdict = 2 * plan.limits.endless;
  const std::uint64_t most =
      std::max(kLongestEndlessRun / plan.scenario.pacing.slowdown(), 4 * verdict);
  plan.limits.events = kUnlimited;
  plan.cuts_tail_after = kNone;
  plan.patience = most - verdict;
  const Outcome outcome = testbed.executor.run_for_outcome(plan);
  if (outcome.ending == Ending::stopped && outcome.length < 2 * verdict) {
    throw Undecided(
        "a run is far longer than all others, and the time ran out before stressmin could tell "
        "whether it ever ends; raise --time");
  }
  if (outcome.ending == Ending::stopped ||
      (outcome.ending == Ending::failed && outcome.run.failure->is_endless_run()))
    return std::nullopt;
  plan.limits.endless = std::max(outcome.length, verdict) * RunLengths::kProportionOfADoubt;
  return plan;
}

/// A failed check is expected if the program, left to go on after it, still succeeds. Where this
/// run goes on to a real failure, a serial one may show that.
std::optional<Plan> refute_check(const Testbed& testbed, Plan plan, const Failure& check) {
  plan.limits.events = kUnlimited;
  plan.cuts_tail_after = kNone;
  const auto passes_in_the_end = [&](Plan whole) {
    whole.limits.pass_rule.ends_at_printed_checks = false;
    const Ending ending = testbed.executor.run_for_outcome(std::move(whole)).ending;
    if (ending != Ending::stopped) return ending == Ending::passed;
    throw Undecided("a check failed at " + check.location +
                    ", and the time ran out before stressmin could tell whether the test expects "
                    "that; raise --time");
  };
  if (!passes_in_the_end(plan)) {
    Plan serial = plan;
    serial.schedule = {strategy::Exact()};
    const std::optional<Failure> failure = testbed.executor.run_for_outcome(serial).run.failure;
    if (!failure || !same_failure(check, *failure) || !passes_in_the_end(serial))
      return std::nullopt;
  }
  plan.limits.pass_rule.expected_checks.push_back(check.location);
  return plan;
}

}  // namespace

std::optional<Plan> refute(const Testbed& testbed, const Plan& plan, const Outcome& outcome) {
  if (outcome.run.totals.weak_choices > 0) {
    const ScopedDeadline unstoppable(testbed.time, std::nullopt);
    if (std::optional<Plan> stricter = refute_weak_choices(testbed, plan, outcome.run))
      return stricter;
  }
  if (outcome.run.failure->kind == FailureKind::race && plan.limits.weak_races_fail_test) {
    const ScopedDeadline unstoppable(testbed.time, std::nullopt);
    if (std::optional<Plan> tolerant = refute_weak_race(testbed, plan, outcome.run))
      return tolerant;
  }
  if (outcome.run.failure->is_endless_run()) return refute_endless_run(testbed, plan);
  if (outcome.run.failure->is_presumed) return refute_presumption(testbed, plan);
  if (outcome.run.failure->is_printed) {
    if (std::optional<Plan> forgiving = refute_check(testbed, plan, *outcome.run.failure))
      return forgiving;
  }
  return outcome.was_hurried ? refute_hurry(testbed, plan, outcome) : std::nullopt;
}

void adopt_leniency(Limits& limits, const Limits& passing) {
  const auto add_new = [](auto& known, const auto& more) {
    for (const auto& each : more) {
      if (std::ranges::count(known, each) == 0) known.push_back(each);
    }
  };
  limits.standstill = std::max(limits.standstill, passing.standstill);
  limits.endless = std::max(limits.endless, passing.endless);
  add_new(limits.fresh_places, passing.fresh_places);
  add_new(limits.tolerated_races, passing.tolerated_races);
  add_new(limits.pass_rule.expected_checks, passing.pass_rule.expected_checks);
}

ConfirmedFailure confirm(const Testbed& testbed, const Plan& plan, Run run) {
  const ScopedDeadline unstoppable(testbed.time, std::nullopt);
  ConfirmedFailure confirmed{plan.scenario, plan.limits, std::move(run)};
  confirmed.limits.events = kUnlimited;
  confirmed.limits.weak_races_fail_test &= confirmed.run.failure->kind == FailureKind::race;
  confirmed.limits.races_fail_test |= confirmed.limits.weak_races_fail_test;
  confirmed.scenario.keep_needs_of(confirmed.run);
  confirmed.scenario.keep_picks_of(confirmed.run);
  testbed.annotator.annotate(confirmed.run);
  Run again =
      replay_exactly(testbed, confirmed.scenario, confirmed.limits, confirmed.run,
                     events_to_keep(confirmed.run.totals.events, confirmed.run.interruptions));
  if (confirmed.run.is_whole()) return confirmed;
  // Only now was it known which events matter.
  testbed.annotator.annotate(again);
  confirmed.run = std::move(again);
  return confirmed;
}

}  // namespace stressmin
