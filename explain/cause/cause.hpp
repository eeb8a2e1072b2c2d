#pragma once

#include "explain/cause/experiment.hpp"

namespace stressmin {

/// Returns the likeliest cause that the events of the annotated run show. It makes no run. If the
/// test `always_fails`, an interruption counts only where it has changed what the failure has read.
Cause state_facts(const Run& failing, bool always_fails = false);

/// Mends each finding of the experiment's failing run in turn, the likeliest first. One that leaves
/// that run failing is refuted. The first whose comparison shows the failure gone is the cause, and
/// otherwise the first that was not refuted. Both runs must be annotated, and the passing one may
/// have no events.
Cause find_cause(Experiment& experiment, const Run& failing, const Run& passing);

}  // namespace stressmin
