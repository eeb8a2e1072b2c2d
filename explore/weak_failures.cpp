#include "explore/weak_failures.hpp"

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
constexpr std::uint32_t kLooksAtOtherFailures = 3;

/// Records the plan's run, and returns it if it fails as `failing` does.
std::optional<Outcome> alike_failure_of(Executor& executor, const Plan& plan, const Run& failing) {
  Outcome outcome = executor.run(plan);
  const bool is_alike = outcome.ending == Ending::failed && fails_alike(failing, outcome.run);
  return is_alike ? std::optional(std::move(outcome)) : std::nullopt;
}

/// Tries the run's own order first, and then samples. `plan` ends up as that of the result.
std::optional<Outcome> find_in_model(Executor& executor, Plan& plan, const Run& failing) {
  const SchedulerHints hints = plan.schedule.hints;
  const std::uint64_t seed = plan.schedule.seed;
  plan.schedule = exact_schedule(failing);
  if (plan.scenario.memory == MemoryModel::cpp17) return alike_failure_of(executor, plan, failing);
  if (std::optional<Guide> guide = plan.scenario.memory == MemoryModel::sc
                                       ? guide_without_weak_choices(failing)
                                       : std::nullopt)
    plan.schedule = {strategy::Guided{std::move(*guide)}};
  if (std::optional<Outcome> outcome = alike_failure_of(executor, plan, failing)) return outcome;

  for (const Strategy& strategy :
       {Strategy(sparse_strategy(failing, 1)), Strategy(sparse_strategy(failing, 2)),
        Strategy(strategy::Sampled{Sampler::random}), Strategy(strategy::Sampled{Sampler::pos})}) {
    Batch batch{.plan = plan,
                .goal = Batch::Goal::failure,
                .seed = seed,
                .count = executor.affordable_runs(failing.totals.events, kEffortOfAStrongerModel)};
    batch.plan.schedule = {.strategy = strategy, .hints = hints};
    batch.plan.analysis_level = AnalysisLevel::none;
    for (std::uint32_t looks = 0; looks < kLooksAtOtherFailures && batch.count > 0; ++looks) {
      const std::optional<std::uint64_t> run = executor.run_batch(batch).reached;
      if (!run) break;
      batch.select(*run);
      plan.schedule = batch.plan.schedule;
      if (std::optional<Outcome> outcome = alike_failure_of(executor, plan, failing))
        return outcome;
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

}  // namespace

void strengthen_model(Executor& executor, Plan& plan, Outcome& outcome) {
  for (const MemoryModel model : {MemoryModel::sc, MemoryModel::x86, MemoryModel::cpp17}) {
    if (model >= plan.scenario.memory) return;
    Plan stronger = plan;
    stronger.scenario.memory = model;
    if (std::optional<Outcome> found = find_in_model(executor, stronger, outcome.run)) {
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

std::optional<Plan> refute_library_waits(Executor& executor, Plan plan, const Run& run) {
  Run annotated = run;
  executor.annotate(annotated);
  std::vector<StackHash>& fresh = plan.limits.fresh_places;
  const std::size_t before = fresh.size();
  for (const Event& event : annotated.events) {
    if (event.lag() == 0 || event.call_stack == kNone) continue;
    const CallStack& stack = annotated.call_stacks[event.call_stack];
    if (is_in_library_wait(stack) && std::ranges::count(fresh, stack.stack_hash) == 0)
      fresh.push_back(stack.stack_hash);
  }
  return fresh.size() == before ? std::nullopt : std::optional(std::move(plan));
}

std::optional<Plan> refute_by_races(Executor& executor, Plan plan, const Run& run) {
  Plan watched = plan;
  watched.schedule = exact_schedule(run);
  watched.races_order_threads = true;
  const Outcome outcome = executor.run_for_outcome(std::move(watched));
  if (outcome.ending == Ending::failed) return std::nullopt;
  plan.limits.memory = MemoryModel::sc;
  return plan;
}

}  // namespace stressmin
