#pragma once

#include <string>
#include <vector>

#include "trace/trace.hpp"

// What a report adds for a generated test. The run's failure must have a linearizability violation.

namespace stressmin {

/// Returns a heading, and a line for each serial order.
std::vector<std::string> describe_serial_orders(const Run& run);

/// Returns the lines of a STRESS_TEST that makes the same calls, and fails on the same results. The
/// factory and the methods are quoted from the source, if that is still there.
std::vector<std::string> write_as_test(const Trace& trace);

}  // namespace stressmin
