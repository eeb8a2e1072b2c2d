#pragma once

#include <span>

#include "cli/session/options.hpp"
#include "explain/report/coverage.hpp"

// The files that a search of one program and that of a suite both write on request.

namespace stressmin {

/// Throws now what writing them would throw after a long search. None may replace `input`.
void check_result_files(const SessionOptions& options, const std::string& input);

/// The page needs the surveys of the tests that have passed.
void write_coverage_files(const SessionOptions& options, std::span<const CoveredTest> tests,
                          std::span<const Survey* const> surveys);

/// Adds the entries that have matched to the file of --write-suppressions, which keeps all that it
/// has had.
void write_new_suppressions(const SessionOptions& options, const SuppressionCounts& counts);

}  // namespace stressmin
