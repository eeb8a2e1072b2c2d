// The passes that build a simple schedule from nothing. To take the preemptions out of a random run
// one by one takes at least one candidate for each, and every removal changes all that follows. But
// most failures need one thread held at one place, and the points of no return show where.

#include <algorithm>

#include "ddmin/budget.hpp"
#include "ddmin/passes/hold_batches.hpp"
#include "ddmin/passes/passes.hpp"

namespace stressmin {
namespace {

using Try = HoldBatches::Try;

/// Shares the work among kinds of tries. One with twice the price gets half as much.
class Accounts {
 public:
  explicit Accounts(Reducer& reducer) : reducer_(reducer), batches_(reducer) {}

  [[nodiscard]] std::size_t places() const { return batches_.places(); }

  void open(Try first, std::uint64_t price) {
    accounts_.push_back({first, price});
    first.is_short = true;
    first.number = 1;
    if (batches_.may_fail_at_once() && first.holds > 0 && first.kind != Try::Kind::alone)
      accounts_.push_back({first, price});
  }

  void spend() {
    // The first try of an account is its likeliest to succeed, so it counts for a part of its work.
    const std::uint64_t first_work = batches_.make(accounts_.front().next).work / 2;
    reducer_.try_batches([&] {
      Account& account = *std::ranges::min_element(accounts_, {}, [&](const Account& each) {
        return (each.work + first_work) * each.price;
      });
      HoldBatches::Priced priced = batches_.make(account.next);
      ++account.next.number;
      account.work += priced.work;
      return std::move(priced.batch);
    });
  }

 private:
  struct Account {
    Try next;
    std::uint64_t price;
    std::uint64_t work = 0;
  };

  Reducer& reducer_;
  HoldBatches batches_;
  std::vector<Account> accounts_;
};

/// Tries the holds of the best run at the first few arrivals at their places. A single one may not
/// be needed at all, if the threads take their turns in another order.
void bring_holds_forward(Reducer& reducer) {
  constexpr std::uint32_t kFirstArrivals = 4;
  constexpr std::uint64_t kEffortOfAnEarlierStart = 16;
  if (!reducer.is_first_try()) return;
  const Complexity start = reducer.complexity();
  const Run& best = reducer.best().failing;
  strategy::Hold hold{.count = static_cast<std::uint32_t>(start.preemptions), .is_in_order = true};
  std::uint64_t first_step = 0;
  for (const Choice& choice : best.choices) {
    if (choice.kind != Choice::Kind::preemption) continue;
    if (hold.points.empty()) first_step = choice.step;
    hold.points.push_back({location_of(best, choice.stack_hash), kFirstArrivals});
  }
  if (hold.points.empty() || hold.points.size() != hold.count) return;
  const auto try_runs = [&](const strategy::Hold& strategy, std::uint64_t first,
                            std::uint64_t count) {
    return reducer.try_batch(
        {.plan = reducer.schedule_plan({strategy}, start.events + budget::kSlack),
         .seed = start.length,
         .first = first,
         .count = count});
  };
  const RunCosts& costs = reducer.testbed().costs;
  if (hold.count == 1 && (try_runs({hold.points, 1}, 0, 1) ||
                          try_runs({{HoldPoint()}}, 1, costs.affordable_runs(start.events, 2) - 1)))
    return;
  // With the rest cut short, a run costs about what the failure would.
  const std::uint64_t rest = start.events - std::min(start.events, first_step);
  hold.tail = static_cast<std::uint32_t>(std::min<std::uint64_t>(2 * rest + 1, UINT32_MAX));
  if (first_step > rest)
    try_runs(hold, 1,
             costs.affordable_runs(std::max(rest, start.events / 16), kEffortOfAnEarlierStart));
}

}  // namespace

/// Delta debugging over the places at which a preemption is allowed, with its subsets drawn at
/// random. Many holds in one run are many chances to fail. A run that is taken has used fewer
/// places, and its point of no return tells more of which ones matter.
void narrow_places(Reducer& reducer) {
  if (reducer.complexity().preemptions <= kFewPreemptions + 1) return;
  Accounts accounts(reducer);
  if (accounts.places() == 0) return;
  accounts.open({.kind = Try::Kind::scattered, .holds = kFewPreemptions, .number = 1}, 1);
  accounts.spend();
}

/// Tries one, two and three holds at each suspect, as far as those are fewer than the best run has,
/// or as many if the failure may come sooner. The likelier a place and the fewer the holds, the
/// more work they get.
void build_holds(Reducer& reducer) {
  const Complexity& best = reducer.complexity();
  if (best.preemptions <= kFewPreemptions) bring_holds_forward(reducer);
  const bool may_come_sooner = best.events > 2 * budget::kSlack && fails_early(reducer);
  const std::uint64_t limit = best.preemptions + (may_come_sooner ? 1 : 0);
  if (limit < 2) return;
  Accounts accounts(reducer);
  const std::size_t any_step = accounts.places();
  for (std::uint32_t holds = 1; holds < limit && holds <= kFewPreemptions; ++holds) {
    for (std::size_t place = 0; place <= any_step; ++place) {
      const std::uint64_t rank = place == any_step ? 4 : place;
      accounts.open({.holds = holds, .place = place, .number = holds == 1 ? 0U : 1U},
                    (rank == 0 ? 1 : 2 + rank + rank * rank / 8) * (2 * holds - 1));
    }
  }
  for (std::uint32_t holds = 2; holds < limit && holds <= reducer.suspects().ending().size();
       ++holds)
    accounts.open({.kind = Try::Kind::ending, .holds = holds, .number = 1}, holds * holds / 2);
  if (best.preemptions > 1 && best.preemptions <= 2 * kFewPreemptions &&
      reducer.best().failing.is_whole())
    accounts.open({.kind = Try::Kind::alone, .holds = 1, .number = 1}, 1);
  accounts.open({.place = any_step}, 16);
  accounts.spend();
}

}  // namespace stressmin
