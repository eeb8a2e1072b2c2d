#pragma once

#include <string>
#include <vector>

#include "trace/trace.hpp"

namespace stressmin {

/// Turns this process into gdb, on an exact replay of the trace. `events` is the listing of
/// `show --format events`, and `failure` the line to print at the end.
[[noreturn]] void become_gdb(const Trace& trace, const std::string& events,
                             const std::string& failure,
                             const std::vector<std::string>& gdb_arguments);

}  // namespace stressmin
