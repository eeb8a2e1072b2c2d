// The passes that try every schedule, where a test is small enough for that. Each either finds a
// simpler failure, or shows that there is none of its kind.

#include <set>

#include "ddmin/passes/passes.hpp"
#include "search/batch_planner.hpp"

namespace stressmin {
namespace {

/// These buy about two seconds of runs, and a tenth of a second.
constexpr std::uint64_t kEffortOfAProof = 800;
constexpr std::uint64_t kEffortOfSmallerTests = 40;

constexpr std::size_t kMostCallsOfAProof = 12;

enum class Exhausted : std::uint8_t { all_pass, took_a_run, unknown };

/// Offers the reducer each distinct failure of the plan. `left` is the number of runs that it may
/// still make.
Exhausted exhaust(Reducer& reducer, const PlannerSettings& settings, const Plan& plan,
                  std::uint64_t& left) {
  const Testbed& testbed = reducer.testbed();
  BatchPlanner planner(settings, nullptr, plan, Batch::Goal::problem);
  std::set<std::uint64_t> failures;  // by their signatures
  for (;;) {
    Batch& batch = planner.next_batch(left, testbed.processes.reuses_processes());
    if (batch.count == 0) break;
    left -= batch.count;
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

}  // namespace

void exhaust_fewer_preemptions(Reducer& reducer) {
  const std::uint64_t preemptions = reducer.complexity().preemptions;
  if (preemptions < 2 || !reducer.is_first_try()) return;
  const std::uint64_t budget =
      reducer.testbed().costs.affordable_runs(reducer.baseline().steps, kEffortOfAProof);
  std::uint64_t left = budget;
  if (exhaust(reducer, {.strategy = "dfs", .preemptions = preemptions - 1, .keeps_inputs = true},
              reducer.whole_plan({}), left) == Exhausted::all_pass)
    reducer.note_fewest_preemptions(budget - left);
}

void exhaust_fewer_calls(Reducer& reducer) {
  const std::vector<PlacedCall> calls = reducer.best().calls();
  // That each of two threads needs its one call goes without saying.
  if (calls.size() <= 2 || calls.size() > kMostCallsOfAProof || !reducer.is_first_try()) return;
  const std::uint64_t budget =
      reducer.testbed().costs.affordable_runs(reducer.baseline().steps, kEffortOfSmallerTests);
  std::uint64_t left = budget;
  bool all_pass = true;
  for (const PlacedCall& call : calls) {
    Plan plan = reducer.whole_plan({});
    plan.scenario = apply(reducer.best(), {.calls = {call.id}}).scenario;
    plan.scenario.pacing = reducer.baseline().pacing;
    const Exhausted result =
        exhaust(reducer, {.strategy = "dpor", .keeps_inputs = true}, plan, left);
    if (result == Exhausted::took_a_run) return;
    all_pass &= result == Exhausted::all_pass;
  }
  if (all_pass) reducer.note_fewest_calls(budget - left);
}

}  // namespace stressmin
