// The pass that builds a simple schedule from nothing. Taking the preemptions out of a random run
// one by one takes at least one candidate for each, and every removal changes all that follows. But
// most failures need one thread held at one place, and the failing run shows where that may be.

#include <algorithm>
#include <bit>

#include "ddmin/passes/passes.hpp"
#include "ddmin/passes/suspects.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kMostBuiltHolds = 3;

/// What the search with one number of holds may cost: this much work, and so many whole runs.
constexpr std::uint64_t kWorkOfASearch = 200'000'000;
constexpr std::uint64_t kWholeRunsOfASearch = 10;
constexpr std::uint64_t kMostRunsOfASearch = 4096;

constexpr std::uint64_t kShortestTail = 1 << 13;

/// Tries the plan's places with ever more seeds, until a run is taken or the work is spent. A run
/// may cost a thousand times more at one place than at another, so the places share the work and
/// not the runs. The likeliest gets most.
bool search(Reducer& reducer, Plan plan, std::uint64_t seed, std::uint64_t work,
            std::uint64_t most_runs) {
  struct Account {
    HoldPoint point;
    std::uint64_t price;  // by which its work is multiplied
    std::uint64_t work = 0;
    std::uint64_t runs = 0;
  };
  std::vector<HoldPoint>& points = std::get<strategy::Hold>(plan.schedule.strategy).points;
  std::vector<Account> accounts;
  accounts.reserve(points.size());
  for (const HoldPoint point : points) accounts.push_back({point, 1 + 2 * accounts.size()});
  points.insert(points.begin(), HoldPoint());
  const std::uint64_t last_work = reducer.work() + work;
  // A place's first runs are its likeliest to succeed, so they count for a part of their work.
  std::uint64_t first_cost = 0;  // the work of the first batch, which stands for any first one
  for (std::uint64_t runs = 0;
       runs < most_runs && reducer.work() < last_work && !reducer.must_stop();) {
    Account& account = *std::ranges::min_element(accounts, {}, [&](const Account& each) {
      return (each.work + first_cost / 4) * each.price;
    });
    points.front() = account.point;
    const std::uint64_t count = std::max<std::uint64_t>(2, account.runs / 4);
    const std::uint64_t before = reducer.work();
    if (reducer.try_batch({.plan = plan,
                           .seed = mix(seed, static_cast<std::uint64_t>(account.point.at)),
                           .first = account.runs,
                           .count = count}))
      return true;
    account.work += reducer.work() - before + 1;
    account.runs += count;
    runs += count;
    if (first_cost == 0) first_cost = account.work;
  }
  return false;
}

}  // namespace

void build_holds(Reducer& reducer) {
  const Baseline& baseline = reducer.baseline();
  const Run& failing = reducer.best().failing;
  if (baseline.ending == Ending::failed && failing.totals.preemptions > 0 &&
      reducer.try_batch({.plan = reducer.whole_plan({strategy::Exact()})}))
    return;
  const std::uint64_t preemptions = failing.totals.preemptions;
  const bool has_many_yields = failing.interruptions.size() > preemptions + kMostBuiltHolds;
  const bool may_come_sooner = reducer.is_expensive() && failing.totals.events < baseline.steps / 2;
  if (preemptions < 2 && !has_many_yields && !may_come_sooner) return;

  reducer.record_more_events();
  Plan plan = reducer.whole_plan({strategy::Hold{suspect_points(failing)}});
  auto& hold = std::get<strategy::Hold>(plan.schedule.strategy);
  // Any step at all is worth a try too, since the suspects may miss the place.
  const auto steps =
      static_cast<std::uint32_t>(std::min<std::uint64_t>(failing.totals.events, UINT32_MAX));
  hold.points.insert(hold.points.begin() + std::min<std::ptrdiff_t>(std::ssize(hold.points), 3),
                     {LocationId::none, steps});
  // A failure that comes soon after its hold needs no more of a long test than that.
  if (failing.totals.events < baseline.steps / 2)
    hold.tail = static_cast<std::uint32_t>(
        std::clamp<std::uint64_t>(failing.totals.events, kShortestTail, UINT32_MAX));
  // The same search would find nothing new, so it is made again only with far fewer preemptions.
  const std::uint64_t seed = std::bit_width(preemptions) / 4;
  const auto work_for = [&](std::uint64_t holds) {
    return (kWorkOfASearch + kWholeRunsOfASearch * baseline.steps / holds) / holds;
  };
  const std::uint64_t runs =
      std::clamp<std::uint64_t>(failing.totals.events / 8, 32, kMostRunsOfASearch);
  for (std::uint32_t holds = 1;
       holds <= kMostBuiltHolds && (holds < preemptions || (has_many_yields && holds == 1));
       ++holds) {
    hold.count = holds;
    if (search(reducer, plan, seed, work_for(holds), runs)) return;
  }
  if (!may_come_sooner || preemptions > kMostBuiltHolds || preemptions == 0) return;
  hold.count = static_cast<std::uint32_t>(preemptions);
  plan.limits.events = failing.totals.events / 2;
  search(reducer, plan, ~seed, kWorkOfASearch / 8, runs);
}

}  // namespace stressmin
