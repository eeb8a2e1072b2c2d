#pragma once

#include <optional>

#include "replay/testbed/testbed.hpp"

namespace stressmin {

/// Judges a failure of a run whose clock has leapt. If the leaps may be to blame, returns the plan
/// with a slower clock. Throws Undecided if the time runs out first.
std::optional<Plan> refute_hurry(const Testbed& testbed, Plan plan, const Outcome& hurried);

}  // namespace stressmin
