#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/session/listener.hpp"
#include "cli/session/options.hpp"
#include "cli/suite/test_rules.hpp"
#include "explain/report/suite_result.hpp"

// A suite's *entries* are its commands, as CTest or Meson lists them. Each is split into *cases*,
// which are searched as one test each. Every step on a case is made in a fork of the driver, so
// that no test can stop another. docs/suite.md has the order of the steps. A PassRule in the run's
// limits says what CTest counts as a pass, and the runtime applies it.

namespace stressmin {

/// What the user has asked of a suite, beside the options of its sessions. Among those, `time`,
/// `jobs` and `shard` are for the whole suite, and `output` is a directory.
struct SuiteOptions {
  std::vector<std::string> subjects;   // build directories and programs
  std::vector<std::string> arguments;  // for those programs
  std::optional<std::string> filter;
  std::vector<CaseRule> rules;  // Of those that match a test, the later ones win.
  std::optional<std::string> configuration;
  std::optional<std::string> junit;
};

/// Searches every test, minimizes each distinct failure, and writes the traces, the pages and the
/// JUnit report. After an interrupt it returns what has been found.
SuiteResult search_suite(const SuiteOptions& suite, const SessionOptions& options,
                         SessionListener& listener);

}  // namespace stressmin
