// The pass that tries every schedule with fewer preemptions, where a test is small enough for that.
// It either finds the fewest, or shows that there are no fewer.

#include <set>

#include "ddmin/passes/passes.hpp"
#include "explore/batch_planner.hpp"

namespace stressmin {
namespace {

/// This buys about two seconds of runs.
constexpr std::uint64_t kEffortOfAProof = 800;

}  // namespace

void exhaust_fewer_preemptions(Reducer& reducer) {
  const std::uint64_t preemptions = reducer.complexity().preemptions;
  if (preemptions < 2 || !reducer.is_first_try()) return;
  Executor& executor = reducer.executor();
  const Plan plan = reducer.whole_plan({});
  BatchPlanner planner({.strategy = "dfs", .preemptions = preemptions - 1, .keeps_inputs = true},
                       nullptr, plan, Batch::Goal::problem);
  std::set<std::uint64_t> failures;  // by their signatures
  bool is_proof = true;
  for (std::uint64_t left = executor.affordable_runs(reducer.baseline().steps, kEffortOfAProof);;) {
    Batch& batch = planner.next_batch(left, executor.reuses_processes());
    if (batch.count == 0) break;
    left -= batch.count;
    batch.plan.scenario.pacing = plan.scenario.pacing;
    for (RunSpec& spec : batch.specs) {
      spec.cut = plan.limits.events;
      spec.turn = plan.scenario.pacing.turn;
      spec.pace = plan.scenario.pacing.pace;
    }
    const BatchResult result = executor.run_batch(batch);
    if (result.reached || !result.complete || reducer.must_stop()) return;
    planner.learn(batch.first, result);
    for (const Feedback& item : result.feedback) {
      if (const auto* length = item.as<feedback::LongRun>(); length != nullptr && length->was_cut)
        return;
      const auto* failed = item.as<feedback::Failed>();
      if (failed == nullptr || !failures.insert(failed->signature).second) continue;
      batch.select(item.run);
      if (reducer.try_plan(batch.plan)) return;
      is_proof = false;
    }
  }
  const Summary summary = planner.summary();
  if (is_proof && summary.exhaustion && summary.exhaustion->is_finished &&
      !summary.exhaustion->has_cut_spins)
    reducer.note_fewest_preemptions(summary.runs);
}

}  // namespace stressmin
