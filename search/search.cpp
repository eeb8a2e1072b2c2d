#include "search/search.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "os/error.hpp"
#include "replay/divergence.hpp"
#include "search/batch_planner.hpp"
#include "search/coverage_log.hpp"
#include "search/repetition.hpp"
#include "search/report_collector.hpp"
#include "search/weak_failures.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

using namespace std::chrono_literals;

/// A failure that has been seen is examined even when the time is up, for this long.
constexpr auto kTimeToExamine = 5s;

/// Other work after the end, such as describing races, may take this long and a tenth of the time.
constexpr auto kTimeToFinish = 700ms;

/// With a shorter limit than this, threads could starve too long for a verdict.
constexpr std::uint64_t kLeastEndlessLimit = 1 << 13;

/// A race of weak orders waits for so many runs or steps, which take some hundredths of a second.
constexpr std::uint64_t kRunsAfterARace = 1000;
constexpr std::uint64_t kStepsAfterARace = 4'000'000;

class Search {
 public:
  Search(const Testbed& testbed, const SearchOptions& options)
      : testbed_(testbed),
        options_(options),
        batches_(options.settings, options.generator,
                 {.scenario = {.nondeterminism = options.nondeterminism,
                               .parameters = options.settings.setting.parameters},
                  .schedule = {.noise = options.settings.setting.noise},
                  .limits = options.limits,
                  .coverage_options = options.coverage_options},
                 options.keeps_going ? Batch::Goal::problem : Batch::Goal::trouble),
        known_(options.suppressions, options.accepts_all),
        reports_found_(options.wants_suspicions, known_),
        coverage_(options.coverage_options) {}

  Summary run() {
    const Shard shard = options_.settings.shard;
    std::uint64_t left =
        options_.runs / shard.count + (shard.index < options_.runs % shard.count ? 1 : 0);
    const ScopedDeadline limited(testbed_.time,
                                 std::max(options_.deadline, start_ + kLeastSearchTime));
    for (;;) {
      Batch& batch = batches_.next_batch(left, testbed_.processes.reuses_processes());
      batch.plan.limits.weak_races_fail_test &= !postponed_race_;
      if (batch.count == 0 || !run_batch_in_its_time(batch)) break;
      testbed_.time.set(options_.deadline);
      left -= batch.count;
      if (postponed_race_ && (batches_.runs() > postponed_race_->last_run ||
                              batches_.steps() > postponed_race_->last_step))
        break;
      if (options_.is_pointless && options_.is_pointless()) break;
      if (options_.needs_threads && batches_.is_sequential()) break;
      if (options_.ends_at_saturation && coverage_.is_saturated(batch.first + batch.count)) break;
    }
    if (postponed_race_ && failures_.empty()) report(std::move(postponed_race_->finding));
    if (postponed_stall_ && failures_.empty()) report(std::move(*postponed_stall_));
    if (options_.settings.corpus != nullptr) batches_.store(*options_.settings.corpus);
    Summary summary = batches_.summary();
    summary.found_by = found_by_;
    summary.occurrences = occurrences_;
    if (failures_.empty() && (seems_endless_ || summary.runs == summary.cut_runs))
      summary.unfinished = std::move(stopped_);
    testbed_.time.set(failures_.empty() && !summary.unfinished
                          ? time_to_finish()
                          : std::max(time_to_finish(), now() + kTimeToFinish));
    reports_found_.describe(testbed_, summary);
    summary.suppressed = known_.counts();
    if (has_suppressed_failure_) summary.exhaustion.reset();
    testbed_.time.set(Deadline::max());
    if (!options_.coverage_options.metrics.empty() && !summary.tuning)
      summary.coverage = coverage_.describe(testbed_, summary.runs);
    return summary;
  }

 private:
  struct KnownFailure {
    Failure failure;
    std::set<std::string> stuck_places;
  };

  struct Finding {
    Plan plan;
    Run run;
    std::string_view strategy;
    bool is_new;  // It differs from all others, whatever its place.
  };

  /// A check that fails by the same weak order says more than a race, so it is looked for first.
  struct PostponedRace {
    Finding finding;
    std::uint64_t last_run;
    std::uint64_t last_step;
  };

  /// What a run that did not pass has turned out to be. It may be neither of the two.
  struct Verdict {
    std::optional<std::size_t> failure;  // among the distinct ones
    std::optional<std::string> suppression;
    std::uint64_t runs = 1;  // that have had its signature
  };

  static Deadline now() { return std::chrono::steady_clock::now(); }

  [[nodiscard]] Deadline time_to_finish() const {
    if (options_.deadline == Deadline::max()) return now() + kTimeToExamine;
    return options_.deadline + kTimeToFinish + (options_.deadline - start_) / 10;
  }

  /// Until a run has ended, a whole one may never do so. It then leaves some time to the cut ones.
  bool run_batch_in_its_time(Batch& batch) {
    const auto cut =
        std::ranges::count_if(batch.specs, [](const RunSpec& v) { return v.cut != kUnlimited; });
    if (batches_.lengths().has_ended() || options_.deadline == Deadline::max() || cut == 0 ||
        cut == std::ssize(batch.specs))
      return run_batch(batch);
    constexpr int kShareOfCutRuns = 5;
    testbed_.time.set(options_.deadline - (options_.deadline - now()) / kShareOfCutRuns);
    if (run_batch(batch)) return true;
    testbed_.time.set(options_.deadline);
    return failures_.empty() && !testbed_.time.is_up();
  }

  /// Returns whether the search goes on.
  bool run_batch(Batch& batch) {
    for (std::uint64_t first = batch.first, end = first + batch.count; first < end;) {
      Batch part = batch.part(first, end);
      BatchResult result = testbed_.executor.run_batch(part);
      batches_.learn(first, result);
      reports_found_.note(batch, result.feedback);
      if (!options_.settings.tuning) coverage_.note(batch, result.feedback);
      for (const Feedback& item : result.feedback) look_at(batch, part, item);
      if (options_.on_progress) options_.on_progress(batches_.summary());
      follow_up_long_runs(batch, result);
      if (!failures_.empty() && !options_.keeps_going) return false;
      if (!result.reached) {
        if (result.stopped &&
            (!stopped_ || result.stopped->totals.events >= stopped_->totals.events))
          stopped_ = std::move(result.stopped);
        if (!result.complete && !stopped_) stopped_.emplace();
        return result.complete;
      }
      first = *result.reached;
      if (!examine(batch, part, first, result.steps_of_reached, false, result.failure_of_reached)
               .failure)
        continue;
      batches_.count(first++);
      if (!options_.keeps_going) return false;
    }
    return true;
  }

  /// A run that was cut or stopped has not passed if it had outlasted all that have ended.
  void follow_up_long_runs(Batch& batch, const BatchResult& result) {
    const RunLengths& lengths = batches_.lengths();
    if (!lengths.has_ended() || batches_.has_varying_lengths()) return;
    const std::uint64_t usual = std::max(lengths.longest() + lengths.longest() / 4, kShortRun - 1);
    for (const Feedback& item : result.feedback) {
      const auto* run = item.as<feedback::LongRun>();
      if (run != nullptr && run->was_cut && run->steps > usual) follow_up(batch, item.run);
    }
    if (result.stopped && result.length_of_stopped > usual)
      seems_endless_ = !follow_up(batch, result.number_of_stopped);
  }

  /// Makes the run again, whole. Returns whether that has settled it.
  bool follow_up(Batch& batch, std::uint64_t number) {
    if (!failures_.empty() || was_interrupted()) return false;
    Batch whole = batch.part(number, number + 1);
    whole.specs.front().cut = kUnlimited;
    whole.plan.limits.endless = batches_.lengths().endless();
    whole.goal = Batch::Goal::trouble;
    const BatchResult result = [&] {
      const ScopedDeadline extended(testbed_.time, options_.deadline == Deadline::max()
                                                       ? options_.deadline
                                                       : time_to_finish());
      return testbed_.executor.run_batch(whole);
    }();
    if (result.reached) {
      const Verdict verdict =
          examine(batch, whole, number, result.steps_of_reached, false, result.failure_of_reached);
      if (verdict.suppression && !verdict.suppression->empty()) known_.count(*verdict.suppression);
    }
    return result.reached || result.runs == 1;
  }

  /// An endless run is far easier to shrink and to read if its verdict comes as soon as it may.
  void hasten_verdict(Plan& plan, Outcome& outcome) {
    Plan hasty = plan;
    hasty.limits.endless = std::max(RunLengths::kProportionOfADoubt * batches_.lengths().longest(),
                                    kLeastEndlessLimit);
    if (hasty.limits.endless >= plan.limits.endless) return;
    const ScopedDeadline unstoppable(testbed_.time, std::nullopt);
    hasty.kept = events_to_keep(testbed_.executor.run_for_outcome(hasty).steps);
    Outcome shorter = testbed_.executor.run(hasty);
    if (shorter.ending != Ending::failed || !fails_alike(outcome.run, shorter.run)) return;
    plan = std::move(hasty);
    outcome = std::move(shorter);
  }

  /// A run may have had a stall that its failure does not need.
  void try_without_stall(Plan& plan, Outcome& outcome) {
    Plan prompt = plan;
    prompt.scenario.stall = {};
    const ScopedDeadline unstoppable(testbed_.time, std::nullopt);
    const Outcome glance = testbed_.executor.run_for_outcome(prompt);
    if (glance.ending != Ending::failed) return;
    prompt.kept = events_to_keep(glance.steps);
    plan = std::move(prompt);
    outcome = testbed_.executor.run(plan);
  }

  void look_at(Batch& batch, Batch& part, const Feedback& item) {
    const bool races_fail_test = options_.limits.races_fail_test;
    if (races_fail_test && item.as<feedback::Overflow>() != nullptr)
      options_.on_warning(warning::RunsTooLargeToCheck());
    if (const auto* detected = item.as<feedback::Detected>();
        detected != nullptr && races_fail_test && !options_.wants_suspicions &&
        detected->kind == DetectorReport::Kind::race_of_moves)
      options_.on_warning(warning::MovesMayRace());
    if (was_interrupted()) return;
    if (const auto* fatal = item.as<feedback::FailsSerially>();
        fatal != nullptr && fatal->also_failed_concurrently &&
        fatal_methods_.insert(fatal->method).second)
      warn_of_serial_failure<warning::TestsFailSerially>(batch, item.run);
    if (item.as<feedback::StuckAtLock>() != nullptr && !std::exchange(has_seen_stuck_lock_, true))
      warn_of_serial_failure<warning::CallBlocksOnMutex>(batch, item.run);
    const auto* failed = item.as<feedback::Failed>();
    if (failed != nullptr && (options_.keeps_going || failures_.empty()))
      look_at_failure(batch, part, item.run, *failed);
  }

  void look_at_failure(Batch& batch, Batch& part, std::uint64_t run,
                       const feedback::Failed& failed) {
    if (postponed_stall_ && part.plan.limits.stall.count() != 0 &&
        part.specs[run - part.first].stalls)
      return;
    const auto known = signatures_.find(failed.signature);
    // One signature may stand for a check with many callers, of which only some are suppressed.
    Verdict verdict = known == signatures_.end() ? Verdict() : known->second;
    const std::uint64_t runs = known == signatures_.end() ? 1 : verdict.runs + 1;
    if (verdict.failure) {
      ++occurrences_[*verdict.failure];
    } else if (std::has_single_bit(runs)) {
      verdict = examine(batch, part, run, 0, failed.is_generated);
    }
    if (verdict.suppression && !verdict.suppression->empty()) known_.count(*verdict.suppression);
    verdict.runs = runs;
    if (verdict.failure || verdict.suppression) signatures_[failed.signature] = std::move(verdict);
  }

  /// The failure may be a broken precondition, or a bug that needs no second thread.
  template <class Warning>
  void warn_of_serial_failure(Batch& batch, std::uint64_t number) {
    batch.select(number);
    Plan plan = batch.plan;
    plan.skips_linearizability_check = true;
    const ScopedDeadline unstoppable(testbed_.time, std::nullopt);
    Run run = testbed_.executor.run(plan).run;
    if (!run.failure) return;
    testbed_.annotator.annotate(run);
    options_.on_warning(Warning{*run.failure});
  }

  /// Records a run that did not pass. Unless it is one of the distinct failures, the search has
  /// been changed so that it does not stop there again. `part` is the batch as it was when the run
  /// was made, and `steps` is 0 if it is not known.
  Verdict examine(Batch& batch, Batch& part, std::uint64_t run, std::uint64_t steps,
                  bool is_new = false, const std::optional<Failure>& seen = std::nullopt) {
    part.select(run);
    Plan plan = part.plan;
    // A race must not come before a failure that an unchecked run has shown.
    plan.limits.weak_races_fail_test &= plan.analysis_level >= AnalysisLevel::check;
    plan.analysis_level = AnalysisLevel::check;
    plan.kept = events_to_keep(steps);
    // The run has ended before, so this one must not go on much longer.
    if (steps != 0) plan.limits.events = std::min(plan.limits.events, 2 * steps + kShortRun);
    Outcome outcome = [&] {
      const ScopedDeadline unstoppable(testbed_.time, std::nullopt);
      const std::vector<std::string> leftovers = testbed_.processes.leftovers();
      Outcome repeated = testbed_.executor.run(plan);
      if (repeated.ending <= Ending::cut) check_leftovers(testbed_, leftovers, plan, repeated);
      return repeated;
    }();
    if (outcome.ending == Ending::passed || outcome.ending == Ending::cut ||
        (outcome.ending == Ending::failed && seen && !may_be_same(*seen, *outcome.run.failure))) {
      const ScopedDeadline unstoppable(testbed_.time, std::nullopt);
      if (!testbed_.processes.isolate_runs())
        report_unsteady_run(testbed_, plan, seen, steps, std::move(outcome));
      options_.on_warning(
          warning::RunsDisturbEachOther{seen ? describe_briefly(*seen) : "of one run"});
      return {};
    }
    if (outcome.ending != Ending::failed) throw Error(outcome.problem);
    if (outcome.run.totals.weak_choices > 0) {
      const ScopedDeadline extended(testbed_.time,
                                    std::max(options_.deadline, now() + kTimeToExamine));
      strengthen_model(testbed_, plan, outcome);
    }
    if (outcome.run.stall.length.count() != 0) try_without_stall(plan, outcome);
    if (is_refuted(batch, plan, outcome)) return {};
    if (std::optional<std::string> entry = suppress(batch, plan, outcome.run))
      return {.suppression = std::move(entry)};
    if (outcome.run.failure->is_endless_run()) hasten_verdict(plan, outcome);
    const bool is_weak_race =
        outcome.run.failure->kind == FailureKind::race && plan.limits.weak_races_fail_test;
    Finding finding{std::move(plan), std::move(outcome.run), batches_.strategy_of(run), is_new};
    if (finding.run.stall.length.count() != 0 && !options_.keeps_going) {
      batch.plan.limits.stall = {};
      options_.on_warning(warning::FailsAfterAStall{finding.run.stall.rounded()});
      postponed_stall_ = std::move(finding);
      return {};
    }
    if (!is_weak_race || options_.keeps_going) return {report(std::move(finding))};
    batch.plan.limits.weak_races_fail_test = false;
    postponed_race_ = {std::move(finding), batches_.runs() + kRunsAfterARace,
                       batches_.steps() + kStepsAfterARace};
    return {};
  }

  /// Returns the entry that matches the failure, which is empty for a race: those are counted with
  /// the other races. Later runs go on past such a race, and later batches past any other failure.
  std::optional<std::string> suppress(Batch& batch, const Plan& plan, const Run& run) {
    if (!known_.may_suppress()) return std::nullopt;
    Run annotated = run;
    testbed_.annotator.annotate(annotated);
    std::optional<std::string> entry = known_.entry_for_failure(annotated);
    if (!entry) return std::nullopt;
    if (run.failure->kind == FailureKind::race) {
      tolerate_known_races(batch, annotated);
      tolerate_known_races(batch, run_past_races(plan));
      return "";
    }
    batch.goal = Batch::Goal::problem;
    has_suppressed_failure_ = true;
    batches_.note_suppression();
    return entry;
  }

  Run run_past_races(Plan plan) {
    plan.limits.races_fail_test = plan.limits.weak_races_fail_test = false;
    plan.limits.events = plan.analyzed_steps();
    plan.kept = events_to_keep(0);
    Run run = testbed_.executor.run(plan).run;
    testbed_.annotator.annotate(run);
    return run;
  }

  void tolerate_known_races(Batch& batch, Run run) {
    std::erase_if(run.detector_reports, [&](const DetectorReport& report) {
      return !is_race(report.kind) || !known_.entry_for(run, report);
    });
    std::vector<std::uint64_t>& tolerated = batch.plan.limits.tolerated_races;
    for (const DetectorReport& race : run.detector_reports) {
      if (std::ranges::count(tolerated, race.places()) == 0) tolerated.push_back(race.places());
    }
    reports_found_.add(run);
  }

  /// Returns which of the distinct failures it is.
  std::size_t report(Finding finding) {
    auto& [plan, run, strategy, is_new] = finding;
    if (!run.failure->waiters.empty()) testbed_.annotator.annotate(run);
    const KnownFailure found{*run.failure, stuck_places(run)};
    const auto same = std::ranges::find_if(failures_, [&](const KnownFailure& known) {
      return !finding.is_new && known.stuck_places == found.stuck_places &&
             same_failure(known.failure, found.failure);
    });
    const auto index = static_cast<std::size_t>(same - failures_.begin());
    if (same != failures_.end()) {
      ++occurrences_[index];
      return index;
    }
    occurrences_.push_back(1);
    if (failures_.empty()) found_by_ = strategy;
    failures_.push_back(found);
    testbed_.annotator.annotate(run);
    reports_found_.add(run);
    options_.on_finding(confirm(testbed_, plan, std::move(run)));
    return index;
  }

  /// If the failure is owed to the search's own haste, the later runs are made with less.
  bool is_refuted(Batch& batch, const Plan& plan, Outcome& outcome) {
    const ScopedDeadline extended(testbed_.time,
                                  std::max(options_.deadline, now() + kTimeToExamine));
    const std::optional<Plan> passing = refute(testbed_, plan, outcome);
    if (!passing) return false;
    adopt_leniency(batch.plan.limits, passing->limits);
    batches_.note_refutation(plan.limits, passing->limits);
    if (passing->races_order_threads) options_.on_warning(warning::RacesOrderThreads());
    if (passing->races_order_threads || outcome.run.failure->kind == FailureKind::race) {
      testbed_.annotator.annotate(outcome.run);
      reports_found_.add(outcome.run);
    }
    if (passing->scenario.pacing.pace != plan.scenario.pacing.pace) {
      batch.least_pace = std::max(batch.least_pace, passing->scenario.pacing.pace);
    }
    return true;
  }

  Testbed testbed_;
  const SearchOptions& options_;
  Deadline start_ = now();
  BatchPlanner batches_;
  KnownFindings known_;
  ReportCollector reports_found_;
  CoverageLog coverage_;
  std::vector<KnownFailure> failures_;
  std::vector<std::uint64_t> occurrences_;
  std::unordered_map<std::uint64_t, Verdict> signatures_;
  bool has_suppressed_failure_ = false;
  std::unordered_set<std::uint64_t> fatal_methods_;
  bool has_seen_stuck_lock_ = false;
  std::string_view found_by_;
  std::optional<Run> stopped_;  // when the time ran out
  std::optional<PostponedRace> postponed_race_;
  /// A failure that needs no stall says more, so the rest of the search looks for one.
  std::optional<Finding> postponed_stall_;
  bool seems_endless_ = false;
};

}  // namespace

Summary search(const Testbed& testbed, const SearchOptions& options) {
  return Search(testbed, options).run();
}

}  // namespace stressmin
