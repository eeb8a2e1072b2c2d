#pragma once

#include "explain/cause/weak_fix.hpp"
#include "trace/cause.hpp"

namespace stressmin {

/// Explains a failure with weak choices by the stores that they have missed, and looks for its fix.
/// Returns nothing if a long run has not kept those events.
std::optional<Cause> find_weak_cause(const Testbed& testbed, TestCase& test_case,
                                     const Limits& limits, const FixSearchOptions& options);

/// Returns nothing unless stronger orders prevent the race at which the test fails.
std::optional<Cause> find_cause_of_race(const Testbed& testbed, TestCase& test_case,
                                        const Limits& limits, const FixSearchOptions& options);

}  // namespace stressmin
