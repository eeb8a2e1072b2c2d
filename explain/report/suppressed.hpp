#pragma once

#include <ostream>
#include <span>

#include "explain/report/test_result.hpp"

namespace stressmin {

/// Adds up what the searches of all tests have suppressed.
SuppressionCounts suppressions_of(std::span<const TestResult> test_results);

/// Writes the entries that have matched, with their counts, and then those that have not.
void write_suppressed(std::ostream& out, const SuppressionCounts& counts, const TextStyle& style);

}  // namespace stressmin
