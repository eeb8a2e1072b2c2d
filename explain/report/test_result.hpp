#pragma once

#include <optional>
#include <string>
#include <vector>

#include "explain/report/text.hpp"
#include "search/generate/cluster.hpp"
#include "search/summary.hpp"

namespace stressmin {

/// What a command found out about one test.
struct TestResult {
  std::string test;
  std::string title;                // the name of the test, or else that of the program
  bool lists_all_failures = false;  // The search went on after the first.
  std::uint64_t seed = 0;
  Effort effort;
  std::optional<Trace> trace;  // none if the test passed
  std::string path;            // of the trace
  std::optional<std::uint64_t> candidates;
  std::optional<Summary> summary;            // of the search, if there was one
  std::optional<ObservedCode> observed;      // of a binary
  std::vector<TestResult> failures;          // with --keep-going: all of them, the first included
  std::optional<std::uint64_t> occurrences;  // of one of those
  std::optional<Clustering> clustering;
  std::string settings;  // that `tune` has written
  std::string settings_path;
};

}  // namespace stressmin
