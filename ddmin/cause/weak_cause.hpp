#pragma once

#include "ddmin/cause/weak_fix.hpp"
#include "trace/cause.hpp"

namespace stressmin {

/// Explains a failure with weak choices by the stores that they have missed, and looks for its fix.
/// Returns nothing if a long run has not kept those events.
std::optional<Cause> find_weak_cause(Executor& executor, TestCase& test_case, const Limits& limits,
                                     const FixSearchOptions& options);

/// Returns nothing unless stronger orders prevent the race at which the test fails.
std::optional<Cause> find_cause_of_race(Executor& executor, TestCase& test_case,
                                        const Limits& limits, const FixSearchOptions& options);

}  // namespace stressmin
