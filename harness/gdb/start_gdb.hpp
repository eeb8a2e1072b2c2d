#pragma once

#include <string>
#include <vector>

#include "trace/trace.hpp"

namespace stressmin {

/// Runs gdb on an exact replay of the trace, and returns its exit status. `events` is the listing
/// of `show --format events`, and `failure` the line to print at the end.
int run_gdb(const Trace& trace, const std::string& events, const std::string& failure,
            const std::vector<std::string>& gdb_arguments);

/// gdb starts the program through this command of stressmin's, so that the program is isolated and
/// gdb is not.
inline constexpr const char* kDebuggeeCommand = "debuggee";

/// Carries that command out. Its words are the channel's descriptor, the variables to set, two
/// dashes and the program's own command.
[[noreturn]] void become_debuggee(const std::vector<std::string>& words);

}  // namespace stressmin
