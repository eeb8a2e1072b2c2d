#include "ddmin/policies/policy.hpp"

namespace stressmin {

// Each of these is defined in the file of its policy.
const FailurePolicy& linearizability_policy();
const FailurePolicy& race_policy();
const FailurePolicy& schedule_dependent_policy();

const FailurePolicy& policy_for(const Run& failing) {
  if (failing.failure->kind == FailureKind::race) return race_policy();
  if (failing.failure->violation) return linearizability_policy();
  return schedule_dependent_policy();
}

}  // namespace stressmin
