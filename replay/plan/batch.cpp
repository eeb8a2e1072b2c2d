#include "replay/plan/batch.hpp"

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

void Batch::select(std::uint64_t number) {
  Schedule& schedule = plan.schedule;
  schedule.variant = number;
  schedule.seed = mix(seed, number);
  if (specs.empty()) {
    if (vary_scenario) plan.scenario.seed = scramble(schedule.seed);
    return;
  }
  const RunSpec& spec = specs[number - first];
  schedule.seed = spec.seed;
  schedule.filters_accesses = spec.filters_accesses;
  schedule.is_watched = spec.is_watched;
  if (const auto* wanted = std::get_if<RunSpec::Path>(&spec.strategy)) {
    auto& path = make_strategy<strategy::Path>(schedule.strategy);
    const std::span own = wanted->decisions.of(decisions);
    path.decisions.assign(own.begin(), own.end());
    path.preemption_bound = wanted->preemption_bound;
  } else if (const auto* branch = std::get_if<RunSpec::Dpor>(&spec.strategy)) {
    auto& dpor = make_strategy<strategy::Dpor>(schedule.strategy);
    const std::span own = branch->directives.of(directives);
    dpor.directives.assign(own.begin(), own.end());
    dpor.first_new_step = branch->first_new_step;
  } else {
    const auto& own = std::get<RunSpec::Sampled>(spec.strategy);
    auto& sampled = make_strategy<strategy::Sampled>(schedule.strategy);
    sampled.sampler = own.sampler;
    sampled.deviations.assign(own.deviations.of(deviations).begin(),
                              own.deviations.of(deviations).end());
    sampled.places.assign(own.places.of(places).begin(), own.places.of(places).end());
  }
  plan.analysis_level = spec.analysis_level;
  plan.limits.events = spec.cut;
  plan.cuts_tail_after = spec.cuts_tail_after;
  if (spec.scenario != kNone) {
    plan.scenario = scenarios[spec.scenario];
  } else if (vary_scenario) {
    plan.scenario.seed = scramble(spec.input_seed != 0 ? spec.input_seed : spec.seed) ^
                         (spec.swaps_heap_policy ? 1 : 0);
  }
  if (spec.setting != kNone) {
    schedule.noise = settings[spec.setting].noise;
    plan.scenario.parameters = settings[spec.setting].parameters;
  }
  if (vary_scenario && spec.scenario == kNone) plan.scenario.date_seed = spec.date_seed;
  plan.scenario.memory = std::min(spec.memory, plan.limits.memory);
  plan.scenario.stall = spec.stalls ? plan.limits.stall : std::chrono::nanoseconds();
  plan.scenario.pacing.starvation_limit = spec.starvation_limit;
  plan.scenario.pacing.spin_limit = spec.spin_limit;
  plan.scenario.pacing.pace = std::max(spec.pace, least_pace);
}

Batch Batch::part(std::uint64_t begin, std::uint64_t end) const {
  Batch result{plan, goal,      seed,       begin,  end - begin, vary_scenario, {},
               {},   decisions, directives, places, scenarios,   settings,      least_pace};
  if (specs.empty()) return result;
  const std::span own = std::span(specs).subspan(begin - first, end - begin);
  result.specs.assign(own.begin(), own.end());
  // This table is by far the largest, so each part takes only what its runs need.
  for (RunSpec& spec : result.specs) {
    if (auto* sampled = std::get_if<RunSpec::Sampled>(&spec.strategy))
      sampled->deviations = Slice::append(result.deviations, sampled->deviations.of(deviations));
  }
  return result;
}

}  // namespace stressmin
