#include "explain/report/critical_events.hpp"

#include <algorithm>

#include "explain/report/ordering_text.hpp"
#include "explain/report/stall_text.hpp"
#include "replay/outcome/racing_events.hpp"

namespace stressmin {
namespace {

std::vector<MarkedStep> marks_of(const Cause& cause) {
  const bool shows_library = !cause.orderings.empty() && is_inside_library(cause.orderings.front());
  std::vector<MarkedStep> marks;
  for (const CriticalStep* step : steps_of(cause)) {
    const auto is_same = [&](const MarkedStep& mark) {
      return mark.event == step->event && mark.thread == step->thread &&
             (step->is_reached() || mark.address == step->address);
    };
    if (step->kind != EventKind::finish && std::ranges::none_of(marks, is_same))
      marks.push_back({*step, shows_library});
  }
  std::ranges::stable_sort(marks, {}, &MarkedStep::event);
  return marks;
}

}  // namespace

std::vector<MarkedStep> critical_steps(const Trace& trace) {
  std::vector<MarkedStep> steps;
  if (trace.reduction && trace.reduction->cause) {
    steps = marks_of(*trace.reduction->cause);
  } else if (trace.run.failure->kind == FailureKind::race) {
    for (const std::uint32_t event : racing_events(trace.run))
      steps.push_back({step_at(trace.run, event)});
  }
  const std::optional<CriticalStep> wait = outlasted_wait(trace.run);
  if (wait && std::ranges::count(steps, wait->event, &MarkedStep::event) == 0)
    steps.insert(std::ranges::upper_bound(steps, wait->event, {}, &MarkedStep::event), {*wait});
  return steps;
}

std::vector<MarkedStep> critical_steps_of_passing_run(const Cause& cause) {
  std::vector<MarkedStep> steps;
  for (const MarkedStep& step : marks_of(cause)) {
    if (step.twin != kNone)
      steps.push_back({step_at(cause.passing, step.twin), step.shows_library});
  }
  return steps;
}

std::vector<std::uint32_t> critical_events(const Trace& trace) {
  std::vector<std::uint32_t> events;
  for (const MarkedStep& step : critical_steps(trace)) {
    if (step.is_reached()) events.push_back(step.event);
  }
  return events;
}

}  // namespace stressmin
