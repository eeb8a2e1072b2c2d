// The pass for a failure of weak memory. It looks for it under a stronger model, and with fewer
// weak choices: first along the best run, and then by a search. It does nothing to any other
// failure.

#include <algorithm>
#include <vector>

#include "ddmin/passes/passes.hpp"
#include "search/weak_failures.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kEffortOfAWeakSearch = 2;
constexpr std::uint32_t kMostPreemptionsOfAWeakSearch = 3;

std::vector<Scenario> in_stronger_models(const Scenario& scenario) {
  std::vector<Scenario> scenarios;
  for (const MemoryModel model : {MemoryModel::sc, MemoryModel::x86, MemoryModel::cpp17}) {
    if (model < scenario.memory) scenarios.emplace_back(scenario).memory = model;
  }
  return scenarios;
}

void replay_in_stronger_model(Reducer& reducer) {
  const Run& run = reducer.best().failing;
  const std::vector<Scenario> scenarios = in_stronger_models(reducer.best().scenario);
  reducer.try_first(scenarios.size(), [&](std::size_t index) -> Candidate {
    const Scenario& scenario = scenarios[index];
    if (!run.is_whole()) return {scenario, {}, run.choices};
    const std::optional<Guide> guide =
        scenario.memory == MemoryModel::sc ? guide_without_weak_choices(run) : std::nullopt;
    return {scenario, guide ? *guide : guide_of(run)};
  });
}

void drop_weak_choices(Reducer& reducer) {
  if (reducer.complexity().weak_choices < 2) return;
  const Scenario scenario = reducer.best().scenario;
  const Run& run = reducer.best().failing;
  const bool is_guided = run.is_whole();
  Candidate kept{scenario, is_guided ? guide_of(run) : Guide(),
                 is_guided ? std::nullopt : std::optional(run.choices)};
  std::vector<std::size_t> positions;  // among its steps, or its choices
  for (std::size_t at = 0; at < (is_guided ? run.events.size() : run.choices.size()); ++at) {
    if (is_guided ? run.events[at].lag() != 0 : run.choices[at].kind == Choice::Kind::weak)
      positions.push_back(at);
  }
  const auto without = [&](const Items& items) {
    Candidate candidate = kept;
    for (const std::size_t item : items) {
      if (is_guided) candidate.guide.steps[positions[item]].lag = 0;
      if (!is_guided) (*candidate.choices)[positions[item]].value = 0;
    }
    return candidate;
  };
  reducer.remove_items(positions.size(), without,
                       [&](const Items& items) { kept = without(items); });
}

void search_for_less(Reducer& reducer) {
  const auto weak_choices = static_cast<std::uint32_t>(reducer.complexity().weak_choices);
  std::vector<std::pair<Scenario, std::uint32_t>> goals;  // each with its most weak choices
  for (const Scenario& scenario : in_stronger_models(reducer.best().scenario)) {
    if (scenario.memory != MemoryModel::cpp17) goals.emplace_back(scenario, weak_choices);
  }
  if (weak_choices >= 2) goals.emplace_back(reducer.best().scenario, 1);
  if (weak_choices >= 3) goals.emplace_back(reducer.best().scenario, weak_choices - 1);
  std::uint32_t tries = 0;
  reducer.try_batches([&]() -> std::optional<Batch> {
    if (goals.empty()) return std::nullopt;
    const auto& [scenario, most] = goals[tries % goals.size()];
    const auto lap = static_cast<std::uint32_t>(tries++ / goals.size());
    Batch batch = reducer.sparse_batch(scenario, lap % (kMostPreemptionsOfAWeakSearch + 1),
                                       kEffortOfAWeakSearch);
    batch.seed = lap;
    batch.plan.schedule.hints.most_weak_choices = most;
    return batch;
  });
}

}  // namespace

void remove_weak_choices(Reducer& reducer) {
  if (reducer.best().scenario.memory == MemoryModel::sc) return;
  replay_in_stronger_model(reducer);
  drop_weak_choices(reducer);
  search_for_less(reducer);
}

}  // namespace stressmin
