#pragma once

#include <span>
#include <string>
#include <vector>

#include "search/summary.hpp"

namespace stressmin {

/// Returns what may be wrong behind a race of the annotated run, as keys that mean the same in all
/// runs. One missing ordering explains two races if they share a key.
std::vector<std::string> explanations_of(const Run& run, const DetectorReport& race);

/// Makes one report of those that share an explanation. The first of them has the others as
/// `related`.
std::vector<ResolvedReport> grouped_by_explanation(
    std::span<const ResolvedReport> reports,
    std::span<const std::vector<std::string>> explanations);

}  // namespace stressmin
