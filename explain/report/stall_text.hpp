#pragma once

#include <optional>
#include <string>

#include "trace/cause.hpp"

namespace stressmin {

/// Returns the end of the sleep or timeout that the run's stall has outlasted, if it has a stall
/// and has kept that event.
std::optional<CriticalStep> outlasted_wait(const Run& run);

/// Returns the sentences on the run's stall, or nothing if it has none.
std::string explain_stall(const Run& run);

}  // namespace stressmin
