#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/session/options.hpp"
#include "cli/suite/cases.hpp"
#include "explain/report/text.hpp"
#include "search/mutate/survey.hpp"
#include "search/summary.hpp"

// The steps that a suite takes on its cases. Each is made in a process of its own, so none throws,
// and what comes of it can be turned into bytes.

namespace stressmin {

struct Attempt {
  enum class End : std::uint8_t {
    open,        // No run has failed, and more may be made.
    unfinished,  // The time ran out in a run that leaves the result open.
    sequential,
    failed,
    refused,
    fails_unmutated,  // A mutant has failed, but the program itself does in the same way.
  };

  End end = End::open;
  std::string problem;     // if it is unfinished or refused
  std::string trace_path;  // if it has failed
  Effort effort;
  bool misses_its_mutant = false;
  bool has_needed_more_time = false;  // if it is refused
  std::optional<Summary> summary;
  std::optional<Survey> survey;  // if the program is surveyed, and has passed
  std::vector<std::string> warnings;
};

std::string encode(const std::vector<Attempt>& attempts);
std::vector<Attempt> decode_attempts(const std::string& bytes);

/// Runs each case once, up to its first spawn. They must differ only in their arguments and tests.
/// Returns an attempt for each, or for fewer after an interrupt or at `end`.
std::vector<Attempt> probe_cases(std::span<const Case* const> cases, const SessionOptions& options,
                                 std::chrono::nanoseconds time_for_each,
                                 std::chrono::steady_clock::time_point end);

/// Tries the failure that an earlier search has saved at `path`.
Attempt retry_case(const Case& test, const SessionOptions& options, const std::string& path);

/// Searches the case, and saves a failure at `path`. With a `corpus_path`, it goes on from what an
/// earlier search has left there.
Attempt search_case(const Case& test, SessionOptions options, const std::string& path,
                    const std::optional<std::string>& corpus_path = std::nullopt);

/// Does the same for a mutant, and sees whether a failure is the mutant's own.
Attempt search_mutant(const Case& test, const SessionOptions& options, const std::string& path);

/// Minimizes the trace at `path`, and saves the result at `minimized_path`.
Attempt minimize_case(const Case& test, const SessionOptions& options, const std::string& path,
                      const std::string& minimized_path);

}  // namespace stressmin
