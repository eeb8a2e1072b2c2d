#pragma once

#include <span>
#include <string>

#include "trace/trace.hpp"

namespace stressmin {

/// Says which numbers were lowered, or that none could be.
std::string describe_smaller_test(const Reduction& reduction);

/// Returns the line that shows an attempt in progress.
std::string describe_attempt(std::span<const NumberEdit> edits, std::uint32_t builds);

/// Returns whether the test of a minimized trace is still long, and its numbers have not been
/// tried.
bool may_have_smaller_test(const Trace& trace);

}  // namespace stressmin
