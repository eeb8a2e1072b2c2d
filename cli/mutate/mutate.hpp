#pragma once

#include <optional>
#include <string>

#include "cli/suite/suite.hpp"
#include "explain/report/mutation_result.hpp"

namespace stressmin {

/// What the user has asked of `mutate`, beside the options of a suite. Among those of the sessions,
/// `runs` is for each mutant, and `shard` divides the mutants.
struct MutateOptions {
  std::optional<std::string> only;
  bool only_lists = false;
  std::optional<std::uint32_t> least_score;
};

/// Checks that the tests pass and learns what they reach, searches each mutant with the tests that
/// reach it, and writes the traces and the reports. After an interrupt it returns what is known.
/// Throws an Error if no test is fit to judge mutants.
MutationResult mutate_suite(const MutateOptions& mutate, const SuiteOptions& suite,
                            const SessionOptions& options, SessionListener& listener);

}  // namespace stressmin
