#include "search/weak_failures.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "trace/names.hpp"
#include "trace/sameness.hpp"
#include "trace/weak_choices.hpp"

namespace stressmin {
namespace {

/// Each way of sampling gets about a hundredth of a second.
constexpr std::uint64_t kEffortOfAStrongerModel = 10;
/// Runs that pass may be far longer than the one that has failed, so they may take more than that.
constexpr std::uint64_t kEffortOfLongerRuns = 4 * kEffortOfAStrongerModel;
constexpr std::uint32_t kLooksAtOtherFailures = 3;

/// Records the plan's run, and returns it if it fails as `failing` does.
std::optional<Outcome> alike_failure_of(const Testbed& testbed, const Plan& plan,
                                        const Run& failing) {
  Outcome outcome = testbed.executor.run(plan);
  const bool is_alike = outcome.ending == Ending::failed && fails_alike(failing, outcome.run);
  return is_alike ? std::optional(std::move(outcome)) : std::nullopt;
}

std::array<Strategy, 4> ways_to_sample(const Run& failing) {
  return {sparse_strategy(failing, 1), sparse_strategy(failing, 2),
          strategy::Sampled{Sampler::random}, strategy::Sampled{Sampler::pos}};
}

/// Makes the runs of the batch in parts that double, as long as their real lengths are affordable.
BatchResult run_while_affordable(const Testbed& testbed, const Batch& batch) {
  std::uint64_t made = 0;
  std::uint64_t steps = 0;
  for (std::uint64_t most = batch.count; made < most;) {
    const std::uint64_t end = std::min(2 * made + 1, most);
    Batch part = batch.part(batch.first + made, batch.first + end);
    BatchResult result = testbed.executor.run_batch(part);
    if (result.reached || !result.complete) return result;
    made = end;
    steps += result.steps;
    most = std::min(batch.count, testbed.costs.affordable_runs(steps / made, kEffortOfLongerRuns));
  }
  return {};
}

/// Tries the run's own order first, and then samples. `plan` ends up as that of the result.
std::optional<Outcome> find_in_model(const Testbed& testbed, Plan& plan, const Run& failing) {
  const SchedulerHints hints = plan.schedule.hints;
  const std::uint64_t seed = plan.schedule.seed;
  plan.schedule = exact_schedule(failing);
  if (plan.scenario.memory == MemoryModel::cpp17) return alike_failure_of(testbed, plan, failing);
  if (std::optional<Guide> guide = plan.scenario.memory == MemoryModel::sc
                                       ? guide_without_weak_choices(failing)
                                       : std::nullopt)
    plan.schedule = {strategy::Guided{std::move(*guide)}};
  if (std::optional<Outcome> outcome = alike_failure_of(testbed, plan, failing)) return outcome;

  for (const Strategy& strategy : ways_to_sample(failing)) {
    Batch batch{
        .plan = plan,
        .goal = Batch::Goal::failure,
        .seed = seed,
        .count = testbed.costs.affordable_runs(failing.totals.events, kEffortOfAStrongerModel)};
    batch.plan.schedule = {.strategy = strategy, .hints = hints};
    batch.plan.analysis_level = AnalysisLevel::none;
    for (std::uint32_t looks = 0; looks < kLooksAtOtherFailures && batch.count > 0; ++looks) {
      const std::optional<std::uint64_t> run = run_while_affordable(testbed, batch).reached;
      if (!run) break;
      batch.select(*run);
      plan.schedule = batch.plan.schedule;
      if (std::optional<Outcome> outcome = alike_failure_of(testbed, plan, failing)) return outcome;
      batch = batch.part(*run + 1, batch.first + batch.count);
    }
  }
  return std::nullopt;
}

bool is_in_library_wait(const CallStack& stack) {
  constexpr auto kFiles =
      std::to_array<std::string_view>({"atomic_wait.h", "atomic_timed_wait.h", "atomic_futex.h",
                                       "semaphore_base.h", "atomic_sync.h"});
  return std::ranges::any_of(stack.library, [&](const SourceLine& frame) {
    return std::ranges::count(kFiles, file_name(frame.file)) > 0;
  });
}

/// Returns whether the C++ library has chosen the order of an atomic operation here, which the user
/// then cannot change.
bool has_order_of_library(const CallStack& stack) {
  return std::ranges::any_of(stack.library, [](const SourceLine& frame) {
    const std::string_view name = file_name(frame.file);
    return name != "atomic" && name != "atomic_base.h" &&
           frame.file.find("/__atomic/") == std::string::npos;
  });
}

/// Makes the places of the run's weak choices fresh, as far as `is_chosen` says. Returns nothing if
/// there is no such place.
std::optional<Plan> without_stale_loads(Plan plan, const Run& run, auto is_chosen) {
  std::vector<StackHash>& fresh = plan.limits.fresh_places;
  const std::size_t before = fresh.size();
  for (const Choice& choice : run.choices) {
    if (choice.kind != Choice::Kind::weak || std::ranges::count(fresh, choice.stack_hash) > 0)
      continue;
    const auto stack =
        std::ranges::find(run.call_stacks, choice.stack_hash, &CallStack::stack_hash);
    if (is_chosen(stack == run.call_stacks.end() ? CallStack() : *stack))
      fresh.push_back(choice.stack_hash);
  }
  return fresh.size() == before ? std::nullopt : std::optional(std::move(plan));
}

/// A `__sync` builtin is a full barrier, but has the hook of any seq_cst update. Only one that
/// comes from the C++ library is known to be none.
std::vector<Strengthening> possible_barriers_of(const Run& run) {
  std::vector<Strengthening> barriers;
  for (const Event& event : run.events) {
    if (event.kind != EventKind::atomic_update || event.order() != MemoryOrder::seq_cst ||
        event.call_stack == kNone)
      continue;
    const CallStack& stack = run.call_stacks[event.call_stack];
    if (stack.library.empty() &&
        std::ranges::count(barriers, stack.stack_hash, &Strengthening::place) == 0)
      barriers.push_back(
          {.place = stack.stack_hash, .fence_before = MemoryOrder::seq_cst, .is_barrier = true});
  }
  return barriers;
}

}  // namespace

void strengthen_model(const Testbed& testbed, Plan& plan, Outcome& outcome) {
  for (const MemoryModel model : {MemoryModel::sc, MemoryModel::x86, MemoryModel::cpp17}) {
    if (model >= plan.scenario.memory) return;
    Plan stronger = plan;
    stronger.scenario.memory = model;
    if (std::optional<Outcome> found = find_in_model(testbed, stronger, outcome.run)) {
      plan = std::move(stronger);
      outcome = std::move(*found);
    }
  }
}

std::optional<Guide> guide_without_weak_choices(const Run& run) {
  const std::optional<std::vector<std::uint32_t>> order = as_interleaving(run);
  if (!order) return std::nullopt;
  const Guide original = guide_of(run);
  Guide guide{.threads = original.threads};
  for (const std::uint32_t event : *order) {
    GuideStep& step = guide.steps.emplace_back(original.steps[event]);
    step.lag = 0;
    step.preempts = true;
  }
  return guide;
}

std::optional<Plan> refute_weak_choices(const Testbed& testbed, const Plan& plan, const Run& run) {
  Run annotated = run;
  testbed.annotator.annotate(annotated);
  if (std::optional<Plan> fresher = without_stale_loads(plan, annotated, is_in_library_wait))
    return fresher;

  const auto passes = [&](Plan changed) {
    changed.schedule = exact_schedule(run);
    return testbed.executor.run_for_outcome(std::move(changed)).ending != Ending::failed;
  };
  const auto anywhere = [](const CallStack& /*stack*/) { return true; };
  Plan racy = plan;
  racy.races_order_threads = true;
  if (passes(racy)) return without_stale_loads(racy, annotated, anywhere);
  Plan fenced = plan;
  std::ranges::copy(possible_barriers_of(annotated), std::back_inserter(fenced.strengthenings));
  if (fenced.strengthenings.size() == plan.strengthenings.size() || !passes(fenced))
    return std::nullopt;
  return without_stale_loads(plan, annotated, anywhere);
}

std::optional<Plan> refute_weak_race(const Testbed& testbed, Plan plan, const Run& run) {
  const std::uint64_t race = failing_race_of(run).places();
  Plan sought = plan;
  sought.limits.weak_races_fail_test = false;
  sought.limits.races_fail_test = true;
  sought.sought_race = race;
  const auto has_race = [](Ending ending, const std::optional<Failure>& failure) {
    return ending == Ending::failed && failure->kind == FailureKind::race;
  };
  plan.limits.tolerated_races.push_back(race);

  Plan trusting = sought;
  trusting.trusts_processor = true;
  Run annotated = run;
  testbed.annotator.annotate(annotated);
  for (const CallStack& stack : annotated.call_stacks) {
    if (has_order_of_library(stack))
      trusting.strengthenings.push_back(
          {stack.stack_hash, MemoryOrder::seq_cst, MemoryOrder::seq_cst});
  }
  trusting.limits.events = run.totals.events + 1;
  if (const Outcome outcome = testbed.executor.run_for_outcome(std::move(trusting));
      !has_race(outcome.ending, outcome.run.failure))
    return plan;

  sought.strengthenings = {{StackHash::any, MemoryOrder::seq_cst, MemoryOrder::seq_cst}};
  sought.scenario.memory = MemoryModel::sc;
  sought.analysis_level = AnalysisLevel::none;
  sought.limits.events = 4 * run.totals.events + kShortRun;
  for (const Strategy& strategy : ways_to_sample(run)) {
    Batch batch{.plan = sought,
                .goal = Batch::Goal::failure,
                .seed = race,
                .count = testbed.costs.affordable_runs(run.totals.events, kEffortOfAStrongerModel)};
    batch.plan.schedule = {strategy};
    const BatchResult result = run_while_affordable(testbed, batch);
    if (result.reached && has_race(Ending::failed, result.failure_of_reached)) return plan;
  }
  return std::nullopt;
}

}  // namespace stressmin
