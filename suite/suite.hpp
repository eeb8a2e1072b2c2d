#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/suite_result.hpp"
#include "session/listener.hpp"
#include "session/options.hpp"

namespace stressmin {

/// What the user has asked of a suite, beside the options of its sessions. Among those, `time`,
/// `jobs` and `shard` are for the whole suite, and `output` is a directory.
struct SuiteOptions {
  std::vector<std::string> subjects;   // build directories and programs
  std::vector<std::string> arguments;  // for those programs
  std::optional<std::string> filter;
  std::optional<std::string> junit;
};

/// Searches every test, minimizes each distinct failure, and writes the traces, the pages and the
/// JUnit report. After an interrupt it returns what has been found.
SuiteResult search_suite(const SuiteOptions& suite, const SessionOptions& options,
                         SessionListener& listener);

}  // namespace stressmin
