#pragma once

#include <optional>
#include <string_view>

#include "schedule/executor.hpp"

namespace stressmin {

inline constexpr std::string_view kLikelyCauses =
    "; the program depends on something that stressmin does not control (a file, the environment, "
    "another process, uninitialized memory, the address of a library or rdtsc), or it has changed";

/// Returns text such as "assertion at a.c:12: count == 2".
std::string describe_briefly(const Failure& failure);

/// Returns text such as "at event 12: one has thread 1's lock at a.c:5, the other a pass".
std::string describe_first_difference(const Run& one, const Run& other);

/// Runs the test again with the choices of `expected`, and returns the new run with these windows,
/// or nothing if it was stopped. Throws an Error that names the first difference unless it has the
/// same events and fails in the same way.
///
/// A run from a trace of format 1 or 2 has no choices, and was made under other rules of time and
/// fairness. Its events guide the new run, which only has to fail in the same way.
std::optional<Run> try_to_replay(Executor& executor, const Scenario& scenario, const Limits& limits,
                                 const Run& expected, Windows windows);

/// Does the same, but also throws an Error if the run is stopped.
Run replay_exactly(Executor& executor, const Scenario& scenario, const Limits& limits,
                   const Run& expected, Windows windows);

}  // namespace stressmin
