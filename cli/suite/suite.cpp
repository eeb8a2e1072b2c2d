#include "cli/suite/suite.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "cli/suite/dispatcher.hpp"
#include "cli/suite/fixtures.hpp"
#include "cli/suite/selection.hpp"
#include "explain/report/html.hpp"
#include "explain/report/junit.hpp"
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
    write_with(each.page, [&](std::ostream& out) { write_html(out, *each.trace, each.path); });
  }
  result.was_interrupted = was_interrupted();
  result.effort.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  write_with(result.index, [&](std::ostream& out) { write_suite_page(out, result); });
  if (suite.junit) write_with(*suite.junit, [&](std::ostream& out) { write_junit(out, result); });
  return result;
}

}  // namespace stressmin
