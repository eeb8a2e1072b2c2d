#include "ddmin/retest.hpp"

#include <algorithm>
#include <array>

#include "ddmin/counterparts.hpp"
#include "ddmin/oracle.hpp"
#include "os/error.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

/// Each kind of search gets a few hundredths of a second, or a few tenths where runs are costly.
constexpr std::uint64_t kEffortOfARetest = 100;
constexpr std::uint64_t kFewestRunsOfARetest = 4;
constexpr std::uint64_t kStepsOfASearch = 10'000'000;

constexpr std::uint64_t kMostHoldsOfARetest = 3;
constexpr std::uint64_t kRunsAtEachPoint = 16;

class Retester {
 public:
  Retester(const Testbed& testbed, const Trace& trace)
      : testbed_(testbed),
        trace_(trace),
        plan_{.scenario = trace.scenario, .limits = trace.limits} {}

  std::optional<ConfirmedFailure> run() {
    plan_.limits.events = 3 * trace_.run.totals.events + 16 * kShortRun;
    // The new build may need a little more than the least stall of the old one.
    if (plan_.scenario.stall.count() != 0) plan_.scenario.stall = plan_.limits.stall;
    std::optional<ConfirmedFailure> confirmed = repeat_choices();
    // If the code has moved, the old waits are not recognized, and fairness has to end them.
    if (!plan_.scenario.pacing.waits.empty())
      plan_.scenario.pacing.starvation_limit = Pacing::kLongStarvation;
    plan_.scenario.pacing.waits.clear();
    if (!confirmed) confirmed = search();
    if (!has_reached_test_ && (!confirmed || confirmed->run.failure->kind == FailureKind::exit)) {
      throw Error(
          "the rebuilt program does not reach the test or the threads of the trace, so it is "
          "not known whether that still fails; if the test was renamed, search it again");
    }
    if (!confirmed || !plan_.scenario.is_reduced() ||
        !policy_for(confirmed->run).rules.needs_whole_test)
      return confirmed;
    if (is_fair_test(*confirmed)) return confirmed;

    Scenario& scenario = plan_.scenario;
    scenario.removed_threads.clear();
    scenario.removed_calls.clear();
    scenario.scripts.clear();
    if (trace_.reduction) plan_.limits.events += 3 * trace_.reduction->original.events;
    std::optional<ConfirmedFailure> whole = confirmed_failure_of(schedule_along(confirmed->run));
    if (whole && fails_alike(confirmed->run, whole->run) &&
        fails_alike_after_rebuild(trace_.run, confirmed->run))
      return confirmed;
    return whole ? whole : search();
  }

 private:
  [[nodiscard]] bool reaches_test(const Run& run) const {
    constexpr std::array kWordsOfAnEmptyRun = {
        "[==========] Running 0 tests", "No test cases matched", "no test cases matching filter"};
    return (run.threads.size() > 1 || trace_.run.threads.size() <= 1) &&
           std::ranges::none_of(kWordsOfAnEmptyRun, [&](const char* words) {
             return run.output.find(words) != std::string::npos;
           });
  }

  std::optional<ConfirmedFailure> confirmed_failure_of(Schedule schedule) {
    Plan plan = plan_;
    plan.schedule = std::move(schedule);
    Outcome outcome = testbed_.executor.run(plan);
    if (outcome.ending != Ending::failed || outcome.run.failure->kind == FailureKind::exit)
      has_reached_test_ |= reaches_test(outcome.run);
    if (outcome.ending == Ending::passed || outcome.ending == Ending::cut) {
      passing_ = std::move(outcome.run);
      return std::nullopt;
    }
    if (outcome.ending != Ending::failed) throw Error(outcome.problem);
    const std::optional<Plan> passing = refute(testbed_, plan, outcome);
    if (!passing) return confirm(testbed_, plan, std::move(outcome.run));
    adopt_leniency(plan_.limits, passing->limits);
    plan_.scenario.pacing.pace = passing->scenario.pacing.pace;
    return std::nullopt;
  }

  /// Many rebuilds leave the code that runs as it was, and then the old choices make the old run.
  std::optional<ConfirmedFailure> repeat_choices() {
    const bool is_tried_later = !trace_.run.is_whole() && trace_.scenario.pacing.waits.empty();
    if (is_tried_later) return std::nullopt;
    return confirmed_failure_of(exact_schedule(trace_.run));
  }

  [[nodiscard]] std::vector<Schedule> schedules_near_trace() const {
    const Run& run = trace_.run;
    if (!run.is_whole()) return {Schedule()};
    Schedule guided = unplaced_guide();
    std::get<strategy::Guided>(guided.strategy).detours = 2;
    const auto preemptions = std::clamp<std::uint64_t>(run.totals.preemptions + 1, 2, 4);
    return {guided, {sparse_strategy(run, static_cast<std::uint32_t>(preemptions))}, Schedule()};
  }

  [[nodiscard]] Schedule unplaced_guide() const {
    Schedule schedule = schedule_along(trace_.run);
    if (auto* guided = std::get_if<strategy::Guided>(&schedule.strategy)) {
      for (GuideStep& step : guided->guide.steps) step.stack_hash = StackHash::any;
    }
    return schedule;
  }

  std::optional<ConfirmedFailure> search() {
    if (std::optional<ConfirmedFailure> confirmed = confirmed_failure_of(unplaced_guide()))
      return confirmed;
    if (std::optional<ConfirmedFailure> confirmed = hold_at_old_lines()) return confirmed;
    for (Schedule& schedule : schedules_near_trace()) {
      Batch batch{.plan = plan_, .seed = trace_.seed};
      batch.plan.schedule = std::move(schedule);
      const std::uint64_t events =
          plan_.scenario.is_reduced() || !trace_.reduction
              ? trace_.run.totals.events
              : std::max(trace_.run.totals.events, trace_.reduction->original.events);
      batch.count =
          std::max(testbed_.costs.affordable_runs(events, kEffortOfARetest), kFewestRunsOfARetest);
      if (std::optional<ConfirmedFailure> confirmed = search(std::move(batch))) return confirmed;
    }
    return std::nullopt;
  }

  /// Holds a thread at each place of the new build that resembles one where the old run left a
  /// thread. This does not count steps, so it works however much the code around them has changed.
  std::optional<ConfirmedFailure> hold_at_old_lines() {
    const Run& old = trace_.run;
    testbed_.annotator.annotate(passing_);
    const std::vector<HoldPoint> points = counterparts_of_stops(old, passing_);
    if (points.empty()) return std::nullopt;
    Batch batch{.plan = plan_, .goal = Batch::Goal::failure, .seed = trace_.seed};
    Schedule& schedule = batch.plan.schedule;
    auto& hold = schedule.strategy.emplace<strategy::Hold>();
    hold.points = points;
    hold.count = static_cast<std::uint32_t>(
        std::clamp<std::uint64_t>(old.totals.preemptions, 1, kMostHoldsOfARetest));
    if (old.totals.events < passing_.totals.events / 4)
      hold.tail = static_cast<std::uint32_t>(
          std::clamp<std::uint64_t>(2 * old.totals.events, kShortRun / 8, UINT32_MAX));
    hold.points.insert(hold.points.begin(), HoldPoint());
    const std::uint64_t most_steps = kStepsOfASearch + 4 * old.totals.events;
    std::uint64_t steps = 0;
    for (; batch.first < kRunsAtEachPoint; batch.count = batch.first += batch.count) {
      for (const HoldPoint point : points) {
        if (steps >= most_steps) return std::nullopt;
        hold.points.front() = point;
        const BatchResult result = run_batch(batch);
        steps += result.steps + result.runs * testbed_.costs.overhead_of_a_run();
        if (!result.reached) continue;
        batch.select(*result.reached);
        return confirmed_failure_of(schedule);
      }
    }
    return std::nullopt;
  }

  BatchResult run_batch(const Batch& batch) {
    BatchResult result = testbed_.executor.run_batch(batch);
    if (!result.complete) throw Error("interrupted before the search near the trace was done");
    return result;
  }

  /// The old trace may have ended early in a test that is long once it passes. So the runs come in
  /// ever larger parts, for as long as their steps are affordable.
  std::optional<ConfirmedFailure> search(Batch batch) {
    const std::uint64_t end = batch.count;
    for (std::uint64_t steps = 0; batch.first < end && steps < kStepsOfASearch;
         batch.first += batch.count) {
      batch.count = std::min(end - batch.first, std::max(kFewestRunsOfARetest, batch.first));
      const BatchResult result = run_batch(batch);
      steps += result.steps;
      if (!result.reached) continue;
      batch.select(*result.reached);
      return confirmed_failure_of(batch.plan.schedule);
    }
    return std::nullopt;
  }

  /// Returns whether the reduced test fails as it did, and for want of nothing that was removed.
  bool is_fair_test(const ConfirmedFailure& confirmed) {
    const Run& run = confirmed.run;
    const bool has_lost_only_calls =
        std::all_of(run.threads.begin() + 1, run.threads.end(),
                    [](const ThreadRecord& thread) { return thread.role != kNone; }) ||
        confirmed.scenario.removed_threads.empty();
    if (run.totals.calls == 0 || !has_lost_only_calls ||
        !fails_alike_after_rebuild(trace_.run, run))
      return false;
    if (!policy_for(run).rules.needs_passing_schedule ||
        (trace_.reduction && !trace_.reduction->schedule_dependent))
      return true;
    TestCase test_case{confirmed.scenario, run};
    const ReductionOracle oracle(testbed_, test_case, {.pacing = confirmed.scenario.pacing},
                                 plan_.limits);
    return oracle.schedule_dependent() &&
           (oracle.passes_serially() || trace_.run.totals.preemptions == 0);
  }

  Testbed testbed_;
  const Trace& trace_;
  Plan plan_;
  bool has_reached_test_ = false;
  Run passing_;  // the latest recorded run of the new build
};

}  // namespace

std::optional<ConfirmedFailure> retest(const Testbed& testbed, const Trace& trace) {
  return Retester(testbed, trace).run();
}

}  // namespace stressmin
