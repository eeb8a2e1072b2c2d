#pragma once

#include <ostream>
#include <string>

#include "explain/report/test_result.hpp"
#include "trace/sameness.hpp"

namespace stressmin {

/// Writes the whole report of a minimized failure, or the headline of one that was only recorded.
void write_failure(std::ostream& out, const TestResult& failure, const TextStyle& style);

/// Writes what the search of one test has tried and seen, which comes after its failures.
void write_search(std::ostream& out, const TestResult& test_result, bool lists_races,
                  const TextStyle& style);

/// `search_command` is the command that searches with the tuned settings.
void write_tuning(std::ostream& out, const TestResult& test_result,
                  const std::string& search_command, const TextStyle& style);

void write_saved_failure(std::ostream& out, const std::string& path);
void write_retest(std::ostream& out, const std::string& title, std::string_view adjective,
                  Retest result, const Effort& effort);

/// Returns the line that shows a search in progress. `earlier_behaviours` is the count in the last
/// such line.
std::string describe_progress(const std::string& title, const Summary& now,
                              std::uint64_t earlier_behaviours, std::uint64_t failures,
                              const Effort& spent);

/// Returns the line that shows a reduction in progress.
std::string describe_progress(std::string_view pass, const RunSize& best, const Effort& spent);

}  // namespace stressmin
