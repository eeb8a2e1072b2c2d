#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "search/summary.hpp"

namespace stressmin {

/// Says what a search has covered, and in one line why that is no proof if it is none.
std::string describe_coverage(const Summary& summary);

/// Returns the names that the gaps have in JSON.
std::vector<std::string_view> names_of_gaps(GapSet gaps);

}  // namespace stressmin
