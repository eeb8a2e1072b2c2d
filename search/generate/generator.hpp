#pragma once

#include "search/planners/planner.hpp"

// A generated test is an ordinary scenario: scripts that list its calls, and picks that choose
// their methods (trace/generated.hpp). A `linearizable` with no scripts only describes its methods,
// and the generator then takes the search over as its planner.
//
// A run writes each call's result into a history, in the shared memory. check/ examines that
// afterwards, by serial orders that are further runs. So the outcome is still a function of the
// plan, and a replay needs nothing special.

namespace stressmin {

/// Takes a search over when its test turns out to be a `linearizable`.
PlannerMaker make_generator;

}  // namespace stressmin
