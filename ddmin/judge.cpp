#include "ddmin/judge.hpp"

#include <algorithm>

namespace stressmin {
namespace {

/// The original is looked at once, and all that follows rests on it.
constexpr std::uint64_t kEffortForOriginal = 8;
/// Giving up on a passing schedule costs both rules, so it is looked for at length.
constexpr std::uint64_t kEffortForAPassingRun = 200;

bool is_race(const Specimen& specimen) {
  return specimen.failing.failure->kind == FailureKind::race;
}

/// The order in which threads started, and in which calls began or ended.
Schedule recorded_order(const Run& run, EventKind edge) {
  Schedule schedule{.strategy = Strategy::serial, .guide = {.threads = run.threads}};
  for (const Event& event : run.events) {
    if (event.kind != edge && event.kind != EventKind::start) continue;
    schedule.guide.steps.push_back(
        {.thread = event.thread, .kind = event.kind == edge ? EventKind::call_begin : event.kind});
  }
  return schedule;
}

}  // namespace

Judge::Judge(Executor& executor, Specimen& original, const Limits& limits) : executor_(executor) {
  if (is_race(original)) {
    schedule_dependent_ = find_passing_run(original, limits, kEffortForOriginal).has_value();
    run_past_races(original, limits);
    return;
  }
  if (original.failing.failure->testimony) {
    admits(original, limits);
    schedule_dependent_ = !original.passing.events.empty();
    return;
  }
  Survey survey = survey_serial_orders(original, limits, kEffortForOriginal);
  passes_serially_ = !survey.fails_serially;
  if (!survey.passing) survey.passing = find_passing_run(original, limits, kEffortForAPassingRun);
  schedule_dependent_ = survey.passing.has_value();
  if (survey.passing) original.passing = std::move(*survey.passing);
}

bool Judge::admits(Specimen& specimen, const Limits& limits) {
  if (specimen.failing.failure->testimony) {
    specimen.passing = find_passing_run(specimen, limits, 1).value_or(Run());
    return true;
  }
  if (is_race(specimen)) run_past_races(specimen, limits);
  if (!schedule_dependent_ || is_race(specimen)) return true;
  Survey survey;
  if (passes_serially_) survey = survey_serial_orders(specimen, limits, 1);
  if (survey.fails_serially) return false;
  if (!survey.passing) survey.passing = find_passing_run(specimen, limits, 1);
  if (survey.passing) specimen.passing = std::move(*survey.passing);
  return survey.passing.has_value();
}

void Judge::run_past_races(Specimen& specimen, Limits limits) {
  limits.races_fail_test = false;
  specimen.passing = executor_.run({specimen.scenario, {.strategy = Strategy::serial}, limits}).run;
}

Judge::Survey Judge::survey_serial_orders(const Specimen& specimen, const Limits& limits,
                                          std::uint64_t effort) {
  const auto is_serial_failure = [](const Outcome& outcome) {
    return outcome.ending != Ending::passed && !outcome.calls_overlapped;
  };
  Series series{
      .plan = {specimen.scenario, recorded_order(specimen.failing, EventKind::call_begin), limits},
      .goal = Series::Goal::serial_trouble};
  Outcome outcome = executor_.run(series.plan);
  Survey survey{.fails_serially = is_serial_failure(outcome)};
  const std::uint64_t events = outcome.run.events.size();
  if (outcome.ending == Ending::passed) survey.passing = std::move(outcome.run);
  if (!survey.fails_serially && !specimen.failing.calls.empty()) {
    series.plan.schedule = recorded_order(specimen.failing, EventKind::call_end);
    survey.fails_serially = executor_.run_series(series, Deadline::max()).reached.has_value();
  }
  if (survey.fails_serially) return survey;
  // Even a large test gets a few orders of each variant, and a small one nearly all that it has.
  constexpr std::uint64_t kFewestOrders = 4;
  constexpr std::uint64_t kOrdersOfASmallTest = 24;
  series.plan.schedule = {.strategy = Strategy::serial};
  series.count = std::max(executor_.affordable_runs(events, effort),
                          events < 5000 ? kOrdersOfASmallTest : kFewestOrders);
  survey.fails_serially = executor_.run_series(series, Deadline::max()).reached.has_value();
  return survey;
}

std::optional<Run> Judge::find_passing_run(const Specimen& specimen, const Limits& limits,
                                           std::uint64_t effort) {
  constexpr std::uint64_t kFewestRuns = 8;
  for (const Strategy strategy : {Strategy::serial, Strategy::random}) {
    Series series{
        .plan = {specimen.scenario, {.strategy = strategy}, limits},
        .goal = Series::Goal::pass,
        .count = std::max(executor_.affordable_runs(specimen.failing.events.size(), effort),
                          kFewestRuns)};
    const SeriesResult result = executor_.run_series(series, Deadline::max());
    if (!result.reached) continue;
    series.select(*result.reached);
    Outcome outcome = executor_.run(series.plan);
    if (outcome.ending == Ending::passed) return std::move(outcome.run);
  }
  return std::nullopt;
}

}  // namespace stressmin
