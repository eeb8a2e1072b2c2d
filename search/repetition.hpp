#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replay/testbed/testbed.hpp"

// Explaining a failing run that does not end in the same way when it is made again.

namespace stressmin {

/// Throws an Error that names the files, if earlier runs have left some behind and the plan's run
/// ends in another way without them than `repeated` has with them.
void check_leftovers(const Testbed& testbed, const std::vector<std::string>& leftovers,
                     const Plan& plan, Outcome& repeated);

/// Throws an Error that says what has failed, and where a failing run parts from `repeated`, if the
/// plan fails again within a few tries.
[[noreturn]] void report_unsteady_run(const Testbed& testbed, const Plan& plan,
                                      const std::optional<Failure>& failure, std::uint64_t steps,
                                      Outcome repeated);

/// Returns whether a run that was not recorded may have had this failure.
bool may_be_same(const Failure& unrecorded, const Failure& recorded);

}  // namespace stressmin
