#pragma once

#include "cli/option_builder.hpp"
#include "cli/suite/test_rules.hpp"

// The options of a run. They come from the command line, or for some tests from a settings file.

namespace stressmin {

/// What can be settled only when the whole command line has been read.
struct Pending {
  bool has_stall = false;
  std::vector<std::string> excluded;
  std::optional<std::string> settings_file;
  std::vector<Assignment> assignments;  // these win over the file
  bool has_strategy = false;
  bool has_private_files = false;
};

/// These say what a run may do, and when it has failed.
void add_run_options(OptionBuilder& add, SessionOptions& options, Pending& pending);
void add_access_options(OptionBuilder& add, SessionOptions& options, Pending& pending);
void add_strategy(OptionBuilder& add, SessionOptions& options, Pending& pending);

/// Throws an Error with the rule's line if it has a mistake.
CaseRule case_rule_of(const TestRule& rule);

}  // namespace stressmin
