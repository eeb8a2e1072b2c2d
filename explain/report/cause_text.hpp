#pragma once

#include <string>

#include "trace/cause.hpp"

namespace stressmin {

/// Returns the sentences that say which ordering makes the test fail. Unless a search has confirmed
/// that, they begin by calling it a guess.
std::string explain(const Run& run, const Cause& cause);

/// Returns what the search with the ordering forbidden has shown, or nothing if there was none.
std::string describe_check(const Run& run, const Cause& cause);

/// Returns whether the ordering's own thread is left within one call of the standard library.
bool is_inside_library(const CriticalOrdering& ordering);

}  // namespace stressmin
