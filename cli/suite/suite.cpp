#include "cli/suite/suite.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <regex>
#include <set>
#include <sstream>

#include "cli/session/trace_files.hpp"
#include "cli/suite/ctest.hpp"
#include "cli/suite/dispatcher.hpp"
#include "cli/suite/fixtures.hpp"
#include "explain/report/html.hpp"
#include "explain/report/junit.hpp"
#include "explain/report/suite_page.hpp"
#include "explain/report/wording.hpp"
#include "harness/driver/launch.hpp"
#include "os/error.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;

std::vector<SuiteEntry> entries_of(const SuiteOptions& suite) {
  std::vector<SuiteEntry> entries;
  for (const std::string& subject : suite.subjects) {
    if (fs::is_directory(subject)) {
      if (!suite.arguments.empty())
        throw Error("the tests of " + subject +
                    " have their arguments from CTest; leave out what follows --");
      std::ranges::move(list_ctest_entries(subject), std::back_inserter(entries));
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

std::regex pattern_of(const std::optional<std::string>& filter) {
  try {
    return std::regex(filter.value_or(""));
  } catch (const std::regex_error& error) {
    throw Error("--filter needs a regular expression, and '" + *filter +
                "' is none: " + error.what());
  }
}

/// Returns the cases of an entry. Only a set-up or a clean-up has none.
std::vector<CaseState> states_of(const SuiteEntry& entry, CaseFinder& finder) {
  std::vector<CaseState> states;
  if (entry.is_disabled) {
    states.emplace_back(entry, Case{entry.name}).settle(CaseOutcome::skipped, "disabled");
    return states;
  }
  if (entry.is_fixture()) return states;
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

/// Returns the cases that pass the filter and belong to this shard.
std::vector<CaseState> choose_cases(const std::vector<SuiteEntry>& entries,
                                    const SuiteOptions& suite, const SessionOptions& options,
                                    SessionListener& listener) {
  const std::regex pattern = pattern_of(suite.filter);
  CaseFinder finder(options.settings.watch, options.access);
  std::vector<CaseState> chosen;
  std::size_t found = 0;
  std::size_t matching = 0;
  for (const SuiteEntry& entry : entries) {
    listener.on_progress("listing the tests of " + entry.name);
    for (CaseState& state : states_of(entry, finder)) {
      ++found;
      if (!std::regex_search(state.test.name, pattern) && !std::regex_search(entry.name, pattern))
        continue;
      if (matching++ % options.shard.count == options.shard.index)
        chosen.push_back(std::move(state));
    }
  }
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
       {directory, fs::absolute(suite.junit.value_or(directory)).parent_path()}) {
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

void search_cases(const std::vector<SuiteEntry>& entries, std::vector<CaseState>& states,
                  const SessionOptions& options, SessionListener& listener,
                  std::chrono::steady_clock::time_point start) {
  Dispatcher dispatcher(states, options, listener, start);
  const auto begin_with = [&](const std::function<bool(const CaseState&)>& is_ready) {
    dispatcher.retry(is_ready);
    dispatcher.probe(is_ready);
  };
  // A test that others follow is probed before it has left its files for them.
  Fixtures fixtures(entries, [&](const SuiteEntry& entry) {
    begin_with([&](const CaseState& state) { return state.entry == &entry; });
  });
  for (CaseState& state : states) {
    try {
      if (state.is_open && !was_interrupted()) fixtures.prepare_for(*state.entry);
    } catch (const Error& error) {
      state.settle(CaseOutcome::error, error.what());
    }
  }
  begin_with([](const CaseState& /*state*/) { return true; });
  dispatcher.search();
  link_same_failures(states);
  dispatcher.minimize();
  fixtures.clean_up();
  for (CaseState& state : states) {
    if (state.result.trace && !state.entry->needs.empty())
      state.result.warnings.push_back(fmt::format("a replay needs the fixture {}, as the test does",
                                                  fmt::join(state.entry->needs, " and ")));
  }
  for (const SuiteEntry& entry : entries) {
    const auto ran = fixtures.problems().find(&entry);
    if (!entry.is_fixture() || ran == fixtures.problems().end()) continue;
    CaseState& state = states.emplace_back(entry, Case{entry.name});
    state.settle(CaseOutcome::skipped, "it serves a fixture, and was run natively");
    if (!ran->second.empty()) state.settle(CaseOutcome::error, ran->second);
  }
}

void write_to(const std::string& path, const std::function<void(std::ostream&)>& write) {
  std::ostringstream text;
  write(text);
  write_file(path, text.view());
}

}  // namespace

SuiteResult search_suite(const SuiteOptions& suite, const SessionOptions& options,
                         SessionListener& listener) {
  const auto start = std::chrono::steady_clock::now();
  check_descriptor_limit();
  const std::vector<SuiteEntry> entries = entries_of(suite);
  std::vector<CaseState> states = choose_cases(entries, suite, options, listener);
  const fs::path directory = make_output_directory(suite, options);
  SuiteResult result{
      .seed = options.seed.value_or(1),
      .index = directory / (options.shard.count == 1
                                ? "index.html"
                                : fmt::format("index.shard{}.html", options.shard.index + 1))};
  check_writable(result.index);
  if (suite.junit) check_writable(*suite.junit);
  name_files(states, directory, options);
  search_cases(entries, states, options, listener, start);

  for (CaseState& state : states) {
    CaseResult& each = result.cases.emplace_back(std::move(state.result));
    result.effort.runs += each.effort.runs;
    if (each.summary) add_to(result.races, {.detector_reports = each.summary->detector_reports});
    if (!each.trace || each.same_as) continue;
    each.page = state.stem + ".html";
    write_to(each.page, [&](std::ostream& out) { write_html(out, *each.trace, each.path); });
  }
  result.was_interrupted = was_interrupted();
  result.effort.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  write_to(result.index, [&](std::ostream& out) { write_suite_page(out, result); });
  if (suite.junit) write_to(*suite.junit, [&](std::ostream& out) { write_junit(out, result); });
  return result;
}

}  // namespace stressmin
