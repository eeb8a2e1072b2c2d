#pragma once

#include "ddmin/cause/weak_fix.hpp"
#include "trace/cause.hpp"

namespace stressmin {

/// Explains a failure with weak choices by the stores that they have missed, and looks for its fix.
Cause find_weak_cause(Executor& executor, TestCase& test_case, const Limits& limits,
                      const FixSearchOptions& options);

}  // namespace stressmin
