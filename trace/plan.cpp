#include "trace/plan.hpp"

namespace stressmin {

Guide guide_of(const Run& run) {
  Guide guide{.threads = run.threads, .steps = {}};
  guide.steps.reserve(run.events.size());
  for (const Event& event : run.events) {
    const bool notifies = event.kind == EventKind::notify;
    guide.steps.push_back({.thread = event.thread,
                           .call = call_tag_of(run, event),
                           .site = site_of(run, event),
                           .woken = notifies ? static_cast<ThreadIndex>(event.value) : kNone,
                           .kind = event.kind,
                           .spurious = (event.flags & kSpurious) != 0});
  }
  return guide;
}

Schedule sparse_schedule(const Run& model, std::uint32_t preemptions) {
  Schedule schedule{.strategy = Strategy::sparse, .preemptions = preemptions};
  for (const Event& event : model.events) {
    ++schedule.length;
    if (is_synchronization(event.kind)) ++schedule.synchronizations;
  }
  return schedule;
}

void Series::select(std::uint64_t number) {
  Schedule& schedule = plan.schedule;
  schedule.variant = number;
  schedule.seed = mix(seed, number);
  if (!recipes.empty()) {
    const Recipe& recipe = recipes[number - first];
    schedule.seed = recipe.seed;
    schedule.strategy = recipe.strategy;
    schedule.sifts = recipe.sifts;
    const auto own_marks = marks.begin() + recipe.first_mark;
    schedule.marks.assign(own_marks, own_marks + recipe.mark_count);
    plan.scrutiny = recipe.scrutiny;
    if (recipe.scenario != kNone) {
      plan.scenario = scenarios[recipe.scenario];
      return;
    }
    if (recipe.setting != kNone) {
      schedule.noise = settings[recipe.setting].noise;
      plan.scenario.parameters = settings[recipe.setting].parameters;
    }
  }
  if (vary_scenario) plan.scenario.seed = scramble(schedule.seed);
}

Series Series::part(std::uint64_t begin, std::uint64_t end) const {
  Series result{plan,          goal, seed,  begin,     end - begin,
                vary_scenario, {},   marks, scenarios, settings};
  if (!recipes.empty()) {
    const std::span own = std::span(recipes).subspan(begin - first, end - begin);
    result.recipes.assign(own.begin(), own.end());
  }
  return result;
}

}  // namespace stressmin
