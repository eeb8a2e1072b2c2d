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
    if (!is_plain_access(event.kind)) ++schedule.synchronizations;
  }
  return schedule;
}

void Series::select(std::uint64_t number) {
  plan.schedule.variant = number;
  plan.schedule.seed = mix(seed, number);
  if (vary_scenario) plan.scenario.seed = scramble(plan.schedule.seed);
}

}  // namespace stressmin
