#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "explain/report/suite_result.hpp"

namespace stressmin {

/// Returns one object. It describes the first failing test and the effort for all; with several
/// tests, it also lists each under "tests".
std::string to_json(std::span<const TestResult> test_results,
                    std::span<const std::string> warnings);

std::string to_json(const Clustering& clustering);
std::string to_json(const SuiteResult& suite);

/// Returns the object for an error, with the races of the results and the warnings, if there are
/// any.
std::string error_to_json(const std::string& message, std::span<const TestResult> test_results = {},
                          std::span<const std::string> warnings = {});

}  // namespace stressmin
