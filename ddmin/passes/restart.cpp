// The pass that leaves a local minimum. A failure with fewer threads or preemptions often needs
// calls that have been removed long since, so no further removal leads to it. This gives the
// threads that are left some of their calls back, searches that test from scratch with few
// preemptions, and reduces what it finds. The result counts if it is simpler than where the pass
// began.

#include <algorithm>

#include "ddmin/budget.hpp"
#include "ddmin/passes/passes.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kMostCallsOfASmallTest = 16;
constexpr std::uint64_t kMostPreemptionsOfARestart = 4;

/// Each thread gets back some of its first so many calls.
constexpr std::uint32_t kCallsRestored = 32;

constexpr std::uint64_t kEffortOfARestart = 8;

/// Returns the best test with other calls, about `calls` for each thread.
Scenario with_other_calls(const TestCase& best, std::uint32_t calls, Random& random) {
  Scenario scenario = best.scenario;
  scenario.removed_calls.clear();
  scenario.scripts.clear();
  scenario.picks.clear();
  std::vector<CallRange> removed;
  std::vector<ThreadRecord> threads = best.threads();
  threads.push_back({.key = ThreadKey::main});
  for (const ThreadRecord& thread : threads) {
    for (std::uint32_t call = 0; call < kCallsRestored; ++call) {
      if (random.below(kCallsRestored) >= calls) removed.push_back({thread.key, call, call + 1});
    }
    removed.push_back({thread.key, kCallsRestored, UINT32_MAX});
  }
  scenario.remove(std::move(removed));
  return scenario;
}

void reduce_quickly(Reducer& reducer) {
  for (Complexity before; before != reducer.complexity() && !reducer.must_stop();) {
    before = reducer.complexity();
    for (const auto pass :
         {remove_threads, remove_calls, remove_preemptions, move_calls, remove_pairs})
      pass(reducer);
  }
}

}  // namespace

void restart_with_less(Reducer& reducer) {
  const Complexity start = reducer.complexity();
  if (!reducer.best().has_calls() || start.calls > kMostCallsOfASmallTest ||
      budget::is_least(start) || policy_for(reducer.best().failing).rules.has_observers)
    return;
  while (!reducer.must_stop()) {
    Random random(reducer.draw_seed());
    const std::vector<ThreadRecord> threads = reducer.best().threads();
    const bool drops_thread = threads.size() > 2 && !random.one_in(3);
    const std::uint64_t most = std::clamp<std::uint64_t>(start.preemptions + (drops_thread ? 1 : 0),
                                                         1, kMostPreemptionsOfARestart);
    const auto preemptions = static_cast<std::uint32_t>(1 + random.bits() % most);
    const auto calls = static_cast<std::uint32_t>(start.calls) * (1 + random.below(2));
    Scenario scenario = with_other_calls(reducer.best(), calls, random);
    if (drops_thread) scenario.remove(std::span(&random.any_of(threads).key, 1));

    Batch batch = reducer.sparse_batch(std::move(scenario), preemptions, 1);
    auto& sparse = std::get<strategy::Sparse>(batch.plan.schedule.strategy);
    const auto growth = static_cast<std::uint32_t>(
        1 + calls * threads.size() / std::max<std::uint64_t>(start.calls, 1) / 2);
    sparse.steps *= growth;
    sparse.synchronizations *= growth;
    batch.count = reducer.testbed().costs.affordable_runs(sparse.steps, kEffortOfARestart);
    batch.seed = random.bits();
    batch.vary_scenario = !reducer.best().failing.picks.empty();
    const auto search_and_reduce = [&] {
      if (reducer.move_to_any(batch)) reduce_quickly(reducer);
    };
    if (reducer.try_detour(search_and_reduce)) return;
  }
}

}  // namespace stressmin
