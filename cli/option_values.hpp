#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "search/planners/planner.hpp"

// The values of options that take more than a number. Each parser throws an Error for a wrong one.

namespace stressmin {

enum class MayBeZero : bool { no, yes };

/// Returns what --jobs is by default.
std::uint32_t usable_cores();

std::chrono::nanoseconds parse_duration(const std::string& flag, const std::string& text,
                                        MayBeZero may_be_zero = MayBeZero::no);
Shard parse_shard(const std::string& text);

}  // namespace stressmin
