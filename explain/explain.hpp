#pragma once

#include "ddmin/reduce.hpp"

namespace stressmin {

/// Gives a reduced failure its cause, unless it needs no second thread.
///
/// Every failure gets its facts (facts/facts.hpp). While there is time, experiments on the test
/// choose among them and check one (cause/cause.hpp). The cause of a failure with weak choices is
/// the stores that those have missed, and that of a data race may be memory orders that are too
/// weak (cause/weak_cause.hpp).
///
/// A long run may be recorded again, to keep the events that matter.
void explain(const Testbed& testbed, Reduced& reduced, std::uint64_t seed);

}  // namespace stressmin
