#pragma once

#include <vector>

#include "replay/plan/schedule.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// Returns the places at which a thread may have to be held for the run to fail, the likeliest
/// first.
std::vector<HoldPoint> suspect_points(const Run& failing);

}  // namespace stressmin
