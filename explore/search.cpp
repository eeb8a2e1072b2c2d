#include "explore/search.hpp"

#include <algorithm>

#include "replay/divergence.hpp"
#include "trace/error.hpp"

namespace stressmin {
namespace {

/// Small at first, since many bugs show at once, and never so large that progress stands still.
constexpr std::uint64_t kFirstBatch = 8;
constexpr std::uint64_t kLargestBatch = 16'384;

/// A presumed livelock stands only if the run is still stuck after this many steps of yielding.
constexpr std::uint64_t kLongStall = 10'000'000;

bool ends_with_more_patience(Executor& executor, Series series, std::uint64_t run) {
  series.first = run;
  series.count = 1;
  series.goal = Series::Goal::pass;
  series.plan.limits.stall = kLongStall;
  return executor.run_series(series, Deadline::max()).reached.has_value();
}

}  // namespace

Finding confirm(Executor& executor, const Plan& plan, Run run) {
  Finding finding{plan.scenario, plan.limits, std::move(run)};
  finding.scenario.keep_picks_of(finding.run);
  executor.annotate(finding.run);
  replay_exactly(executor, finding.scenario, finding.limits, finding.run);
  return finding;
}

std::optional<Finding> search(Executor& executor, const SearchOptions& options) {
  Series series{.plan = {.scenario = {.liberties = options.liberties}, .limits = options.limits},
                .seed = options.seed,
                .vary_scenario = true};
  for (std::uint64_t batch = kFirstBatch; series.first < options.runs;
       batch = std::min(2 * batch, kLargestBatch)) {
    series.count = std::min(batch, options.runs - series.first);
    const SeriesResult result = executor.run_series(series, options.deadline);
    if (options.on_progress) options.on_progress();
    if (!result.reached && !result.complete) break;
    series.first = result.reached.value_or(series.first + series.count);
    if (!result.reached) continue;

    series.select(series.first);
    Outcome outcome = executor.run(series.plan);
    if (outcome.ending == Ending::passed) {
      if (!executor.isolate_runs()) {
        throw Error("a run failed once and passed when repeated" + std::string(kLikelyCauses));
      }
      options.on_warning(
          "a failure did not repeat in a fresh process, so runs leave state behind or disturb each "
          "other; from here on each run has a process of its own, one at a time");
      continue;
    }
    if (outcome.ending != Ending::failed) throw Error(outcome.problem);
    if (outcome.presumed_livelock && series.plan.limits.stall < kLongStall &&
        ends_with_more_patience(executor, series, series.first)) {
      series.plan.limits.stall = kLongStall;
      continue;
    }
    return confirm(executor, series.plan, std::move(outcome.run));
  }
  return std::nullopt;
}

}  // namespace stressmin
