#pragma once

#include <vector>

#include "replay/plan/schedule.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// Returns the places of `rebuilt` that correspond to those where `old` leaves a thread that could
/// go on, the closest first. The runs are of two builds of one program, and both are annotated.
std::vector<HoldPoint> counterparts_of_stops(const Run& old, const Run& rebuilt);

}  // namespace stressmin
