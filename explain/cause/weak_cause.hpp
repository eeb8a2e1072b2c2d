#pragma once

#include <optional>

#include "explain/cause/weak_fix.hpp"

namespace stressmin {

/// Returns the stores that the weak choices of an annotated run have missed, if it has kept any.
std::optional<Cause> state_weak_choices(const Run& failing, MemoryModel memory);

/// Adds the fix to those, if one is found.
std::optional<Cause> find_weak_cause(const FixSearch& search);

/// Returns the two accesses of a data race that is known to come from weak memory orders.
std::optional<Cause> state_weak_race(const Run& failing, MemoryModel memory);

/// Returns the two accesses of a data race and the fix, if stronger memory orders prevent it.
std::optional<Cause> find_cause_of_race(const FixSearch& search);

}  // namespace stressmin
