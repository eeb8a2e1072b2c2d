#pragma once

#include <optional>
#include <span>
#include <vector>

#include "search/generate/check/history.hpp"

namespace stressmin {

/// Returns the calls that were executing when a run went wrong: when `culprit` returned, or without
/// one, at the end. Corrupted state shows only later, when nothing else is running; then it is the
/// calls that had overlapped. `calls` are in the order in which they began.
std::vector<std::size_t> find_executing(std::span<const Interval> calls,
                                        std::optional<std::size_t> culprit);

}  // namespace stressmin
