#pragma once

#include "explore/planners/planner.hpp"

namespace stressmin {

/// Takes a search over when its test turns out to be a `linearizable`.
PlannerMaker make_generator;

}  // namespace stressmin
