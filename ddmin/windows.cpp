// The pass that builds a simple schedule from nothing. Taking the preemptions out of a random run one
// by one takes at least one candidate for each, and every removal changes all that follows. But most
// failures need one thread held at one place, and the failing run shows where that may be.

#include <algorithm>
#include <bit>

#include "ddmin/passes.hpp"
#include "ddmin/suspects.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kMostBuiltWindows = 3;

/// What the search with one number of windows may cost: this much work, and so many whole runs.
constexpr std::uint64_t kWorkOfASearch = 100'000'000;
constexpr std::uint64_t kWholeRunsOfASearch = 5;
constexpr std::uint64_t kMostRunsOfASearch = 1024;

constexpr std::uint64_t kShortestTail = 1 << 13;

/// Runs the plan with ever more seeds, until a run is taken or the work is spent.
bool search(Reducer& reducer, const Plan& plan, std::uint64_t seed, std::uint64_t work,
            std::uint64_t most_runs) {
  const std::uint64_t last_work = reducer.work() + work;
  for (std::uint64_t first = 0; first < most_runs && reducer.work() < last_work && !reducer.must_stop();) {
    const std::uint64_t count = std::max<std::uint64_t>(2, first / 4);
    if (reducer.try_series({.plan = plan, .seed = seed, .first = first, .count = count})) return true;
    first += count;
  }
  return false;
}

}  // namespace

void build_windows(Reducer& reducer) {
  const Baseline& baseline = reducer.baseline();
  const Run& failing = reducer.best().failing;
  if (baseline.ending == Ending::failed && failing.totals.preemptions > 0 &&
      reducer.try_series({.plan = reducer.whole_plan({.strategy = Strategy::exact})}))
    return;
  const std::uint64_t preemptions = failing.totals.preemptions;
  const bool has_many_yields = failing.interruptions.size() > preemptions + kMostBuiltWindows;
  const bool may_come_sooner = reducer.is_dear() && failing.totals.events < baseline.steps / 2;
  if (preemptions < 2 && !has_many_yields && !may_come_sooner) return;

  reducer.record_windows();
  Plan plan = reducer.whole_plan({.strategy = Strategy::window, .marks = suspect_places(failing)});
  if (plan.schedule.marks.empty()) return;
  // A failure that comes soon after its window needs no more of a long test than that.
  if (failing.totals.events < baseline.steps / 2)
    plan.schedule.length = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(failing.totals.events, kShortestTail, UINT32_MAX));
  // The same search would find nothing new, so each has other places or far fewer preemptions.
  const std::uint64_t seed = mix(plan.schedule.marks.front().a, std::bit_width(preemptions) / 4);
  const std::uint64_t work = kWorkOfASearch + kWholeRunsOfASearch * baseline.steps;
  const std::uint64_t runs = std::clamp<std::uint64_t>(failing.totals.events / 4, 32, kMostRunsOfASearch);
  for (std::uint32_t windows = 1; windows <= kMostBuiltWindows && (windows < preemptions || (has_many_yields && windows == 1)); ++windows) {
    plan.schedule.preemptions = windows;
    if (search(reducer, plan, seed, work / windows, runs)) return;
  }
  if (!may_come_sooner || preemptions > kMostBuiltWindows || preemptions == 0) return;
  plan.schedule.preemptions = static_cast<std::uint32_t>(preemptions);
  plan.limits.events = failing.totals.events / 2;
  search(reducer, plan, ~seed, kWorkOfASearch / 4, runs);
}

}  // namespace stressmin
