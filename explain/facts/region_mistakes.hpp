#pragma once

#include <optional>

#include "explain/facts/indexed_run.hpp"

namespace stressmin {

/// Returns what is wrong around an atomicity violation, if the runs show more than its steps: that
/// a lock is missing, that the thread waits without a last look, or that it notices the others and
/// then leaves its usual path.
std::optional<Mistake> mistake_in(const IndexedRun& failing, const IndexedRun& passing,
                                  const CriticalOrdering& ordering);

/// Returns whether the last step is an attempt that has failed, such as a compare-exchange. The
/// code has then reckoned with the others.
bool ends_in_failed_attempt(const IndexedRun& failing, const CriticalOrdering& ordering);

/// Returns the wait in which a hang leaves the thread, unless that is a join, or else null.
const Waiter* waiter_of(const Run& failing, ThreadIndex thread);

}  // namespace stressmin
