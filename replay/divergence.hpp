#pragma once

#include <string_view>

#include "trace/executor.hpp"

namespace stressmin {

inline constexpr std::string_view kLikelyCauses =
    "; the program depends on something that stressmin does not control (a file, the environment, "
    "another process, uninitialized memory, the address of a library or rdtsc), or it has changed";

/// Runs the test again along `expected`, and returns the new run. Throws an Error that names the
/// first differing event unless it has the same events and fails in the same way.
Run replay_exactly(Executor& executor, const Scenario& scenario, const Limits& limits,
                   const Run& expected);

}  // namespace stressmin
