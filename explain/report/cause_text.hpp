#pragma once

#include <string>

#include "trace/cause.hpp"

namespace stressmin {

/// Returns the name of the bug, and what is wrong and how that fails the test, in a few sentences.
std::string explain(const Run& run, const Cause& cause);

/// Returns what an experiment has shown of the cause, or nothing.
std::string describe_check(const Cause& cause);

}  // namespace stressmin
