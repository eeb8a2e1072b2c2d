// The pass that finds the least stall with which a test fails. A run uses as much of its stall as
// its holds can, so this bisects the stall that is allowed.

#include "ddmin/budget.hpp"
#include "ddmin/passes/passes.hpp"

namespace stressmin {
namespace {

/// The bisection ends when it is this close, as a share of the stall.
constexpr int kPrecision = 32;
constexpr std::uint64_t kEffortOfAStall = 4;

/// Returns a search that holds a thread at one of the places where the run leaves one.
strategy::Hold holds_like(const Run& run) {
  strategy::Hold hold{.count = 1};
  for (const Choice& choice : run.choices) {
    const HoldPoint point{location_of(run, choice.stack_hash), 1};
    const bool is_delayed = choice.thread == run.threads[run.stall.thread].key;
    if (choice.chooses_thread() && is_delayed && choice.step <= run.stall.step)
      hold.points = {point};
  }
  if (hold.points.empty()) hold.points = {HoldPoint()};
  return hold;
}

bool fails_with(Reducer& reducer, std::chrono::nanoseconds stall) {
  const Run& best = reducer.best().failing;
  const auto plan_for = [&](Schedule schedule) {
    Plan plan = reducer.whole_plan(std::move(schedule));
    plan.scenario.stall = stall;
    return plan;
  };
  // Without any stall, an exact schedule would take its timeouts as they come.
  if (stall.count() != 0 && reducer.try_plan(plan_for(exact_schedule(best)))) return true;
  if (best.is_whole() && best.events.size() <= kLongestToGuide &&
      reducer.try_plan(plan_for(schedule_along(best))))
    return true;
  return reducer.try_batch(
      {.plan = plan_for({holds_like(best)}),
       .count = reducer.testbed().costs.affordable_runs(best.totals.events, kEffortOfAStall)});
}

}  // namespace

void lower_stall(Reducer& reducer) {
  const auto least_so_far = [&] { return reducer.best().scenario.stall; };
  if (least_so_far().count() == 0 || !reducer.is_first_try() || fails_with(reducer, {})) return;
  for (std::chrono::nanoseconds passes{};
       least_so_far() - passes > least_so_far() / kPrecision + std::chrono::microseconds(1) &&
       !reducer.must_stop();) {
    const std::chrono::nanoseconds middle = (passes + least_so_far()) / 2;
    const std::chrono::nanoseconds before = least_so_far();
    if (!fails_with(reducer, middle) || least_so_far() == before) passes = middle;
  }
}

}  // namespace stressmin
