// The passes for a failure of weak memory. They look for it under a stronger model, and with fewer
// weak choices. They do nothing to any other failure.

#include <algorithm>
#include <vector>

#include "ddmin/passes/passes.hpp"
#include "search/weak_failures.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kEffortOfAWeakSearch = 8;
constexpr std::uint32_t kMostPreemptionsOfAWeakSearch = 3;

std::vector<Scenario> in_stronger_models(const Scenario& scenario) {
  std::vector<Scenario> scenarios;
  for (const MemoryModel model : {MemoryModel::sc, MemoryModel::x86, MemoryModel::cpp17}) {
    if (model < scenario.memory) scenarios.emplace_back(scenario).memory = model;
  }
  return scenarios;
}

bool sample(Reducer& reducer, const Scenario& scenario, std::uint64_t most_weak_choices) {
  for (std::uint32_t preemptions = 0; preemptions <= kMostPreemptionsOfAWeakSearch; ++preemptions) {
    Batch batch = reducer.sparse_batch(scenario, preemptions, kEffortOfAWeakSearch);
    batch.plan.schedule.hints.most_weak_choices = static_cast<std::uint32_t>(most_weak_choices);
    if (reducer.try_batch(std::move(batch))) return true;
  }
  return false;
}

}  // namespace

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

void remove_weak_choices(Reducer& reducer) {
  if (reducer.complexity().weak_choices < 2) return;
  const Scenario scenario = reducer.best().scenario;
  const Run& run = reducer.best().failing;
  const bool is_guided = run.totals.events <= kLongestToGuide && run.is_whole();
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

void search_stronger_model(Reducer& reducer) {
  for (const Scenario& scenario : in_stronger_models(reducer.best().scenario)) {
    if (scenario.memory != MemoryModel::cpp17 &&
        sample(reducer, scenario, reducer.complexity().weak_choices))
      return;
  }
}

void search_fewer_weak_choices(Reducer& reducer) {
  const std::uint64_t weak_choices = reducer.complexity().weak_choices;
  if (weak_choices >= 2) sample(reducer, Scenario(reducer.best().scenario), weak_choices - 1);
}

}  // namespace stressmin
