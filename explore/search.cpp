#include "explore/search.hpp"

#include <algorithm>
#include <unordered_set>

#include "explore/campaign.hpp"
#include "explore/hazards.hpp"
#include "replay/divergence.hpp"
#include "trace/error.hpp"

namespace stressmin {
namespace {

/// A presumed livelock stands only if the run is still stuck after this many steps of yielding.
constexpr std::uint64_t kLongStall = 10'000'000;

class Search {
 public:
  Search(Executor& executor, const SearchOptions& options)
      : executor_(executor),
        options_(options),
        campaign_(options.strategy, options.settings,
                  {.scenario = {.liberties = options.liberties}, .limits = options.limits},
                  options.keeps_going ? Series::Goal::problem : Series::Goal::trouble),
        hazards_(options.wants_suspicions) {}

  Summary run() {
    const Shard shard = options_.settings.shard;
    std::uint64_t left =
        options_.runs / shard.count + (shard.index < options_.runs % shard.count ? 1 : 0);
    for (;;) {
      Series& batch = campaign_.next_batch(left, executor_.reuses_processes());
      if (batch.count == 0 || !run_batch(batch)) break;
      left -= batch.count;
    }
    Summary summary = campaign_.summary();
    summary.found_by = found_by_;
    hazards_.describe(executor_, summary);
    return summary;
  }

 private:
  /// Returns whether the search goes on.
  bool run_batch(Series& batch) {
    for (std::uint64_t first = batch.first, end = first + batch.count; first < end;) {
      const SeriesResult result = executor_.run_series(batch.part(first, end), options_.deadline);
      campaign_.learn(first, result);
      hazards_.note(batch, result.sightings);
      for (const Sighting& sighting : result.sightings) look_at(batch, sighting);
      if (options_.on_progress) options_.on_progress(campaign_.summary());
      if (!result.reached) return result.complete;
      first = *result.reached;
      if (!examine(batch, first)) continue;
      campaign_.count(first++);
      if (!options_.keeps_going) return false;
    }
    return true;
  }

  void look_at(Series& batch, const Sighting& sighting) {
    if (sighting.kind == Sighting::Kind::overflow && options_.limits.races_fail_test) {
      options_.on_warning(
          "some runs are too large for the race detector, which checked only their first part");
    }
    if (sighting.kind != Sighting::Kind::failure || signatures_.contains(sighting.key) ||
        executor_.interrupted())
      return;
    if (examine(batch, sighting.run)) signatures_.insert(sighting.key);
  }

  /// Records a run that did not pass. Returns false if it was no failure after all, and the search
  /// has been changed so that this does not happen again.
  bool examine(Series& batch, std::uint64_t run) {
    batch.select(run);
    Plan plan = batch.plan;
    plan.scrutiny = Scrutiny::check;
    Outcome outcome = executor_.run(plan);
    if (outcome.ending == Ending::passed) return distrust_shared_processes();
    if (outcome.ending != Ending::failed) throw Error(outcome.problem);
    if (outcome.presumed_livelock && plan.limits.stall < kLongStall &&
        ends_with_more_patience(batch.part(run, run + 1))) {
      batch.plan.limits.stall = kLongStall;
      return false;
    }
    const Failure& failure = *outcome.run.failure;
    if (std::ranges::any_of(failures_, [&](const Failure& known) {
          return same_failure(known, failure) || same_failure(failure, known);
        })) {
      return true;
    }
    if (failures_.empty()) found_by_ = campaign_.strategy_of(run);
    failures_.push_back(failure);
    Finding finding = confirm(executor_, plan, std::move(outcome.run));
    hazards_.add(finding.run);
    options_.on_finding(std::move(finding));
    return true;
  }

  bool distrust_shared_processes() {
    if (!executor_.isolate_runs()) {
      throw Error("a run failed once and passed when repeated" + std::string(kLikelyCauses));
    }
    options_.on_warning(
        "a failure did not repeat in a fresh process, so runs leave state behind or disturb each "
        "other; from here on each run has a process of its own, one at a time");
    return false;
  }

  bool ends_with_more_patience(Series series) {
    series.goal = Series::Goal::pass;
    series.plan.limits.stall = kLongStall;
    return executor_.run_series(series, Deadline::max()).reached.has_value();
  }

  Executor& executor_;
  const SearchOptions& options_;
  Campaign campaign_;
  HazardList hazards_;
  std::vector<Failure> failures_;
  std::unordered_set<std::uint64_t> signatures_;
  std::string_view found_by_;
};

}  // namespace

Finding confirm(Executor& executor, const Plan& plan, Run run) {
  Finding finding{plan.scenario, plan.limits, std::move(run)};
  finding.scenario.keep_picks_of(finding.run);
  executor.annotate(finding.run);
  replay_exactly(executor, finding.scenario, finding.limits, finding.run);
  return finding;
}

Summary search(Executor& executor, const SearchOptions& options) {
  return Search(executor, options).run();
}

}  // namespace stressmin
