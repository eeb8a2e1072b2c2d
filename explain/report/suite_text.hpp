#pragma once

#include <optional>
#include <ostream>
#include <string>

#include "explain/report/suite_result.hpp"

namespace stressmin {

std::string_view name_of(CaseOutcome outcome);

/// Returns how many data races the search of the test has listed.
std::size_t races_of(const CaseResult& test);

/// Returns whether the test has passed, and its search has covered every schedule.
bool is_proven(const CaseResult& test);

/// Returns the test's failure in one line, or the reason for its outcome.
std::string describe_outcome(const SuiteResult& suite, const CaseResult& test);

/// Returns text such as "40 tests: 1 failed, 8 passed, 31 skipped (12,000 runs, 60.00 s)".
std::string describe_totals(const SuiteResult& suite);

/// Returns why a suite in which nothing has failed is no success either, if that is so.
std::optional<std::string> problem_of(const SuiteResult& suite);

/// Writes the report of each distinct failure, then the table of the tests, and then the totals.
void write_suite(std::ostream& out, const SuiteResult& suite, const TextStyle& style);

}  // namespace stressmin
