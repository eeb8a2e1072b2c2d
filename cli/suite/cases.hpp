#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/suite/entry.hpp"
#include "cli/suite/frameworks.hpp"
#include "trace/trace.hpp"

namespace stressmin {

/// The part of an entry that is searched as one test.
struct Case {
  std::string name;
  Program program;
  PassRule pass_rule;
  bool is_disabled = false;
};

/// Splits entries into the cases of their frameworks. It runs each program once to list them.
class CaseFinder {
 public:
  CaseFinder(Watch watch, OutsideAccess access) : watch_(std::move(watch)), access_(access) {}

  /// Returns at least one case. Throws an Error if the entry cannot be searched.
  std::vector<Case> cases_of(const SuiteEntry& entry);

 private:
  using Words = Framework::Words;

  struct KnownProgram {
    Program program;
    const Framework* framework = nullptr;
    Words stress_tests;
    std::map<std::pair<EnvironmentChanges, Words>, std::optional<Words>> listings;
  };

  KnownProgram& program_of(const SuiteEntry& entry);
  static const std::optional<Words>& listing(KnownProgram& known, const SuiteEntry& entry,
                                             const Words& arguments);
  static std::vector<Case> split(KnownProgram& known, const SuiteEntry& entry, const Case& whole);

  Watch watch_;
  OutsideAccess access_;
  std::map<std::string, KnownProgram> programs_;
};

}  // namespace stressmin
