#pragma once

#include <filesystem>
#include <regex>
#include <vector>

#include "cli/suite/case_state.hpp"
#include "cli/suite/suite.hpp"

// Which tests a command on a suite works on, and where their files go.

namespace stressmin {

std::vector<SuiteEntry> entries_of(const SuiteOptions& suite);

/// Throws an Error that names the flag, if the text is no regular expression.
std::regex pattern_of(const std::string& flag, const std::string& text);

/// Returns the cases that pass the filter, are not excluded, and belong to this shard.
std::vector<CaseState> choose_cases(const std::vector<SuiteEntry>& entries,
                                    const SuiteOptions& suite, const SessionOptions& options,
                                    SessionListener& listener);

std::filesystem::path make_output_directory(const SuiteOptions& suite,
                                            const SessionOptions& options);

/// Gives each case its title, and the stem of its files in the directory.
void name_files(std::vector<CaseState>& states, const std::filesystem::path& directory,
                const SessionOptions& options);

}  // namespace stressmin
