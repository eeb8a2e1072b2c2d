#pragma once

#include <ostream>
#include <span>

#include "explain/report/mutation_result.hpp"
#include "explain/report/suite_result.hpp"

// Reports in SARIF 2.1.0, which code hosts and editors show beside the source.

namespace stressmin {

/// In these two, a failure is an error and any other race a warning.
void write_sarif(std::ostream& out, std::span<const TestResult> test_results);
void write_sarif(std::ostream& out, const SuiteResult& suite);

/// A survivor is a warning, and a line that is not reached a note.
void write_sarif(std::ostream& out, const MutationResult& result);

}  // namespace stressmin
