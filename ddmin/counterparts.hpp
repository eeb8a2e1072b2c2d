#pragma once

#include <vector>

#include "trace/lore.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// The places of `rebuilt` that correspond to those where `old` leaves a thread that could go on,
/// the closest first. The runs are of two builds of one program, and both are annotated. Each mark
/// has a Site, and a bound on the arrivals there that are worth a try.
std::vector<Mark> counterparts_of_stops(const Run& old, const Run& rebuilt);

}  // namespace stressmin
