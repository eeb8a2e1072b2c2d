#include "trace/plan.hpp"

#include <algorithm>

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
                           .spurious = (event.flags & kSpurious) != 0,
                           .preempts = (event.flags & kPreempts) != 0});
  }
  return guide;
}

Schedule exact_schedule(const Run& run) {
  if (!run.lacks_choices) return {.strategy = Strategy::exact, .choices = run.choices};
  return {.strategy = Strategy::guided, .guide = guide_of(run), .lookahead = 0};
}

Schedule schedule_along(const Run& run) {
  if (!run.is_whole()) return exact_schedule(run);
  return {.strategy = Strategy::guided, .guide = guide_of(run)};
}

Windows windows_for(std::uint64_t events, std::span<const Interruption> interruptions) {
  constexpr std::uint64_t kAtEachEnd = 1 << 14;
  constexpr std::uint64_t kAroundASwitch = 1 << 11;
  if (events <= kMostEventsKept) return {};
  Windows windows{.spans = {{0, kAtEachEnd}, {events - kAtEachEnd, events + kAtEachEnd}}};
  for (const Interruption& each : interruptions) {
    for (const std::uint64_t at : {each.taken_over_at, each.resumed_at}) {
      if (at < events)
        windows.spans.push_back({at - std::min(at, kAroundASwitch), at + kAroundASwitch});
    }
  }
  std::ranges::sort(windows.spans, {}, &Windows::Span::begin);
  return windows;
}

Windows windows_of(const Run& run) {
  if (run.is_whole()) return {.spans = {{0, std::max(kMostEventsKept, run.totals.events)}}};
  Windows windows{.spans = {}};
  std::uint64_t skipped = 0;
  std::uint64_t first = 0;
  for (const Gap& gap : run.gaps) {
    windows.spans.push_back({first + skipped, gap.before + skipped});
    skipped += gap.events;
    first = gap.before;
  }
  windows.spans.push_back({first + skipped, run.events.size() + skipped});
  return windows;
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
  if (recipes.empty()) {
    if (vary_scenario) plan.scenario.seed = scramble(schedule.seed);
    return;
  }
  const Recipe& recipe = recipes[number - first];
  schedule.seed = recipe.seed;
  schedule.strategy = recipe.strategy;
  schedule.sifts = recipe.sifts;
  const auto own_marks = marks.begin() + recipe.first_mark;
  schedule.marks.assign(own_marks, own_marks + recipe.mark_count);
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
  Series result{plan, goal,  seed,      begin,    end - begin, vary_scenario,
                {},   marks, scenarios, settings, least_pace};
  if (!recipes.empty()) {
    const std::span own = std::span(recipes).subspan(begin - first, end - begin);
    result.recipes.assign(own.begin(), own.end());
  }
  return result;
}

}  // namespace stressmin
