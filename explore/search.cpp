#include "explore/search.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "explore/batch_planner.hpp"
#include "explore/coverage_log.hpp"
#include "explore/repetition.hpp"
#include "explore/report_collector.hpp"
#include "explore/weak_failures.hpp"
#include "os/error.hpp"
#include "replay/divergence.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

using namespace std::chrono_literals;

/// However short the time is, a short test gets its first runs.
constexpr auto kLeastTime = 200ms;

/// What has been found is described even when the time is up, for this long.
constexpr auto kTimeToDescribe = 5s;

class Search {
 public:
  Search(Executor& executor, const SearchOptions& options)
      : executor_(executor),
        options_(options),
        batches_(options.settings, options.generator,
                 {.scenario = {.nondeterminism = options.nondeterminism,
                               .parameters = options.settings.setting.parameters},
                  .schedule = {.noise = options.settings.setting.noise},
                  .limits = options.limits,
                  .coverage_options = options.coverage_options},
                 options.keeps_going ? Batch::Goal::problem : Batch::Goal::trouble),
        reports_found_(options.wants_suspicions),
        coverage_(options.coverage_options) {}

  Summary run() {
    const Shard shard = options_.settings.shard;
    std::uint64_t left =
        options_.runs / shard.count + (shard.index < options_.runs % shard.count ? 1 : 0);
    const ScopedDeadline limited(
        executor_, std::max(options_.deadline, std::chrono::steady_clock::now() + kLeastTime));
    for (;;) {
      Batch& batch = batches_.next_batch(left, executor_.reuses_processes());
      if (batch.count == 0 || !run_batch(batch)) break;
      executor_.set_deadline(options_.deadline);
      left -= batch.count;
      if (options_.is_pointless && options_.is_pointless()) break;
      if (options_.needs_threads && batches_.is_sequential()) break;
      if (options_.ends_at_saturation && coverage_.is_saturated(batch.first + batch.count)) break;
    }
    Summary summary = batches_.summary();
    summary.found_by = found_by_;
    summary.occurrences = occurrences_;
    if (failures_.empty() && (seems_endless_ || summary.runs == summary.cut_runs))
      summary.unfinished = std::move(stopped_);
    executor_.set_deadline(std::chrono::steady_clock::now() + kTimeToDescribe);
    reports_found_.describe(executor_, summary);
    executor_.set_deadline(Deadline::max());
    if (!options_.coverage_options.metrics.empty() && !summary.tuning)
      summary.coverage = coverage_.describe(executor_, summary.runs);
    return summary;
  }

 private:
  struct KnownFailure {
    Failure failure;
    std::set<std::string> stuck_places;
  };

  /// Returns whether the search goes on.
  bool run_batch(Batch& batch) {
    for (std::uint64_t first = batch.first, end = first + batch.count; first < end;) {
      Batch part = batch.part(first, end);
      BatchResult result = executor_.run_batch(part);
      batches_.learn(first, result);
      reports_found_.note(batch, result.feedback);
      if (!options_.settings.tuning) coverage_.note(batch, result.feedback);
      for (const Feedback& item : result.feedback) look_at(batch, part, item);
      if (options_.on_progress) options_.on_progress(batches_.summary());
      if (!result.reached) {
        seems_endless_ = result.stopped && batches_.seems_endless(result.number_of_stopped,
                                                                  result.stopped->totals.events);
        if (!result.complete) stopped_ = std::move(result.stopped).value_or(Run());
        return result.complete;
      }
      first = *result.reached;
      if (!examine(batch, part, first, result.steps_of_reached, false, result.failure_of_reached))
        continue;
      batches_.count(first++);
      if (!options_.keeps_going) return false;
    }
    return true;
  }

  void look_at(Batch& batch, Batch& part, const Feedback& item) {
    const bool races_fail_test = options_.limits.races_fail_test;
    if (races_fail_test && item.as<feedback::Overflow>() != nullptr)
      options_.on_warning(warning::RunsTooLargeToCheck());
    if (const auto* detected = item.as<feedback::Detected>();
        detected != nullptr && races_fail_test && !options_.wants_suspicions &&
        detected->kind == DetectorReport::Kind::race_of_moves)
      options_.on_warning(warning::MovesMayRace());
    if (executor_.interrupted()) return;
    if (const auto* fatal = item.as<feedback::FailsSerially>();
        fatal != nullptr && fatal->also_failed_concurrently &&
        fatal_methods_.insert(fatal->method).second)
      warn_of_serial_failure<warning::TestsFailSerially>(batch, item.run);
    if (item.as<feedback::StuckAtLock>() != nullptr && !std::exchange(has_seen_stuck_lock_, true))
      warn_of_serial_failure<warning::CallBlocksOnMutex>(batch, item.run);
    const auto* failed = item.as<feedback::Failed>();
    if (failed == nullptr) return;
    if (const auto known = signatures_.find(failed->signature); known != signatures_.end()) {
      ++occurrences_[known->second];
    } else if (const std::optional<std::size_t> failure =
                   examine(batch, part, item.run, 0, failed->is_generated)) {
      signatures_.emplace(failed->signature, *failure);
    }
  }

  /// The failure may be a broken precondition, or a bug that needs no second thread.
  template <class Warning>
  void warn_of_serial_failure(Batch& batch, std::uint64_t number) {
    batch.select(number);
    Plan plan = batch.plan;
    plan.skips_linearizability_check = true;
    const ScopedDeadline unstoppable(executor_, std::nullopt);
    Run run = executor_.run(plan).run;
    if (!run.failure) return;
    executor_.annotate(run);
    options_.on_warning(Warning{*run.failure});
  }

  /// Records a run that did not pass, and returns which of the distinct failures it is. Or else it
  /// was no failure after all, and the search has been changed so that this does not happen again.
  /// `part` is the batch as it was when the run was made, and `steps` is 0 if it is not known.
  std::optional<std::size_t> examine(Batch& batch, Batch& part, std::uint64_t run,
                                     std::uint64_t steps, bool is_new = false,
                                     const std::optional<Failure>& seen = std::nullopt) {
    part.select(run);
    Plan plan = part.plan;
    plan.analysis_level = AnalysisLevel::check;
    plan.windows = windows_for(steps);
    // The run has ended before, so this one must not go on much longer.
    if (steps != 0) plan.limits.events = std::min(plan.limits.events, 2 * steps + kShortRun);
    Outcome outcome = [&] {
      const ScopedDeadline unstoppable(executor_, std::nullopt);
      const std::vector<std::string> leftovers = executor_.leftovers();
      Outcome repeated = executor_.run(plan);
      if (repeated.ending <= Ending::cut) check_leftovers(executor_, leftovers, plan, repeated);
      return repeated;
    }();
    if (outcome.ending == Ending::passed || outcome.ending == Ending::cut ||
        (outcome.ending == Ending::failed && seen && !may_be_same(*seen, *outcome.run.failure))) {
      const ScopedDeadline unstoppable(executor_, std::nullopt);
      if (!executor_.isolate_runs())
        report_unsteady_run(executor_, plan, seen, steps, std::move(outcome));
      options_.on_warning(
          warning::RunsDisturbEachOther{seen ? describe_briefly(*seen) : "of one run"});
      return std::nullopt;
    }
    if (outcome.ending != Ending::failed) throw Error(outcome.problem);
    if (outcome.run.totals.weak_choices > 0) {
      const ScopedDeadline extended(
          executor_,
          std::max(options_.deadline, std::chrono::steady_clock::now() + kTimeToDescribe));
      strengthen_model(executor_, plan, outcome);
    }
    if (is_refuted(batch, plan, outcome)) return std::nullopt;
    if (!outcome.run.failure->waiters.empty()) executor_.annotate(outcome.run);
    const KnownFailure found{*outcome.run.failure, stuck_places(outcome.run)};
    const auto same = std::ranges::find_if(failures_, [&](const KnownFailure& known) {
      return !is_new && known.stuck_places == found.stuck_places &&
             same_failure(known.failure, found.failure);
    });
    const auto index = static_cast<std::size_t>(same - failures_.begin());
    if (same != failures_.end()) {
      ++occurrences_[index];
      return index;
    }
    occurrences_.push_back(1);
    if (failures_.empty()) found_by_ = batches_.strategy_of(run);
    failures_.push_back(found);
    executor_.annotate(outcome.run);
    reports_found_.add(outcome.run);
    options_.on_finding(confirm(executor_, plan, std::move(outcome.run)));
    return index;
  }

  /// If the failure is owed to the search's own haste, the later runs are made with less.
  bool is_refuted(Batch& batch, const Plan& plan, Outcome& outcome) {
    const ScopedDeadline extended(
        executor_, std::max(options_.deadline, std::chrono::steady_clock::now() + kTimeToDescribe));
    const std::optional<Plan> passing = refute(executor_, plan, outcome);
    if (!passing) return false;
    batch.plan.limits.stall = std::max(batch.plan.limits.stall, passing->limits.stall);
    if (passing->limits.memory != plan.limits.memory) {
      batch.plan.limits.memory = passing->limits.memory;
      options_.on_warning(warning::RacesOrderThreads());
      executor_.annotate(outcome.run);
      reports_found_.add(outcome.run);
    }
    for (const StackHash place :
         std::span(passing->limits.fresh_places).subspan(plan.limits.fresh_places.size()))
      batch.plan.limits.fresh_places.push_back(place);
    if (outcome.run.totals.weak_choices > 0) batches_.note_model_change();
    std::vector<std::string>& expected = batch.plan.limits.pass_rule.expected_checks;
    for (const std::string& check : passing->limits.pass_rule.expected_checks) {
      if (std::ranges::count(expected, check) == 0) expected.push_back(check);
    }
    if (passing->scenario.pacing.pace != plan.scenario.pacing.pace)
      batch.least_pace = std::max(batch.least_pace, passing->scenario.pacing.pace);
    return true;
  }

  Executor& executor_;
  const SearchOptions& options_;
  BatchPlanner batches_;
  ReportCollector reports_found_;
  CoverageLog coverage_;
  std::vector<KnownFailure> failures_;
  std::vector<std::uint64_t> occurrences_;
  std::unordered_map<std::uint64_t, std::size_t> signatures_;
  std::unordered_set<std::uint64_t> fatal_methods_;
  bool has_seen_stuck_lock_ = false;
  std::string_view found_by_;
  std::optional<Run> stopped_;  // when the time ran out
  bool seems_endless_ = false;
};

}  // namespace

Summary search(Executor& executor, const SearchOptions& options) {
  return Search(executor, options).run();
}

}  // namespace stressmin
