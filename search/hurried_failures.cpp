// A hurried run is a run of a slow machine. The hurry is not the cause if the failure also comes in
// real time, or if the same plan passes although it is hurried even more and through as much time.
// Otherwise the clock is slowed down until the failure is gone, or a serial run shows as much.

#include "search/hurried_failures.hpp"

#include <algorithm>
#include <array>

#include "search/confirmation.hpp"

namespace stressmin {
namespace {

using namespace std::chrono_literals;

/// A hurried failure is tried at so many quicker paces.
constexpr std::uint64_t kQuickerPaces = 16;
constexpr std::uint64_t kQuicker = 4;
constexpr std::uint64_t kSlower = 16;

/// These are from 16 steps to 65,536.
constexpr auto kLags =
    std::to_array<std::chrono::nanoseconds>({160ns, 1280ns, 10240ns, 81920ns, 655360ns});

std::uint64_t ample_steps_for(const Outcome& outcome) { return 4 * outcome.steps + 16 * kShortRun; }

Outcome run_at(const Testbed& testbed, Plan plan, std::uint64_t pace) {
  // A deadline that the leaps had brought near is far away at a slower pace.
  if (auto* exact = std::get_if<strategy::Exact>(&plan.schedule.strategy);
      exact != nullptr && pace > plan.scenario.pacing.pace && plan.scenario.stall == 0ns &&
      !plan.scenario.nondeterminism.early_timeouts) {
    std::erase_if(exact->choices,
                  [](const Choice& choice) { return choice.kind == Choice::Kind::timeout; });
  }
  plan.scenario.pacing.pace = pace;
  Outcome outcome = testbed.executor.run_for_outcome(std::move(plan));
  if (outcome.ending != Ending::stopped) return outcome;
  throw Undecided(
      "a run failed when the clock hurried, and the time ran out before stressmin could tell "
      "whether it fails in real time too; raise --time");
}

/// With a slower clock, threads that wait for it stand still for long enough to look stuck.
bool fails_for_certain(const Outcome& outcome) {
  return outcome.ending == Ending::failed &&
         !(outcome.run.failure && outcome.run.failure->is_presumed);
}

/// Returns whether the passing run has been through all the time that the failing one has, and has
/// seen as much of it. If not, it may have ended before a deadline that the other was hurried into.
bool outlasts(const Outcome& passing, const Outcome& failing) {
  constexpr int kShareOfOvershoot = 64;
  const std::chrono::nanoseconds overshoot = failing.elapsed / kShareOfOvershoot;
  return passing.ending != Ending::failed && passing.elapsed >= failing.elapsed - overshoot &&
         passing.last_reading >= failing.last_reading - overshoot;
}

/// A test that times a short call fails only if a leap happens to fall into that. A quicker run
/// may then pass by luck, and shows nothing. This makes the same run with the leaps shown later.
bool has_timed_a_leap(const Testbed& testbed, Plan plan, std::uint64_t pace,
                      const Outcome& failing) {
  plan.limits.events = ample_steps_for(failing);
  return std::ranges::any_of(kLags, [&](std::chrono::nanoseconds lag) {
    plan.lag_of_leaps = lag;
    return run_at(testbed, plan, pace).ending != Ending::failed;
  });
}

bool passes_when_quicker(const Testbed& testbed, Plan plan, const Outcome& hurried) {
  const std::uint64_t pace = plan.scenario.pacing.pace;
  plan.limits.events = ample_steps_for(hurried);
  for (std::uint64_t part = 0; part < kQuickerPaces; ++part) {
    const std::uint64_t quicker = pace / kQuicker + part * pace / (kQuicker * kQuickerPaces);
    const Outcome outcome = run_at(testbed, plan, quicker);
    if (outlasts(outcome, hurried)) return true;
    // The test need not last that long, so another run that does has only just made its deadline.
    if (outcome.ending == Ending::passed) return false;
  }
  return false;
}

}  // namespace

std::optional<Plan> refute_hurry(const Testbed& testbed, Plan plan, const Outcome& hurried) {
  const std::uint64_t pace = plan.scenario.pacing.pace;
  Plan brief = plan;
  brief.limits.events = hurried.steps + hurried.steps / 4 + Pacing::kLongStarvation;
  if (fails_for_certain(run_at(testbed, brief, Pacing::kRealPace))) return std::nullopt;
  if (passes_when_quicker(testbed, plan, hurried) &&
      !has_timed_a_leap(testbed, plan, pace, hurried))
    return std::nullopt;

  Plan control = plan;
  control.limits.events = ample_steps_for(hurried);
  control.schedule = {strategy::Exact()};
  control.scenario.pacing.starvation_limit = Pacing::kMediumStarvation;
  const Outcome serial = run_at(testbed, control, pace / kQuicker);
  plan.limits.events = kUnlimited;
  for (std::uint64_t slower = pace * kSlower;; slower *= kSlower) {
    const Outcome outcome = run_at(testbed, plan, slower);
    if (!fails_for_certain(outcome)) {
      plan.scenario.pacing.pace = kQuicker * slower;  // other schedules may take more steps
      return plan;
    }
    if (!outcome.was_hurried ||
        (outlasts(serial, outcome) && !has_timed_a_leap(testbed, plan, slower, outcome)))
      return std::nullopt;
  }
}

}  // namespace stressmin
