#pragma once

#include <optional>

#include "ddmin/oracle.hpp"
#include "schedule/executor.hpp"
#include "trace/trace.hpp"

namespace stressmin {

/// Brings a passing schedule as close to the failing one as it can, and names the two or three
/// events whose order differs. Nothing if no such events are found. A long failing run may be
/// recorded again, with windows around those events.
std::optional<Cause> find_cause(Executor& executor, const ReductionOracle& oracle,
                                TestCase& test_case, const Limits& limits);

}  // namespace stressmin
