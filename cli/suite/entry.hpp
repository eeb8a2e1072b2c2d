#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "os/environment.hpp"
#include "trace/pass_rule.hpp"

namespace stressmin {

/// A command that a suite runs: one of CTest's or Meson's tests, or a program that the user has
/// named.
struct SuiteEntry {
  /// Returns whether it only prepares for other tests, or tidies up after them.
  [[nodiscard]] bool is_fixture() const { return !sets_up.empty() || !cleans_up.empty(); }

  std::string name;
  std::vector<std::string> command;  // empty if the program has not been built
  std::string directory;
  EnvironmentChanges environment;
  PassRule pass_rule;
  bool is_disabled = false;
  std::string why_skipped;  // if it is no test that can be searched
  bool runs_alone = false;
  std::optional<std::chrono::milliseconds> timeout;  // of a native run

  // These name fixtures.
  std::vector<std::string> sets_up;
  std::vector<std::string> needs;
  std::vector<std::string> cleans_up;

  std::vector<std::string> follows;  // the entries that have to run before it
  std::vector<std::string> locks;    // No two entries that share one may run at once.
};

/// Takes off what only starts the real program: `env`, `cmake -E env`, and `stressmin run`.
void unwrap_command(SuiteEntry& entry);

/// Returns no limit for a number of seconds that is not positive.
std::optional<std::chrono::milliseconds> timeout_of(double seconds);

}  // namespace stressmin
