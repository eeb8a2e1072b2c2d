#include "explain/explain.hpp"

#include <algorithm>
#include <variant>

#include "ddmin/policies/policy.hpp"
#include "explain/cause/cause.hpp"
#include "explain/cause/edges.hpp"
#include "explain/cause/weak_cause.hpp"

namespace stressmin {
namespace {

/// With more preemptions than this, the run does not show that one ordering is enough to fail it.
constexpr std::uint64_t kMostPreemptionsOfACheck = 8;

std::optional<Cause> cause_by_experiments(const Testbed& testbed, Reduced& reduced,
                                          std::uint64_t seed) {
  Trace& trace = reduced.trace;
  Reduced::Context& context = *reduced.context;
  const ScopedSharing sharing(testbed.processes, true);
  const Plan plan{trace.scenario, exact_schedule(trace.run), context.limits};
  const FixSearch search{testbed, plan, trace.run, context, trace.reduction->original.events, seed};
  if (trace.run.failure->kind == FailureKind::race) return find_cause_of_race(search);
  if (!policy_for(trace.run).rules.has_cause) return std::nullopt;
  if (trace.run.totals.weak_choices > 0) return find_weak_cause(search);
  if (!trace.reduction->schedule_dependent || testbed.time.is_up()) return std::nullopt;
  if (!trace.run.is_whole()) record_disturbances(testbed, plan, trace.run);
  if (trace.run.totals.preemptions > kMostPreemptionsOfACheck) return std::nullopt;
  testbed.annotator.annotate(context.passing);
  Experiment experiment(testbed, plan, trace.run, context);
  return find_cause(experiment, trace.run, context.passing);
}

bool always_fails(const Reduced& reduced) {
  return std::ranges::any_of(reduced.notes, [](const ReductionNote& each) {
    const auto* none_passes = std::get_if<note::NoPassingSchedule>(&each);
    return none_passes != nullptr && !none_passes->reduced_test_can_pass;
  });
}

Cause cause_from_facts(const Reduced& reduced) {
  const Trace& trace = reduced.trace;
  const Run& run = trace.run;
  std::optional<Cause> weak;
  if (run.failure->kind == FailureKind::race && !trace.limits.races_fail_test) {
    weak = state_weak_race(run, trace.limits.memory);
  } else if (run.totals.weak_choices > 0) {
    weak = state_weak_choices(run, trace.scenario.memory);
  }
  return weak ? std::move(*weak) : state_facts(run, always_fails(reduced));
}

}  // namespace

void explain(const Testbed& testbed, Reduced& reduced, std::uint64_t seed) {
  const Trace& trace = reduced.trace;
  std::optional<Cause> cause =
      reduced.context ? cause_by_experiments(testbed, reduced, seed) : std::nullopt;
  if (cause) {
    reduced.trace.reduction->cause = std::move(cause);
  } else if (!trace.reduction->cause && trace.run.threads.size() > 1) {
    reduced.trace.reduction->cause = cause_from_facts(reduced);
  }
}

}  // namespace stressmin
