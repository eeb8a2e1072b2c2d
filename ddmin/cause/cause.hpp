#pragma once

#include <optional>

#include "ddmin/oracle.hpp"
#include "trace/cause.hpp"

namespace stressmin {

/// Proposes orderings that may be the cause of the failure, and checks them by a search in which
/// they are forbidden. Each such search may take about `work`, as WorkCounter counts it. Returns
/// nothing if there is not even a candidate.
///
/// It annotates the runs of the test case. A long failing run may be recorded again, with windows
/// around the events that matter.
std::optional<Cause> find_cause(Executor& executor, const ReductionOracle& oracle,
                                TestCase& test_case, const Limits& limits, std::uint64_t work);

}  // namespace stressmin
