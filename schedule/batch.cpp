#include "schedule/batch.hpp"

#include <algorithm>

namespace stressmin {
namespace {

/// Keeps the strategy's memory if it is of this type already, so that most runs allocate nothing.
template <class Type>
Type& make_strategy(Strategy& strategy) {
  Type* same = std::get_if<Type>(&strategy);
  return same != nullptr ? *same : strategy.emplace<Type>();
}

}  // namespace

void Series::select(std::uint64_t number) {
  Schedule& schedule = plan.schedule;
  schedule.variant = number;
  schedule.seed = mix(seed, number);
  if (recipes.empty()) {
    if (vary_scenario) plan.scenario.seed = scramble(schedule.seed);
    return;
  }
  const Recipe& recipe = recipes[number - first];
  schedule.seed = recipe.seed;
  schedule.sifts = recipe.sifts;
  if (const auto* wanted = std::get_if<Recipe::Path>(&recipe.strategy)) {
    auto& path = make_strategy<strategy::Path>(schedule.strategy);
    const std::span own = wanted->decisions.of(decisions);
    path.decisions.assign(own.begin(), own.end());
    path.preemption_bound = wanted->preemption_bound;
  } else {
    const auto& [sampler, slice] = std::get<Recipe::Sampled>(recipe.strategy);
    auto& sampled = make_strategy<strategy::Sampled>(schedule.strategy);
    const std::span own = slice.of(orderings);
    sampled.sampler = sampler;
    sampled.orderings.assign(own.begin(), own.end());
  }
  plan.scrutiny = recipe.scrutiny;
  plan.limits.events = recipe.cut;
  if (recipe.scenario != kNone) {
    plan.scenario = scenarios[recipe.scenario];
  } else if (vary_scenario) {
    plan.scenario.seed = scramble(schedule.seed) ^ (recipe.swaps_heap_policy ? 1 : 0);
  }
  if (recipe.setting != kNone) {
    schedule.noise = settings[recipe.setting].noise;
    plan.scenario.parameters = settings[recipe.setting].parameters;
  }
  plan.scenario.pacing.turn = recipe.turn;
  plan.scenario.pacing.pace = std::max(recipe.pace, least_pace);
}

Series Series::part(std::uint64_t begin, std::uint64_t end) const {
  Series result{plan, goal,      seed,      begin,     end - begin, vary_scenario,
                {},   orderings, decisions, scenarios, settings,    least_pace};
  if (!recipes.empty()) {
    const std::span own = std::span(recipes).subspan(begin - first, end - begin);
    result.recipes.assign(own.begin(), own.end());
  }
  return result;
}

}  // namespace stressmin
