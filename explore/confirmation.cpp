#include "explore/confirmation.hpp"

#include <algorithm>

#include "explore/weak_failures.hpp"
#include "os/error.hpp"
#include "replay/divergence.hpp"

namespace stressmin {
namespace {

/// A presumed livelock stands only if the run is still stuck after this many steps of yielding,
/// which take about a minute on a real machine.
constexpr std::uint64_t kLongStall = 100'000'000;

constexpr std::uint64_t kQuicker = 4;
constexpr std::uint64_t kSlower = 16;

std::optional<Plan> refute_presumption(Executor& executor, Plan plan) {
  if (plan.limits.stall >= kLongStall) return std::nullopt;
  plan.limits.stall = kLongStall;
  plan.limits.events = kUnlimited;
  const Ending ending = executor.run_for_outcome(plan).ending;
  if (ending == Ending::stopped) {
    throw Error(
        "the time ran out before stressmin could tell whether a thread that keeps yielding or "
        "sleeping ever gets on; raise --time");
  }
  return ending == Ending::passed ? std::optional(plan) : std::nullopt;
}

/// A failed check is expected if the program, left to go on after it, still succeeds. Where this
/// run goes on to a real failure, a serial one may show that.
std::optional<Plan> refute_check(Executor& executor, Plan plan, const Failure& check) {
  plan.limits.events = kUnlimited;
  plan.cuts_tail_after = kNone;
  const auto passes_in_the_end = [&](Plan whole) {
    whole.limits.pass_rule.ends_at_printed_checks = false;
    const Ending ending = executor.run_for_outcome(std::move(whole)).ending;
    if (ending != Ending::stopped) return ending == Ending::passed;
    throw Error("a check failed at " + check.location +
                ", and the time ran out before stressmin could tell whether the test expects "
                "that; raise --time");
  };
  if (!passes_in_the_end(plan)) {
    Plan serial = plan;
    serial.schedule = {strategy::Exact()};
    const std::optional<Failure> failure = executor.run_for_outcome(serial).run.failure;
    if (!failure || !same_failure(check, *failure) || !passes_in_the_end(serial))
      return std::nullopt;
  }
  plan.limits.pass_rule.expected_checks.push_back(check.location);
  return plan;
}

Outcome run_at(Executor& executor, Plan plan, std::uint64_t pace) {
  plan.scenario.pacing.pace = pace;
  Outcome outcome = executor.run_for_outcome(std::move(plan));
  if (outcome.ending != Ending::stopped) return outcome;
  throw Error(
      "a run failed when the clock hurried, and the time ran out before stressmin could tell "
      "whether it fails in real time too; raise --time");
}

/// Returns whether the passing run has been through all the time that the failing one has. If it
/// has not, it may have ended before a deadline that the other one was hurried into.
bool outlasts(const Outcome& passing, const Outcome& failing) {
  constexpr int kShareOfOvershoot = 64;
  return passing.ending != Ending::failed &&
         passing.elapsed >= failing.elapsed - failing.elapsed / kShareOfOvershoot;
}

/// The hurry is not the cause if the failure also comes in real time, or if a serial run passes
/// although it is hurried even more and through as much time. Otherwise the clock is slowed down
/// until one of the two is shown or the failure is gone.
std::optional<Plan> refute_hurry(Executor& executor, Plan plan, const Outcome& hurried) {
  const std::uint64_t pace = plan.scenario.pacing.pace;
  Plan brief = plan;
  brief.limits.events = hurried.steps + hurried.steps / 4 + Pacing::kLongTurn;
  if (run_at(executor, brief, Pacing::kRealPace).ending == Ending::failed) return std::nullopt;

  Plan control = plan;
  control.limits.events = 4 * hurried.steps + 16 * kShortRun;
  control.schedule = {strategy::Exact()};
  control.scenario.pacing.turn = Pacing::kMediumTurn;
  const Outcome serial = run_at(executor, control, pace / kQuicker);
  if (outlasts(serial, hurried)) {
    // A failure that the hurry causes does not go away when the clock hurries more.
    plan.limits.events = control.limits.events;
    if (run_at(executor, plan, pace / kQuicker).ending != Ending::failed) return std::nullopt;
  }

  plan.limits.events = kUnlimited;
  for (std::uint64_t slower = pace * kSlower;; slower *= kSlower) {
    const Outcome outcome = run_at(executor, plan, slower);
    if (outcome.ending != Ending::failed) {
      plan.scenario.pacing.pace = kQuicker * slower;  // other schedules may take more steps
      return plan;
    }
    if (!outcome.was_hurried || outlasts(serial, outcome)) return std::nullopt;
  }
}

}  // namespace

std::optional<Plan> refute(Executor& executor, const Plan& plan, const Outcome& outcome) {
  if (outcome.run.totals.weak_choices > 0) {
    const ScopedDeadline unstoppable(executor, std::nullopt);
    for (const auto refute_weak : {refute_library_waits, refute_by_races}) {
      if (std::optional<Plan> stricter = refute_weak(executor, plan, outcome.run)) return stricter;
    }
  }
  if (outcome.run.failure->is_presumed) return refute_presumption(executor, plan);
  if (outcome.run.failure->is_printed) {
    if (std::optional<Plan> forgiving = refute_check(executor, plan, *outcome.run.failure))
      return forgiving;
  }
  return outcome.was_hurried ? refute_hurry(executor, plan, outcome) : std::nullopt;
}

ConfirmedFailure confirm(Executor& executor, const Plan& plan, Run run) {
  const ScopedDeadline unstoppable(executor, std::nullopt);
  ConfirmedFailure confirmed{plan.scenario, plan.limits, std::move(run)};
  confirmed.limits.events = kUnlimited;
  if (confirmed.run.totals.weak_choices == 0) confirmed.scenario.memory = MemoryModel::sc;
  confirmed.scenario.keep_picks_of(confirmed.run);
  executor.annotate(confirmed.run);
  Run again = replay_exactly(executor, confirmed.scenario, confirmed.limits, confirmed.run,
                             windows_for(confirmed.run.totals.events, confirmed.run.interruptions));
  if (confirmed.run.is_whole()) return confirmed;
  // Only now was it known which windows matter.
  executor.annotate(again);
  confirmed.run = std::move(again);
  return confirmed;
}

}  // namespace stressmin
