#pragma once

#include <optional>

#include "explain/cause/experiment.hpp"
#include "explain/cause/places.hpp"
#include "explain/facts/facts.hpp"

namespace stressmin {

/// Returns what adds the lock or the notify that a finding misses, or else forbids its ordering.
/// Returns nothing if a run cannot be made to behave as if it were mended.
std::optional<Repair> repair_for(const Finding& finding, const KnownRuns& known);

}  // namespace stressmin
