#include "cli/mutate/mutate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/mutate/campaign.hpp"
#include "cli/suite/dispatcher.hpp"
#include "cli/suite/selection.hpp"
#include "explain/report/failure_text.hpp"
#include "explain/report/mutation_files.hpp"
#include "explain/report/sarif.hpp"
#include "explain/report/warnings.hpp"
#include "harness/driver/launch.hpp"
#include "os/error.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// The tests themselves get at most this part of --time.
constexpr int kShareOfTheTests = 3;

/// Keeps the mutants and the gaps that the user has asked for.
void select_from(Catalog& catalog, const std::optional<std::regex>& only, Shard shard) {
  const auto is_unwanted = [&](const std::string& name, const std::string& path) {
    return only ? !std::regex_search(name, *only) : is_system_header(path);
  };
  std::erase_if(catalog.entries, [&](const Catalog::Entry& entry) {
    return is_unwanted(entry.any_build().id(), entry.path);
  });
  // The id decides, since two shards may have reached slightly different mutants.
  std::erase_if(catalog.entries, [&](const Catalog::Entry& entry) {
    return hash_text(entry.any_build().id()) % shard.count != shard.index;
  });
  std::erase_if(catalog.gaps, [&](const Catalog::Gap& gap) {
    return is_unwanted(gap.location, gap.source.path);
  });
}

std::vector<MutationResult::LeftOutTest> left_out_of(const std::vector<CaseState>& states) {
  std::vector<MutationResult::LeftOutTest> tests;
  for (const CaseState& state : states) {
    const CaseResult& result = state.result;
    if (result.outcome == CaseOutcome::error) tests.push_back({result.test, result.reason});
    if (result.outcome != CaseOutcome::fail) continue;
    tests.push_back(
        {result.test, "it fails unmutated: " + (result.trace ? describe_failure(result.trace->run) +
                                                                   " (" + result.path + ")"
                                                             : result.reason)});
  }
  return tests;
}

std::size_t count_passing(const std::vector<CaseState>& states) {
  return static_cast<std::size_t>(std::ranges::count(
      states, CaseOutcome::pass, [](const CaseState& state) { return state.result.outcome; }));
}

void check_that_some_test_passes(const std::vector<CaseState>& states, SessionListener& listener) {
  if (count_passing(states) > 0) return;
  if (was_interrupted()) throw Error("interrupted before any test had passed unmutated");
  const std::vector<MutationResult::LeftOutTest> left_out = left_out_of(states);
  if (left_out.empty()) throw Error("no test starts a second thread, so none can notice a mutant");
  for (const auto& [name, reason] : std::span(left_out).subspan(1))
    listener.on_warning(warning::is_left_out(name, reason));
  throw Error(fmt::format("no test is left to try mutants with; {}: {}", left_out.front().name,
                          left_out.front().reason));
}

Catalog catalog_of(const std::vector<CaseState>& states, SessionListener& listener) {
  std::vector<const Survey*> surveys;
  surveys.reserve(states.size());
  for (const CaseState& state : states)
    surveys.push_back(state.result.outcome == CaseOutcome::pass ? &state.survey : nullptr);
  return make_catalog(surveys, [&](const std::string& program) {
    listener.on_progress(fmt::format("looking for the mutants of {}", file_name(program)));
  });
}

}  // namespace

MutationResult mutate_suite(const MutateOptions& mutate, const SuiteOptions& suite,
                            const SessionOptions& options, SessionListener& listener) {
  const auto start = std::chrono::steady_clock::now();
  check_descriptor_limit();
  std::optional<std::regex> only;
  if (mutate.only) only = pattern_of("--only", *mutate.only);
  SessionOptions unmutated = options;
  unmutated.shard = {};
  if (options.time && !mutate.only_lists) *unmutated.time /= kShareOfTheTests;

  const std::vector<SuiteEntry> entries = entries_of(suite);
  std::vector<CaseState> states = choose_cases(entries, suite, unmutated, listener);
  const std::filesystem::path directory = make_output_directory(suite, options);
  const std::string stem =
      directory / (options.shard.count == 1
                       ? "mutants"
                       : fmt::format("mutants.shard{}", options.shard.index + 1));
  MutationResult result{.seed = options.seed.value_or(1), .is_only_a_list = mutate.only_lists};
  if (!mutate.only_lists) {
    check_writable(result.page = stem + ".html");
    check_writable(result.elements = stem + ".json");
  }
  if (options.sarif) check_writable(*options.sarif);
  name_files(states, directory, options);
  for (CaseState& state : states) state.test.program.is_surveyed = true;

  Dispatcher dispatcher(states, unmutated, listener, start);
  Fixtures fixtures = dispatcher.prepare(entries);
  try {
    dispatcher.search_until_answered();
    check_that_some_test_passes(states, listener);
    Catalog catalog = catalog_of(states, listener);
    if (catalog.entries.empty() && catalog.gaps.empty())
      throw Error(
          "no line of the tests' source takes a lock, notifies or uses an atomic, as far as "
          "their debug information says; build them with stressmin-cc or stressmin-c++, and do not "
          "strip them");
    const bool has_mutants = !catalog.entries.empty();
    select_from(catalog, only, {});
    if (only && has_mutants && catalog.entries.empty())
      throw Error("--only '" + *mutate.only + "' matches no mutant; see `stressmin mutate --list`");
    select_from(catalog, only, options.shard);
    Campaign campaign(catalog, states, options, listener, directory);
    if (!mutate.only_lists) campaign.run(start);
    result.mutants = campaign.results();
    result.gaps = std::move(catalog.gaps);
    check_that_some_test_passes(states, listener);
  } catch (const Error&) {
    fixtures.clean_up();
    throw;
  }
  fixtures.clean_up();

  result.left_out = left_out_of(states);
  result.tests = count_passing(states);
  for (const CaseState& state : states) {
    result.effort.runs += state.result.effort.runs;
    if (state.result.outcome != CaseOutcome::pass) continue;
    for (const std::string& warning : state.result.warnings) listener.on_warning(warning);
  }
  for (const MutantResult& each : result.mutants) result.effort.runs += each.runs;
  result.effort.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  result.was_interrupted = was_interrupted();
  if (mutate.only_lists) return result;
  write_with(result.page, [&](std::ostream& out) { write_mutation_page(out, result); });
  write_with(result.elements, [&](std::ostream& out) { write_mutation_elements(out, result); });
  if (options.sarif)
    write_with(*options.sarif, [&](std::ostream& out) { write_sarif(out, result); });
  return result;
}

}  // namespace stressmin
