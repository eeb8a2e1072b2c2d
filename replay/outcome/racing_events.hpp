#pragma once

#include <cstdint>
#include <vector>

#include "trace/run.hpp"

namespace stressmin {

/// Returns the events of the race at which the run has failed. The second access is its last event,
/// unless a thread made it while it was alone.
std::vector<std::uint32_t> racing_events(const Run& run);

}  // namespace stressmin
