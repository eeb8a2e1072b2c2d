#include "explore/retest.hpp"

#include <algorithm>

#include "trace/error.hpp"

namespace stressmin {
namespace {

/// Each kind of search gets a few hundredths of a second, or a few tenths where runs are dear.
constexpr std::uint64_t kEffort = 100;

std::optional<Finding> finding_of(Executor& executor, const Plan& plan) {
  Outcome outcome = executor.run(plan);
  if (outcome.ending == Ending::passed) return std::nullopt;
  if (outcome.ending != Ending::failed) throw Error(outcome.problem);
  return confirm(executor, plan, std::move(outcome.run));
}

}  // namespace

std::optional<Finding> retest(Executor& executor, const Trace& trace) {
  Schedule guided{.strategy = Strategy::guided, .guide = guide_of(trace.run)};
  for (Step& step : guided.guide.steps) step.site = Site::any;  // all code has moved
  if (auto finding = finding_of(executor, {trace.scenario, guided, trace.limits})) return finding;

  const RunSize size = size_of(trace.run);
  guided.preemptions = 2;
  const Schedule sparse = sparse_schedule(
      trace.run, static_cast<std::uint32_t>(std::clamp<std::uint64_t>(size.preemptions + 1, 2, 4)));
  for (const Schedule& schedule : {guided, sparse, Schedule{}}) {
    Series series{.plan = {trace.scenario, schedule, trace.limits},
                  .seed = trace.seed,
                  .count = executor.affordable_runs(size.events, kEffort)};
    const SeriesResult result = executor.run_series(series, Deadline::max());
    if (!result.complete) throw Error("interrupted before the search near the trace was done");
    if (!result.reached) continue;
    series.select(*result.reached);
    if (auto finding = finding_of(executor, series.plan)) return finding;
  }
  return std::nullopt;
}

}  // namespace stressmin
