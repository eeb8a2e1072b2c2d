#pragma once

#include <ostream>
#include <string>

#include "explain/report/text.hpp"
#include "search/summary.hpp"

namespace stressmin {

/// Returns the detector that a kind of report comes from: "happens-before", "AtomRace", "Eraser",
/// ...
std::string_view detector_of(DetectorReport::Kind kind);

/// What a search that found no failure has tried, and what that does and does not show.
void write_what_was_tried(std::ostream& out, const Summary& summary, const TextStyle& style);

/// What was and was not seen of a binary.
void write_observed_code(std::ostream& out, const ObservedCode& observed, const TextStyle& style);

/// The races and suspicions with their stacks, or if `briefly`, the first few in a line each.
void write_detector_reports(std::ostream& out, const Summary& summary, const TextStyle& style,
                            bool briefly);

/// Why a search with an unfinished run has no answer, and where that run's threads were.
std::string describe_unfinished(const Summary& summary, const std::string& test);

}  // namespace stressmin
