#pragma once

#include <optional>

#include "explore/search.hpp"
#include "trace/trace.hpp"

namespace stressmin {

/// Asks whether a program that has been rebuilt since `trace` was recorded still fails. It follows
/// the trace as a guide, and then searches near it. Any failure counts, since lines have moved.
std::optional<Finding> retest(Executor& executor, const Trace& trace);

}  // namespace stressmin
