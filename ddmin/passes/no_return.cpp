// The pass that finds the point of no return: it keeps the first K choices of the best run, lets
// the default schedule finish, and bisects on K. That takes a number of runs that grows with the
// logarithm of the run's length. It drops every choice after that point, and shows where the
// threads stood when the failure became certain.

#include "ddmin/budget.hpp"
#include "ddmin/passes/passes.hpp"

namespace stressmin {
namespace {

/// A check at the end of a test often needs only the first few choices, so K first falls by this
/// factor for as long as the run fails.
constexpr std::size_t kLeap = 16;

class Bisection {
 public:
  explicit Bisection(Reducer& reducer)
      : reducer_(reducer),
        plan_(reducer.schedule_plan({}, 2 * (reducer.complexity().events + budget::kSlack))) {}

  void run() {
    take_default_pacing();
    const std::vector<Choice> choices = failing_.choices;
    std::size_t passes = 0;              // K is above this,
    std::size_t fails = choices.size();  // and at most this.
    for (bool leaps = true; passes + 1 < fails && !reducer_.must_stop();) {
      // These are the next tries for as long as all of them pass.
      std::vector<std::size_t> tries;
      if (leaps && fails > kLeap) tries.push_back(fails / kLeap);
      for (std::size_t low = tries.empty() ? passes : tries.back(); low + 1 < fails;)
        tries.push_back(low = (low + fails) / 2);
      const std::size_t index = first_failing(tries.size(), [&](std::size_t i) {
        return Schedule{strategy::Exact{
            {choices.begin(), choices.begin() + static_cast<std::ptrdiff_t>(tries[i])}}};
      });
      leaps &= index == 0;
      if (index > 0) passes = tries[index - 1];
      if (index < tries.size()) fails = tries[index];
      if (kLeap * failing_.totals.preemptions < reducer_.complexity().preemptions) offer();
    }
    offer();
    reducer_.suspects().learn_from(failing_);
  }

 private:
  /// Under a search's pacing the engine would go on preempting after the last choice. If the run
  /// cannot do without that, it keeps its pacing.
  void take_default_pacing() {
    const TestCase& best = reducer_.best();
    if (best.scenario.pacing.is_default() &&
        best.scenario.pacing.starvation_limit >= plan_.scenario.pacing.starvation_limit) {
      plan_.scenario.pacing = best.scenario.pacing;
    } else if (first_failing(2, [&](std::size_t i) {
                 return i == 0 ? exact_schedule(best.failing) : schedule_along(best.failing);
               }) < 2) {
      return;
    }
    plan_.scenario.pacing = best.scenario.pacing;
    failing_ = best.failing;
  }

  std::size_t first_failing(std::size_t count, const std::function<Schedule(std::size_t)>& make) {
    return reducer_.first_failing(
        count,
        [&](std::size_t i) {
          Plan plan = plan_;
          plan.schedule = make(i);
          return plan;
        },
        failing_);
  }

  void offer() { reducer_.offer(plan_, {.ending = Ending::failed, .run = failing_}); }

  Reducer& reducer_;
  Plan plan_;
  Run failing_;  // the one with the fewest choices so far
};

}  // namespace

void find_point_of_no_return(Reducer& reducer) {
  if (reducer.best().failing.choices.empty() || !reducer.is_first_try()) return;
  if (reducer.baseline().ending == Ending::failed &&
      reducer.try_plan(reducer.schedule_plan({strategy::Exact()},
                                             2 * (reducer.complexity().events + budget::kSlack))))
    return;
  Bisection(reducer).run();
  reducer.is_first_try();
}

}  // namespace stressmin
