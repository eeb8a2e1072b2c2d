#pragma once

#include "explain/cause/places.hpp"
#include "explain/facts/facts.hpp"

namespace stressmin {

/// Returns what makes the function of the finding's mistake behave as if it took the lock that it
/// lacks, from its first access to the guarded memory to its last.
Constraint added_lock(const Finding& finding, const KnownRuns& known);

}  // namespace stressmin
