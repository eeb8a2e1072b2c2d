#pragma once

#include <string>
#include <vector>

namespace stressmin {

/// What makes a run pass, where that is more than the exit status 0. The last five members have
/// the meaning of CTest's properties of similar names.
struct PassRule {
  /// Returns whether a run may pass although a framework's check has failed in it.
  [[nodiscard]] bool ignores_checks() const { return will_fail || !pass_patterns.empty(); }
  [[nodiscard]] bool needs_output() const {
    return reads_tap || !pass_patterns.empty() || !fail_patterns.empty() || !skip_patterns.empty();
  }

  /// A run ends where a test framework prints that a check has failed.
  bool ends_at_printed_checks = true;
  std::vector<std::string> expected_checks;  // the locations of those that may fail all the same
  bool reads_tap = false;                    // "not ok" then fails a test that has printed a plan.

  bool will_fail = false;
  int skip_status = 0;
  std::vector<std::string> pass_patterns;
  std::vector<std::string> fail_patterns;
  std::vector<std::string> skip_patterns;
};

}  // namespace stressmin
