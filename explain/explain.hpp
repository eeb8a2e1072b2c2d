#pragma once

#include <optional>

#include "ddmin/reduce.hpp"

namespace stressmin {

struct Explanation {
  std::optional<Cause> cause;
  /// The failing run, whose events the cause refers to. A long one may keep other events than it
  /// did in the trace.
  Run run;
  bool is_at_a_loss = false;  // An ordering was looked for to the end, and none was a candidate.
};

/// Looks for the cause of a reduced failure, by experiments on its test, until the time is up.
///
/// That of a data race is the memory orders that are too weak, if any are, and that of a failure
/// with weak choices is the stores that those have missed (cause/weak_cause.hpp). Any other failure
/// that some schedule avoids is explained by an ordering without which it does not come
/// (cause/cause.hpp).
Explanation explain(const Testbed& testbed, const Reduced& reduced, std::uint64_t seed);

}  // namespace stressmin
