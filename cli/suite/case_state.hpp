#pragma once

#include <string>
#include <vector>

#include "cli/suite/attempt.hpp"
#include "cli/suite/cases.hpp"
#include "cli/suite/test_rules.hpp"
#include "explain/report/suite_result.hpp"

namespace stressmin {

/// A case of a suite, with all that has been found out about it so far.
struct CaseState {
  CaseState(const SuiteEntry& of, Case part);

  /// Gives it its final outcome.
  void settle(CaseOutcome outcome, std::string reason = {});

  /// Takes in what a step has come to.
  void learn(Attempt attempt);

  /// These two return what its rules make of the suite's.
  [[nodiscard]] SessionOptions own_options(SessionOptions options) const;
  [[nodiscard]] std::optional<std::chrono::nanoseconds> own_time() const;

  const SuiteEntry* entry;
  std::vector<const CaseRule*> rules;
  Case test;
  CaseResult result;
  Survey survey;
  std::string stem;  // of the paths of its files
  bool is_open = true;
  bool is_probed = false;
  bool wants_more = true;      // Its last search was still seeing new behaviour, or had no answer.
  std::uint32_t searches = 0;  // that have had an answer
};

/// Points each failure that is at the same place as an earlier one to that. A minimized one comes
/// first.
void link_same_failures(std::vector<CaseState>& states);

}  // namespace stressmin
