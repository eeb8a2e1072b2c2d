#include "cli/session/program_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/session/result_files.hpp"
#include "cli/session/smaller_test.hpp"
#include "cli/session/trace_files.hpp"
#include "explain/report/sarif.hpp"
#include "explain/report/suppressed.hpp"
#include "explain/report/warnings.hpp"
#include "os/files.hpp"
#include "search/generate/clusters.hpp"
#include "trace/format/file.hpp"

namespace stressmin {
namespace {

class Searcher {
 public:
  Searcher(Session& session, const std::string& name)
      : session_(session),
        options_(session.options()),
        listener_(session.listener()),
        name_(name) {}

  std::vector<TestResult> search_all() {
    // With one file to write, the first failure is the result.
    const bool goes_on = options_.keeps_going || has_a_file_for_each_test();
    std::vector<TestResult> test_results;
    if (options_.shrinks_numbers) check_rebuildable(session_);
    check_result_files(options_, name_);
    for (const std::string& test : session_.chosen_tests(name_)) {
      if (!test_results.empty() && test_results.back().trace) {
        if (!goes_on || was_interrupted()) break;
        listener_.on_next_test();
      }
      test_results.push_back(search(test));
    }
    write_result_files(test_results);
    return test_results;
  }

 private:
  void write_result_files(const std::vector<TestResult>& test_results) const {
    std::vector<CoveredTest> tests;
    for (const TestResult& test_result : test_results) {
      if (test_result.summary && test_result.summary->coverage)
        tests.push_back({test_result.title, &*test_result.summary});
    }
    write_coverage_files(options_, tests, std::array{survey_ ? &*survey_ : nullptr});
    write_new_suppressions(options_, suppressions_of(test_results));
    if (options_.sarif)
      write_with(*options_.sarif, [&](std::ostream& out) { write_sarif(out, test_results); });
  }

  [[nodiscard]] bool has_a_file_for_each_test() const {
    return options_.saves_failures_by_test && !options_.output;
  }

  /// Returns where the next failure goes: trace.bin, then trace.2.bin, and so on.
  [[nodiscard]] std::string next_path(std::string test) const {
    std::ranges::replace(test, '/', '_');
    std::string path = options_.output.value_or(
        has_a_file_for_each_test() ? test + ".trace.bin" : options_.default_output);
    // Shards often share a directory.
    if (options_.shard.count > 1 && !options_.output)
      path = with_infix(path, fmt::format("shard{}", options_.shard.index + 1));
    return saved_ == 0 ? path : with_infix(path, std::to_string(saved_ + 1));
  }

  [[nodiscard]] std::string minimized_path(const std::string& recorded) const {
    return options_.output ? recorded : with_infix(recorded, "min");
  }

  TestResult search(const std::string& test) {
    if (has_a_file_for_each_test()) saved_ = 0;
    check_output(next_path(test), name_);
    session_.begin(test);
    const TestResult passed{.test = test,
                            .title = session_.title(),
                            .lists_all_failures = options_.keeps_going,
                            .seed = session_.seed()};
    std::vector<TestResult> failures;
    const auto save = [&](Trace trace) {
      TestResult& failure = failures.emplace_back(passed);
      failure.path = next_path(test);
      ++saved_;
      check_output(failure.path, name_);
      if (!trace.reduction) save_trace(trace, failure.path);
      failure.trace = std::move(trace);
    };
    std::optional<Summary> summary;
    if (std::optional<Trace> saved = try_saved_failure(minimized_path(next_path(test)))) {
      save(std::move(*saved));
    } else {
      summary = session_.search(save);
      if (session_.program().is_surveyed && failures.empty() && !summary->unfinished)
        (survey_ ? *survey_ : survey_.emplace()).add(session_.survey());
    }
    Clusterer clusterer;
    for (std::size_t i = 0; i < failures.size(); ++i) {
      TestResult& failure = failures[i];
      shrink_if_due(failure);
      if (options_.keeps_going) failure.occurrences = summary->occurrences[i];
      // Generated tests fail in many ways that shrink to the same.
      const bool is_first =
          clusterer.add(*failure.trace, failure.path, failure.occurrences.value_or(1));
      if (!is_first && failure.trace->run.failure->violation) continue;
      listener_.on_failure(failure, i == 0);
    }
    TestResult test_result = failures.empty() ? passed : failures.front();
    if (options_.keeps_going && test_result.trace)
      test_result.clustering = clusterer.result(session_.seed());
    test_result.effort = session_.effort();
    test_result.summary = std::move(summary);
    test_result.observed = session_.observed();
    if (options_.keeps_going) test_result.failures = std::move(failures);
    if (test_result.summary) listener_.on_search_done(test_result);
    return test_result;
  }

  /// Returns the failure that an earlier search of a test program saved, if it is still there.
  std::optional<Trace> try_saved_failure(const std::string& path) {
    if (!options_.saves_failures_by_test || options_.keeps_going ||
        !options_.coverage_options.metrics.empty()) {
      return std::nullopt;
    }
    return reproduce_saved_failure(session_, path);
  }

  void shrink_if_due(TestResult& failure) {
    failure.effort = session_.effort();
    if (failure.trace->reduction) {
      failure.path = minimized_path(failure.path);
    } else if (options_.minimizes) {
      shrink(session_, failure, minimized_path(failure.path), session_.usual_budget());
    }
  }

  Session& session_;
  const SessionOptions& options_;
  SessionListener& listener_;
  const std::string& name_;
  std::size_t saved_ = 0;
  std::optional<Survey> survey_;  // of the tests that have passed
};

}  // namespace

std::vector<TestResult> search_program(Session& session, const std::string& name) {
  return Searcher(session, name).search_all();
}

}  // namespace stressmin
