#include "explain/explain.hpp"

#include "ddmin/policies/policy.hpp"
#include "explain/cause/cause.hpp"
#include "explain/cause/weak_cause.hpp"

namespace stressmin {
namespace {

/// The search that checks a cause may take this much work, and that of so many serial runs.
constexpr std::uint64_t kWorkOfACheck = 20'000'000;
constexpr std::uint64_t kSerialRunsOfACheck = 8;

}  // namespace

Explanation explain(const Testbed& testbed, const Reduced& reduced, std::uint64_t seed) {
  const Trace& trace = reduced.trace;
  if (!reduced.context) return {.run = trace.run};
  const Reduced::Context& context = *reduced.context;
  const ScopedSharing sharing(testbed.processes, true);
  const FixSearchOptions options{trace.reduction->original.events, seed};
  const bool has_cause = policy_for(trace.run).rules.has_cause;
  TestCase test_case{trace.scenario, trace.run, context.passing};

  Explanation explanation;
  if (trace.run.failure->kind == FailureKind::race) {
    explanation.cause = find_cause_of_race(testbed, test_case, context.limits, options);
  } else if (has_cause && trace.run.totals.weak_choices > 0) {
    explanation.cause = find_weak_cause(testbed, test_case, context.limits, options);
  } else if (has_cause && trace.reduction->schedule_dependent && !testbed.time.is_up()) {
    explanation.cause = find_cause(testbed, test_case, context.limits, context.cuts_pass,
                                   kWorkOfACheck + kSerialRunsOfACheck * context.work);
    explanation.is_at_a_loss = !explanation.cause && !testbed.time.is_up();
  }
  explanation.run = std::move(test_case.failing);
  return explanation;
}

}  // namespace stressmin
