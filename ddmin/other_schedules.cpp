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

Plan OtherSchedules::plan_for(const Specimen& specimen, Schedule schedule,
                              const Limits& limits) const {
  Plan plan{specimen.scenario, std::move(schedule), limits};
  plan.scenario.pacing = pacing_;
  plan.windows.spans = {
      {0, specimen.failing.is_whole() ? kept_of_a_passing_run(specimen.failing) : 0}};
  return plan;
}

Run OtherSchedules::run_serially(const Specimen& specimen, const Limits& limits) {
  return executor_.run(plan_for(specimen, {strategy::Serial()}, limits)).run;
}

OtherSchedules::SerialResults OtherSchedules::try_serial_orders(const Specimen& specimen,
                                                                const Limits& limits,
                                                                std::uint64_t effort) {
  Series series{
      .plan = plan_for(specimen, recorded_order(specimen.failing, EventKind::call_begin), limits),
      .goal = Series::Goal::serial_trouble};
  Outcome outcome = executor_.run(series.plan);
  SerialResults results{.any_fails = !passes(outcome) && !outcome.calls_overlapped};
  const std::uint64_t events = outcome.steps;
  if (passes(outcome)) results.passing = std::move(outcome.run);
  if (!results.any_fails && !specimen.failing.calls.empty() && specimen.failing.is_whole()) {
    series.plan.schedule = recorded_order(specimen.failing, EventKind::call_end);
    results.any_fails = executor_.run_series(series).reached.has_value();
  }
  if (results.any_fails || events > kMostEventsKept) return results;

  // Even a large test gets a few orders of each variant, and a small one nearly all that it has.
  constexpr std::uint64_t kFewestOrders = 4;
  constexpr std::uint64_t kOrdersOfASmallTest = 24;
  series.plan.schedule = {strategy::Serial()};
  series.count = std::max(executor_.affordable_runs(events, effort),
                          events < 5000 ? kOrdersOfASmallTest : kFewestOrders);
  results.any_fails = executor_.run_series(series).reached.has_value();
  return results;
}

std::optional<Run> OtherSchedules::find_passing_run(const Specimen& specimen, const Limits& limits,
                                                    std::uint64_t effort) {
  const std::uint64_t events = specimen.failing.totals.events;
  const std::uint64_t fewest = events > kMostEventsKept ? 2 : 8;
  for (const Strategy& each : {Strategy(strategy::Serial()), Strategy(strategy::Sampled())}) {
    Series series{.plan = plan_for(specimen, {each}, limits),
                  .goal = is_long_ ? Series::Goal::pass_so_far : Series::Goal::pass,
                  .count = std::max(executor_.affordable_runs(events, effort), fewest)};
    const SeriesResult result = executor_.run_series(series);
    tried_on_original_ += effort > kEffortForACandidate ? result.runs : 0;
    if (!result.reached) continue;
    series.select(*result.reached);
    Outcome outcome = executor_.run(series.plan);
    if (passes(outcome)) return std::move(outcome.run);
  }
  return std::nullopt;
}

}  // namespace stressmin
