#pragma once

#include <optional>

#include "schedule/executor.hpp"

// A failure with weak choices is reported as such only if nothing simpler explains it.

namespace stressmin {

/// Looks for the same failure under a stronger memory model, the strongest first. If it finds one,
/// it changes `plan` and `outcome` to that.
void strengthen_model(Executor& executor, Plan& plan, Outcome& outcome);

/// Returns a guide that makes the steps of the run with no weak choice, if it can be put in such an
/// order.
std::optional<Guide> guide_without_weak_choices(const Run& run);

/// Returns the plan with more fresh places, if the run has made weak choices inside the waits of
/// the C++ library. Those are written for the processor, and not for the language.
std::optional<Plan> refute_library_waits(Executor& executor, Plan plan, const Run& run);

/// Returns the plan without weak memory, if the failure goes away when data races order threads.
/// They do on real processors, where a volatile flag may guard atomic data.
std::optional<Plan> refute_by_races(Executor& executor, Plan plan, const Run& run);

}  // namespace stressmin
