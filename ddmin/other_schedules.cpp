#include "ddmin/other_schedules.hpp"

#include <algorithm>

namespace stressmin {
namespace {

/// Returns the order in which threads started, and in which calls began or ended.
Schedule recorded_order(const Run& run, EventKind edge) {
  if (!run.is_whole()) return {strategy::Exact()};
  Guide order{.threads = run.threads};
  for (const Event& event : run.events) {
    if (event.kind != edge && event.kind != EventKind::start) continue;
    order.steps.push_back(
        {.thread = event.thread, .kind = event.kind == edge ? EventKind::call_begin : event.kind});
  }
  return {strategy::Serial{std::move(order)}};
}

}  // namespace

Plan OtherSchedules::plan_for(const TestCase& test_case, Schedule schedule,
                              const Limits& limits) const {
  Plan plan{test_case.scenario, std::move(schedule), limits};
  plan.scenario.pacing = pacing_;
  plan.kept.spans = {
      {0, test_case.failing.is_whole() ? kept_of_a_passing_run(test_case.failing) : 0}};
  return plan;
}

Run OtherSchedules::run_serially(const TestCase& test_case, const Limits& limits) {
  return testbed_.executor.run(plan_for(test_case, {strategy::Serial()}, limits)).run;
}

OtherSchedules::SerialResults OtherSchedules::try_serial_orders(const TestCase& test_case,
                                                                const Limits& limits,
                                                                std::uint64_t effort) {
  Batch batch{
      .plan = plan_for(test_case, recorded_order(test_case.failing, EventKind::call_begin), limits),
      .goal = Batch::Goal::serial_trouble};
  Outcome outcome = testbed_.executor.run(batch.plan);
  SerialResults results{.any_fails = !passes(outcome) && !outcome.calls_overlapped};
  const std::uint64_t events = outcome.steps;
  if (passes(outcome)) results.passing = std::move(outcome.run);
  if (!results.any_fails && !test_case.failing.calls.empty() && test_case.failing.is_whole()) {
    batch.plan.schedule = recorded_order(test_case.failing, EventKind::call_end);
    results.any_fails = testbed_.executor.run_batch(batch).reached.has_value();
  }
  if (results.any_fails || events > kMostEventsKept) return results;

  // Even a large test gets a few orders of each variant, and a small one nearly all that it has.
  constexpr std::uint64_t kFewestOrders = 4;
  constexpr std::uint64_t kOrdersOfASmallTest = 24;
  batch.plan.schedule = {strategy::Serial()};
  batch.count = std::max(testbed_.costs.affordable_runs(events, effort),
                         events < 5000 ? kOrdersOfASmallTest : kFewestOrders);
  results.any_fails = testbed_.executor.run_batch(batch).reached.has_value();
  return results;
}

std::optional<Run> OtherSchedules::find_passing_run(const TestCase& test_case, const Limits& limits,
                                                    std::uint64_t effort) {
  const std::uint64_t events = test_case.failing.totals.events;
  const std::uint64_t fewest = events > kMostEventsKept ? 2 : 8;
  // Under fixed priorities, a thread and those that serve it can run to its end before another
  // begins.
  for (const Strategy& each : {Strategy(strategy::Serial()), Strategy(strategy::Sampled()),
                               Strategy(strategy::Sampled{Sampler::pct})}) {
    Batch batch{.plan = plan_for(test_case, {each}, limits),
                .goal = is_long_ ? Batch::Goal::pass_so_far : Batch::Goal::pass,
                .count = std::max(testbed_.costs.affordable_runs(events, effort), fewest)};
    const BatchResult result = testbed_.executor.run_batch(batch);
    tried_on_original_ += effort > kEffortForACandidate ? result.runs : 0;
    if (!result.reached) continue;
    batch.select(*result.reached);
    Outcome outcome = testbed_.executor.run(batch.plan);
    if (passes(outcome)) return std::move(outcome.run);
  }
  return std::nullopt;
}

}  // namespace stressmin
