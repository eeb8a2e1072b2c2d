#pragma once

#include <span>
#include <vector>

#include "replay/plan/constraint.hpp"
#include "trace/cause.hpp"

namespace stressmin {

/// Returns what forbids an ordering of the run `failing`.
///
/// A scheduler knows a place only by the hash of its whole stack, but the ordering is forbidden
/// wherever its lines are called from. So the constraints list every such stack in the `known`
/// runs, and a further run may add to them. All runs must be annotated.
std::vector<Constraint> constraints_against(const CriticalOrdering& ordering, const Run& failing,
                                            std::span<const Run* const> known);

}  // namespace stressmin
