#pragma once

#include <optional>
#include <string_view>

#include "replay/testbed/testbed.hpp"

namespace stressmin {

inline constexpr std::string_view kLikelyCauses =
    "; the program depends on something that stressmin does not control (a file, the environment, "
    "another process, uninitialized memory, the address of a library or rdtsc), or it has changed";

/// Returns text such as "assertion at a.c:12: count == 2".
std::string describe_briefly(const Failure& failure);

/// Returns text such as "at event 12: one has thread 1's lock at a.c:5, the other a pass".
std::string describe_first_difference(const Run& one, const Run& other);

/// Runs the test again with the choices of `expected`, and returns the new run with the `kept`
/// events, or nothing if it was stopped. Throws an Error that names the first difference unless it
/// has the same events and fails in the same way.
std::optional<Run> try_to_replay(const Testbed& testbed, const Scenario& scenario,
                                 const Limits& limits, const Run& expected, KeptEvents kept);

/// Does the same, but also throws an Error if the run is stopped.
Run replay_exactly(const Testbed& testbed, const Scenario& scenario, const Limits& limits,
                   const Run& expected, KeptEvents kept);

}  // namespace stressmin
