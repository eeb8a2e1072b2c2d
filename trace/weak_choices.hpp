#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "trace/run.hpp"

// What can be told of a run's weak choices from its events.

namespace stressmin {

/// Returns the oldest of the stores that the event with a lag has passed over, or kNone if the run
/// has not kept that.
std::uint32_t missed_store(const Run& run, std::uint32_t event);

/// Returns the events in an order in which each atomic access has the same result with no weak
/// choice. Returns nothing if there is none, or if the run is not whole.
std::optional<std::vector<std::uint32_t>> as_interleaving(const Run& run);

}  // namespace stressmin
