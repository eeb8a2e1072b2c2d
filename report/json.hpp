#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/text.hpp"
#include "trace/cluster.hpp"
#include "trace/summary.hpp"

namespace stressmin {

/// What a command found out about one test.
struct Verdict {
  std::string test;
  std::uint64_t seed = 0;
  Effort effort;
  std::optional<Trace> trace;  // none if the test passed
  std::string path;            // of the trace
  std::optional<std::uint64_t> candidates;
  std::optional<Summary> summary;            // of the search, if there was one
  std::optional<Survey> survey;              // of a binary
  std::vector<Verdict> failures;             // with --keep-going: all of them, the first included
  std::optional<std::uint64_t> occurrences;  // of one of those
  std::optional<Clustering> clustering;
  std::string settings;  // that `tune` has written
  std::string settings_path;
};

/// One object. It describes the first failing test and the effort for all; with several tests, it
/// also lists each under "tests".
std::string to_json(std::span<const Verdict> verdicts, std::span<const std::string> warnings);

std::string to_json(const Clustering& clustering);

/// With the races of the verdicts and the warnings, if there are any.
std::string error_to_json(const std::string& message, std::span<const Verdict> verdicts = {},
                          std::span<const std::string> warnings = {});

}  // namespace stressmin
