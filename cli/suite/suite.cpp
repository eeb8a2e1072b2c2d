#include "cli/suite/suite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/session/result_files.hpp"
#include "cli/suite/dispatcher.hpp"
#include "cli/suite/fixtures.hpp"
#include "cli/suite/selection.hpp"
#include "explain/report/html.hpp"
#include "explain/report/junit.hpp"
#include "explain/report/sarif.hpp"
#include "explain/report/suite_page.hpp"
#include "harness/driver/launch.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;

void search_cases(const std::vector<SuiteEntry>& entries, std::vector<CaseState>& states,
                  const SessionOptions& options, SessionListener& listener,
                  std::chrono::steady_clock::time_point start) {
  Dispatcher dispatcher(states, options, listener, start);
  Fixtures fixtures = dispatcher.prepare(entries);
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

void excuse_lack_of_result(CaseState& state) {
  if (state.result.outcome != CaseOutcome::error || was_interrupted() ||
      !last_value(state.rules, &CaseRule::may_lack_result).value_or(false))
    return;
  state.result.warnings.push_back(state.result.reason);
  state.settle(CaseOutcome::skipped, "no result, which the settings allow");
  state.result.is_excused = true;
}

void write_coverage_of(const std::vector<CaseState>& states, const SessionOptions& options) {
  std::vector<CoveredTest> tests;
  std::vector<const Survey*> surveys;
  for (const CaseState& state : states) {
    const std::optional<Summary>& summary = state.result.summary;
    if (summary && summary->coverage) tests.push_back({state.test.name, &*summary});
    surveys.push_back(&state.survey);
  }
  write_coverage_files(options, tests, surveys);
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
  check_result_files(options, suite.subjects.front());
  result.is_of_a_shard = options.shard.count > 1;
  name_files(states, directory, options);
  for (CaseState& state : states)
    state.test.program.is_surveyed = options.coverage_page && !state.test.program.needs_preload;
  search_cases(entries, states, options, listener, start);
  write_coverage_of(states, options);

  for (CaseState& state : states) {
    excuse_lack_of_result(state);
    CaseResult& each = result.cases.emplace_back(std::move(state.result));
    result.effort.runs += each.effort.runs;
    if (const std::optional<Summary>& own = each.summary) {
      add_to(result.total, {.runs = own->runs,
                            .coverage = own->coverage,
                            .detector_reports = own->detector_reports,
                            .suppressed = own->suppressed});
    }
    if (!each.trace || each.same_as) continue;
    each.page = state.stem + ".html";
    write_with(each.page, [&](std::ostream& out) { write_html(out, *each.trace, each.path); });
  }
  result.was_interrupted = was_interrupted();
  result.effort.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  write_with(result.index, [&](std::ostream& out) { write_suite_page(out, result); });
  if (suite.junit) write_with(*suite.junit, [&](std::ostream& out) { write_junit(out, result); });
  if (options.sarif)
    write_with(*options.sarif, [&](std::ostream& out) { write_sarif(out, result); });
  write_new_suppressions(options, result.total.suppressed);
  return result;
}

}  // namespace stressmin
