#pragma once

#include <optional>

#include "replay/testbed/testbed.hpp"

// A failure with weak choices is reported as such only if nothing simpler explains it.

namespace stressmin {

/// Looks for the same failure under a stronger memory model, the strongest first. If it finds one,
/// it changes `plan` and `outcome` to that.
void strengthen_model(const Testbed& testbed, Plan& plan, Outcome& outcome);

/// Returns a guide that makes the steps of the run with no weak choice, if it can be put in such an
/// order.
std::optional<Guide> guide_without_weak_choices(const Run& run);

/// Returns the plan with more fresh places, if an ordering that is not seen may rule the run's weak
/// choices out: that of the waits of the C++ library, which are written for the processor, that of
/// a volatile flag, or that of a `__sync` builtin.
std::optional<Plan> refute_weak_choices(const Testbed& testbed, const Plan& plan, const Run& run);

/// Returns the plan with one more tolerated race, unless the race that has ended the run is owed to
/// a weak order alone. It is not if any schedule has it with strong orders, if the processor keeps
/// the order anyway, or if the order is the C++ library's own.
std::optional<Plan> refute_weak_race(const Testbed& testbed, Plan plan, const Run& run);

}  // namespace stressmin
