#pragma once

#include <optional>

#include "trace/trace.hpp"

namespace stressmin {

/// Returns the line of the user's that a reader should open first: where the cause is to be mended,
/// or without a cause, where the test fails.
std::optional<SourceLine> faulty_line_of(const Trace& trace);

}  // namespace stressmin
