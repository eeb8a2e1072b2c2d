#include "cli/suite/selection.hpp"

#include <fmt/format.h>

#include <set>

#include "cli/session/trace_files.hpp"
#include "cli/suite/ctest.hpp"
#include "cli/suite/meson.hpp"
#include "explain/report/warnings.hpp"
#include "explain/report/wording.hpp"
#include "os/error.hpp"
#include "os/interrupt.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;

/// Returns the cases of an entry. Only a set-up or a clean-up has none.
std::vector<CaseState> states_of(const SuiteEntry& entry, CaseFinder& finder) {
  std::vector<CaseState> states;
  if (entry.is_disabled) {
    states.emplace_back(entry, Case{entry.name}).settle(CaseOutcome::skipped, "disabled");
    return states;
  }
  if (entry.is_fixture()) return states;
  if (!entry.why_skipped.empty()) {
    states.emplace_back(entry, Case{entry.name}).settle(CaseOutcome::skipped, entry.why_skipped);
    return states;
  }
  if (was_interrupted()) return {{entry, {entry.name}}};
  try {
    for (Case& test : finder.cases_of(entry)) {
      CaseState& state = states.emplace_back(entry, std::move(test));
      if (state.test.is_disabled) state.settle(CaseOutcome::skipped, "disabled");
    }
  } catch (const Error& error) {
    states.emplace_back(entry, Case{entry.name}).settle(CaseOutcome::error, error.what());
  }
  return states;
}

}  // namespace

std::vector<SuiteEntry> entries_of(const SuiteOptions& suite) {
  std::vector<SuiteEntry> entries;
  for (const std::string& subject : suite.subjects) {
    if (fs::is_directory(subject)) {
      if (!suite.arguments.empty())
        throw Error("the tests of " + subject +
                    " have their arguments from the build; leave out what follows --");
      std::ranges::move(is_meson_build(subject) ? list_meson_entries(subject)
                                                : list_ctest_entries(subject, suite.configuration),
                        std::back_inserter(entries));
      continue;
    }
    if (!fs::exists(subject))
      throw Error(subject + " does not exist; name a build directory or test programs");
    SuiteEntry& entry = entries.emplace_back(SuiteEntry{.name = std::string(file_name(subject)),
                                                        .command = suite.arguments,
                                                        .directory = fs::current_path()});
    entry.command.insert(entry.command.begin(), fs::absolute(subject).lexically_normal());
  }
  return entries;
}

std::regex pattern_of(const std::string& flag, const std::string& text) {
  try {
    return std::regex(text);
  } catch (const std::regex_error& error) {
    throw Error(flag + " needs a regular expression, and '" + text + "' is none: " + error.what());
  }
}

std::vector<CaseState> choose_cases(const std::vector<SuiteEntry>& entries,
                                    const SuiteOptions& suite, const SessionOptions& options,
                                    SessionListener& listener) {
  const std::regex pattern = pattern_of("--filter", suite.filter.value_or(""));
  CaseFinder finder(options.settings.watch, options.access);
  std::vector<CaseState> chosen;
  std::size_t found = 0;
  std::size_t matching = 0;
  std::set<const CaseRule*> used_rules;
  const auto rules_for = [&](const SuiteEntry& entry, const std::string& name) {
    std::vector<const CaseRule*> rules;
    for (const CaseRule& rule : suite.rules) {
      if (std::regex_search(name, rule.pattern) || std::regex_search(entry.name, rule.pattern))
        rules.push_back(&rule);
    }
    used_rules.insert(rules.begin(), rules.end());
    return rules;
  };
  const auto is_excluded = [](const std::vector<const CaseRule*>& rules) {
    return last_value(rules, &CaseRule::is_excluded).value_or(false);
  };
  const bool may_include_again =
      std::ranges::count(suite.rules, std::optional(false), &CaseRule::is_excluded) > 0;
  for (const SuiteEntry& entry : entries) {
    if (!may_include_again && is_excluded(rules_for(entry, entry.name))) continue;
    listener.on_progress("listing the tests of " + entry.name);
    for (CaseState& state : states_of(entry, finder)) {
      state.rules = rules_for(entry, state.test.name);
      if (is_excluded(state.rules)) continue;
      ++found;
      if (!std::regex_search(state.test.name, pattern) && !std::regex_search(entry.name, pattern))
        continue;
      state.test.program.access = state.own_options(options).access;
      if (matching++ % options.shard.count == options.shard.index)
        chosen.push_back(std::move(state));
    }
  }
  for (const CaseRule& rule : suite.rules) {
    if (!used_rules.contains(&rule) && !was_interrupted())
      listener.on_warning(warning::rule_matches_no_test(rule.origin));
  }
  if (found == 0 && !used_rules.empty()) throw Error("every test is excluded");
  if (matching == 0 && suite.filter)
    throw Error(
        fmt::format("--filter '{}' matches none of the {}", *suite.filter, counted(found, "test")));
  return chosen;
}

fs::path make_output_directory(const SuiteOptions& suite, const SessionOptions& options) {
  const fs::path first = suite.subjects.front();
  fs::path directory = options.output
                           ? fs::path(*options.output)
                           : (fs::is_directory(first) ? first : "") / "stressmin-results";
  for (const fs::path& each :
       {directory, fs::absolute(suite.junit.value_or(directory)).parent_path(),
        fs::absolute(options.sarif.value_or(directory)).parent_path()}) {
    if (std::error_code error; !fs::create_directories(each, error) && error)
      throw Error("cannot make the directory " + each.string() + ": " + error.message());
  }
  return directory;
}

void name_files(std::vector<CaseState>& states, const fs::path& directory,
                const SessionOptions& options) {
  std::multiset<std::string> stems;
  for (CaseState& state : states) {
    Program& program = state.test.program;
    program.title = state.test.name;
    state.result.seed = options.seed.value_or(1);
    const std::string stem = directory / file_stem_for(state.test.name, program);
    state.stem = stems.contains(stem) ? fmt::format("{}-{}", stem, stems.count(stem) + 1) : stem;
    stems.insert(stem);
  }
}

}  // namespace stressmin
