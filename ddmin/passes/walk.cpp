// The pass for a schedule of which no single preemption can go. It walks at random among the
// failing schedules with as many preemptions, and at each of them looks for a neighbour with fewer.

#include <algorithm>

#include "ddmin/budget.hpp"
#include "ddmin/passes/passes.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kEffortOfAStep = 4;

/// A walk takes them away one by one, which is too slow for more.
constexpr std::uint64_t kMostPreemptionsOfAWalk = 32;

strategy::Mutated mutations_of(const Run& run) {
  strategy::Mutated mutated;
  std::vector<Turn>& turns = mutated.turns;
  for (std::size_t index = 0; index < run.events.size(); ++index) {
    const ThreadKey thread = run.threads[run.events[index].thread].key;
    if (turns.empty() || turns.back().thread != thread) {
      if (!turns.empty() && !interrupts(run, index)) turns.back().steps = 0;
      turns.push_back({thread});
    }
    ++turns.back().steps;
  }
  turns.back().steps = 0;
  mutated.interruptions = static_cast<std::uint32_t>(std::ranges::count_if(turns, &Turn::steps));
  return mutated;
}

Batch neighbours_of(Reducer& reducer, std::uint32_t fewer) {
  strategy::Mutated mutated = mutations_of(reducer.best().failing);
  mutated.interruptions -= std::min(mutated.interruptions, fewer);
  const std::uint64_t events = reducer.complexity().events;
  return {.plan = reducer.schedule_plan({std::move(mutated)}, 2 * events + budget::kSlack / 4),
          .seed = reducer.draw_seed(),
          .count = reducer.testbed().costs.affordable_runs(events, kEffortOfAStep)};
}

}  // namespace

void walk_to_fewer_preemptions(Reducer& reducer) {
  const std::uint64_t preemptions = reducer.complexity().preemptions;
  if (preemptions < 2 || preemptions > kMostPreemptionsOfAWalk) return;
  reducer.try_detour([&] {
    while (reducer.has_allowance() && reducer.best().failing.is_whole() && !reducer.must_stop()) {
      if (!reducer.try_batch(neighbours_of(reducer, 1)))
        reducer.move_to_any(neighbours_of(reducer, 0));
    }
  });
}

}  // namespace stressmin
