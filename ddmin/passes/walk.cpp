// The pass for a schedule of which no single preemption can go. It walks at random among the
// failing schedules with as many preemptions, and at each of them looks for a neighbour with fewer.

#include <algorithm>

#include "ddmin/passes/passes.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kEffortOfAStep = 6;

/// With more preemptions, it is likelier that one can go.
constexpr std::uint64_t kStepsForEachPreemption = 40;
constexpr std::uint64_t kMostStepsOfAWalk = 400;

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

Batch neighbours_of(Reducer& reducer, std::uint32_t fewer, std::uint64_t seed) {
  strategy::Mutated mutated = mutations_of(reducer.best().failing);
  mutated.interruptions -= std::min(mutated.interruptions, fewer);
  Batch batch{.plan = reducer.whole_plan({std::move(mutated)}), .seed = seed};
  batch.count = reducer.testbed().costs.affordable_runs(reducer.baseline().steps, kEffortOfAStep);
  return batch;
}

}  // namespace

void walk_to_fewer_preemptions(Reducer& reducer) {
  const std::uint64_t preemptions = reducer.complexity().preemptions;
  if (preemptions < 2 || reducer.runs_of_proof() || !reducer.is_first_try()) return;
  const std::uint64_t steps =
      std::min(kMostStepsOfAWalk, kStepsForEachPreemption * (preemptions - 1));
  reducer.try_detour([&] {
    for (std::uint64_t step = 0;
         step < steps && reducer.complexity().preemptions >= preemptions && !reducer.must_stop();
         ++step) {
      const std::uint64_t seed = mix(preemptions, step);
      if (!reducer.try_batch(neighbours_of(reducer, 1, seed)))
        reducer.move_to_any(neighbours_of(reducer, 0, ~seed));
    }
  });
}

}  // namespace stressmin
