#pragma once

#include <vector>

#include "trace/trace.hpp"

namespace stressmin {

/// Returns the events of the failing run that make up its cause, if that is known.
std::vector<std::uint32_t> critical_events(const Trace& trace);

}  // namespace stressmin
