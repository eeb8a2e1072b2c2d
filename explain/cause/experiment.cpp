#include "explain/cause/experiment.hpp"

#include <algorithm>

#include "ddmin/budget.hpp"
#include "explain/cause/trials.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

/// A comparison goes on for this much work and that of so many serial runs, or for so many runs.
constexpr std::uint64_t kWorkOfAComparison = 20'000'000;
constexpr std::uint64_t kSerialRunsOfAComparison = 32;
constexpr std::uint64_t kMostRuns = 1000;

/// It may take so many times as long to tell a difference from chance, and all of them together may
/// take so many times as long.
constexpr std::uint64_t kPatience = 4;
constexpr std::uint64_t kComparisonsInAll = 12;

/// One failure gets a few comparisons, and all of them together must stay below one in a thousand.
constexpr double kGreatestChance = 0.001 / 16;

void apply(const Repair& repair, Plan& plan) {
  plan.schedule.constraints = repair.constraints;
  plan.strengthenings = repair.strengthenings;
  if (repair.forbidden != nullptr) plan.scenario.nondeterminism.*repair.forbidden = false;
}

}  // namespace

double chance_of(const Comparison& comparison) {
  double chance = 1;
  for (std::uint64_t failure = 0; failure < comparison.control_failures; ++failure) {
    chance *= static_cast<double>(comparison.control_runs - failure) /
              static_cast<double>(comparison.control_runs + comparison.runs - failure);
  }
  return chance;
}

Experiment::Experiment(const Testbed& testbed, Plan plan, const Run& failing,
                       const Reduced::Context& context)
    : counter_(testbed),
      testbed_(testbed.through(counter_)),
      plan_(std::move(plan)),
      failing_(failing),
      cuts_pass_(context.cuts_pass) {
  std::uint64_t run = context.work;
  // A failure that comes early in a long test needs no more of it than that.
  const std::uint64_t enough = 2 * failing.totals.events + budget::kSlack;
  const std::uint64_t whole = context.passing.totals.events;
  if (whole > enough) {
    plan_.limits.events = std::min(plan_.limits.events, enough);
    cuts_pass_ = true;
    run /= whole / enough;
  }
  work_ = kWorkOfAComparison + kSerialRunsOfAComparison * run;
}

bool Experiment::is_spent() const {
  return testbed_.time.is_up() || counter_.work() > kComparisonsInAll * work_;
}

bool Experiment::passes(const Outcome& outcome) const {
  return reaches(cuts_pass_ ? Batch::Goal::pass_so_far : Batch::Goal::pass, outcome);
}

bool Experiment::is_same_failure(const Outcome& outcome) const {
  return outcome.ending == Ending::failed &&
         (fails_alike(failing_, outcome.run) || fails_alike(outcome.run, failing_));
}

bool Experiment::passes_with(std::vector<Choice> choices) {
  Plan plan = plan_;
  plan.schedule.strategy = strategy::Exact{std::move(choices)};
  return passes(counter_.run_for_outcome(std::move(plan)));
}

bool Experiment::fails_despite(const Repair& repair) {
  Plan plan = plan_;
  apply(repair, plan);
  return is_same_failure(counter_.run_for_outcome(std::move(plan)));
}

Run Experiment::run_with(const Repair& repair) {
  Plan plan = plan_;
  apply(repair, plan);
  plan.kept = events_kept_in(failing_);
  if (failing_.is_whole()) plan.kept.spans = {{0, kept_of_a_passing_run(failing_)}};
  Outcome outcome = counter_.run(plan);
  if (!passes(outcome) && outcome.ending != Ending::failed) return {};
  testbed_.annotator.resolve(outcome.run);
  return std::move(outcome.run);
}

std::uint64_t Experiment::count(Batch batch, Tally& tally) {
  const BatchResult result = counter_.run_batch(batch);
  std::uint64_t first = kUnlimited;
  tally.passes += result.runs;
  for (const Feedback& item : result.feedback) {
    const auto* length = item.as<feedback::LongRun>();
    const auto* failed = item.as<feedback::Failed>();
    if (failed != nullptr || (length != nullptr && length->was_cut && !cuts_pass_)) --tally.passes;
    if (failed == nullptr) continue;
    if (!alike_.contains(failed->signature)) {
      batch.select(item.run);
      const Outcome outcome = counter_.run_for_outcome(batch.plan);
      if (outcome.ending != Ending::failed) continue;
      alike_[failed->signature] = is_same_failure(outcome);
    }
    if (!alike_[failed->signature]) continue;
    ++tally.failures;
    first = std::min(first, item.run);
  }
  return first;
}

Experiment::Verdict Experiment::compare(const Repair& repair, std::span<const CriticalStep> steps) {
  const Trials trials(plan_, failing_, steps);
  const std::uint64_t begin = counter_.work();
  Tally repaired;
  Tally control;
  for (std::uint64_t round = 0, tried = 0;; ++round) {
    const std::vector<Batch> batches = trials.round(round);
    for (Batch batch : batches) {
      apply(repair, batch.plan);
      tried += batch.count;
      const std::uint64_t failing = count(batch, repaired);
      if (failing == kUnlimited) continue;
      batch.select(failing);
      batch.plan.kept = events_to_keep(failing_.totals.events);
      Run counterexample = counter_.run(batch.plan).run;
      testbed_.annotator.resolve(counterexample);
      return {Cause::Check::failure_remains, {}, std::move(counterexample)};
    }
    for (const Batch& batch : batches) count(batch, control);

    const Comparison comparison{repaired.passes, control.passes + control.failures,
                                control.failures};
    // A repair under which the test hardly ever passes has only changed how it fails.
    const bool has_shown = chance_of(comparison) < kGreatestChance &&
                           2 * repaired.passes > control.passes + control.failures;
    const std::uint64_t times = has_shown ? 1 : kPatience;
    if (counter_.work() - begin >= times * work_ || tried >= times * kMostRuns ||
        testbed_.time.is_up())
      return {
          has_shown && !testbed_.time.is_up() ? Cause::Check::failure_is_gone : Cause::Check::none,
          comparison};
  }
}

}  // namespace stressmin
