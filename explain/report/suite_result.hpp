#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "explain/report/test_result.hpp"

namespace stressmin {

enum class CaseOutcome : std::uint8_t { pass, fail, skipped, error };

inline constexpr std::string_view kInterrupted =
    "the suite was interrupted before this test had a result";
inline constexpr std::string_view kNoTime = "there was no time for it; raise --time";

/// What a suite has found out about one of its tests.
struct CaseResult : TestResult {
  std::string program;  // the name of its file
  std::string entry;    // the name that CTest has for the command
  CaseOutcome outcome = CaseOutcome::error;
  std::string reason;           // for which it was skipped, or could not be searched
  bool is_out_of_time = false;  // The reason is that a run had not ended, or not begun.
  bool is_excused = false;      // It has no result, and the settings allow that.
  std::vector<std::string> warnings;
  std::optional<std::size_t> same_as;  // the test whose failure stands for this one's
  std::string page;                    // of its failure
};

struct SuiteResult {
  [[nodiscard]] std::size_t count(CaseOutcome outcome) const {
    return static_cast<std::size_t>(std::ranges::count(cases, outcome, &CaseResult::outcome));
  }

  std::vector<CaseResult> cases;
  std::uint64_t seed = 0;
  Effort effort;
  Summary total;  // It has the races, the suppressions and the coverage of all tests, each once.
  bool is_of_a_shard = false;
  bool was_interrupted = false;
  std::string index;  // the path of the page that lists the tests
};

}  // namespace stressmin
