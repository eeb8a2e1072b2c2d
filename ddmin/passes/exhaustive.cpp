// The pass that tries every schedule, where a test is small enough for that. It either finds a
// simpler failure, or shows that there is none with a call or a preemption fewer.

#include <set>

#include "ddmin/budget.hpp"
#include "ddmin/passes/passes.hpp"
#include "search/batch_planner.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kMostCallsOfAProof = 12;

/// An enumerated run costs about so many serial ones.
constexpr std::uint64_t kCostOfEnumerating = 4;

/// The proof for the calls may take one part in so many of the work.
constexpr std::uint64_t kShareOfTheCalls = 8;

enum class Exhausted : std::uint8_t { all_pass, took_a_run, unknown };

/// Offers the reducer each distinct failure of the plan. It adds its runs to `runs`, and gives up
/// when the reducer's work has come to `last_work`.
Exhausted exhaust(Reducer& reducer, const PlannerSettings& settings, const Plan& plan,
                  std::uint64_t last_work, std::uint64_t& runs) {
  const Testbed& testbed = reducer.testbed();
  BatchPlanner planner(settings, nullptr, plan, Batch::Goal::problem);
  std::set<std::uint64_t> failures;  // by their signatures
  for (;;) {
    if (reducer.work() >= last_work) return Exhausted::unknown;
    const std::uint64_t most =
        1 + (last_work - reducer.work()) / (kCostOfEnumerating * reducer.work_of_a_run());
    Batch& batch = planner.next_batch(most, testbed.processes.reuses_processes());
    if (batch.count == 0) break;
    runs += batch.count;
    batch.plan.scenario.pacing = plan.scenario.pacing;
    for (RunSpec& spec : batch.specs) {
      spec.cut = plan.limits.events;
      spec.starvation_limit = plan.scenario.pacing.starvation_limit;
      spec.pace = plan.scenario.pacing.pace;
    }
    const BatchResult result = testbed.executor.run_batch(batch);
    if (result.reached || !result.complete || reducer.must_stop()) return Exhausted::unknown;
    planner.learn(batch.first, result);
    for (const Feedback& item : result.feedback) {
      if (const auto* length = item.as<feedback::LongRun>(); length != nullptr && length->was_cut)
        return Exhausted::unknown;
      const auto* failed = item.as<feedback::Failed>();
      if (failed == nullptr || !failures.insert(failed->signature).second) continue;
      batch.select(item.run);
      if (reducer.try_plan(batch.plan)) return Exhausted::took_a_run;
    }
  }
  const Summary summary = planner.summary();
  const bool is_covered = summary.exhaustion && summary.exhaustion->is_finished &&
                          !summary.exhaustion->has_cut_spins &&
                          (!summary.dpor || (summary.gaps & ~kGapsOfEverySearch) == 0);
  return is_covered && failures.empty() ? Exhausted::all_pass : Exhausted::unknown;
}

void exhaust_fewer_preemptions(Reducer& reducer, std::uint64_t last_work) {
  const std::uint64_t preemptions = reducer.complexity().preemptions;
  // There are more schedules with one preemption than a run has steps.
  if (preemptions < 2 || reducer.complexity().events * reducer.work_of_a_run() > budget::kProofs)
    return;
  std::uint64_t runs = 0;
  if (exhaust(reducer, {.strategy = "dfs", .preemptions = preemptions - 1, .keeps_inputs = true},
              reducer.whole_plan({}), last_work, runs) == Exhausted::all_pass)
    reducer.note_fewest_preemptions(runs);
}

void exhaust_fewer_calls(Reducer& reducer, std::uint64_t last_work) {
  const std::vector<PlacedCall> calls = reducer.best().calls();
  // That each of two threads needs its one call goes without saying.
  if (calls.size() <= 2 || calls.size() > kMostCallsOfAProof) return;
  std::uint64_t runs = 0;
  bool all_pass = true;
  for (const PlacedCall& call : calls) {
    Plan plan = reducer.whole_plan({});
    plan.scenario = apply(reducer.best(), {.calls = {call.id}}).scenario;
    plan.scenario.pacing = reducer.baseline().pacing;
    const Exhausted result =
        exhaust(reducer, {.strategy = "dpor", .keeps_inputs = true}, plan, last_work, runs);
    if (result == Exhausted::took_a_run) return;
    all_pass &= result == Exhausted::all_pass;
  }
  if (all_pass) reducer.note_fewest_calls(runs);
}

}  // namespace

void prove_minimal(Reducer& reducer) {
  const Complexity before = reducer.complexity();
  const std::uint64_t start = reducer.work();
  exhaust_fewer_calls(reducer, start + budget::kProofs / kShareOfTheCalls);
  if (reducer.complexity() == before) exhaust_fewer_preemptions(reducer, start + budget::kProofs);
}

}  // namespace stressmin
