#pragma once

#include <optional>

#include "explain/facts/indexed_run.hpp"

namespace stressmin {

/// Returns what is wrong with the locks around an atomicity violation: that one of its steps lacks
/// the lock which guards its memory elsewhere, or has it only shared, or that there is no lock, or
/// that the thread lets go of it in the middle.
std::optional<Mistake> mistake_of_locking(const IndexedRun& failing,
                                          const CriticalOrdering& ordering);

/// Returns the step before which the thread of `event` has to wait if `later` is to come first.
/// That is the oldest of its locks that another thread needs until then. `later` may be kNone.
std::uint32_t approach_to(const IndexedRun& indexed, std::uint32_t event, std::uint32_t later);

}  // namespace stressmin
