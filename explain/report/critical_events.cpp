#include "explain/report/critical_events.hpp"

#include <algorithm>

#include "explain/report/cause_text.hpp"
#include "replay/outcome/racing_events.hpp"

namespace stressmin {
namespace {

std::vector<MarkedStep> steps_of(const Cause& cause) {
  std::vector<MarkedStep> steps;
  for (const CriticalOrdering& ordering : cause.orderings) {
    for (const CriticalStep& step : ordering.steps)
      steps.push_back({step, is_inside_library(ordering)});
  }
  std::ranges::stable_sort(steps, {}, &MarkedStep::event);
  return steps;
}

}  // namespace

std::vector<MarkedStep> critical_steps(const Trace& trace) {
  if (trace.reduction && trace.reduction->cause) return steps_of(*trace.reduction->cause);
  std::vector<MarkedStep> steps;
  if (trace.run.failure->kind != FailureKind::race) return steps;
  for (const std::uint32_t event : racing_events(trace.run))
    steps.push_back({step_at(trace.run, event)});
  return steps;
}

std::vector<MarkedStep> critical_steps_of_passing_run(const Cause& cause) {
  std::vector<MarkedStep> steps;
  for (const MarkedStep& step : steps_of(cause)) {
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
