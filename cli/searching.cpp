#include "cli/searching.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "cli/trace_files.hpp"
#include "generate/clusters.hpp"
#include "harness/driver/program.hpp"
#include "report/clusters.hpp"
#include "report/coverage.hpp"
#include "report/summary.hpp"
#include "report/terminal_text.hpp"
#include "report/wording.hpp"
#include "trace/error.hpp"
#include "trace/file.hpp"
#include "trace/sameness.hpp"
#include "trace/storage.hpp"

namespace stressmin {
namespace {

class Searcher {
 public:
  Searcher(const Options& options, Console& console)
      : options_(options),
        console_(console),
        session_(options, console,
                 find_program(options.subject, options.arguments, options.settings.watch)) {}

  std::vector<Verdict> search_all() {
    // With one file to write, the first failure is the result.
    const bool goes_on = options_.keeps_going || has_a_file_for_each_test();
    std::vector<Verdict> verdicts;
    for (const std::optional<std::string>& path :
         {options_.coverage_page, options_.coverage_tasks}) {
      if (path) check_output(*path, options_.subject);
    }
    for (const std::string& test : session_.chosen_tests()) {
      if (!verdicts.empty() && verdicts.back().trace) {
        if (!goes_on || session_.interrupted()) break;
        console_.text() << '\n';
      }
      verdicts.push_back(search(test));
    }
    write_coverage_files(verdicts);
    return verdicts;
  }

 private:
  void write_coverage_files(const std::vector<Verdict>& verdicts) const {
    std::vector<CoveredTest> tests;
    for (const Verdict& verdict : verdicts) {
      if (verdict.summary && verdict.summary->coverage)
        tests.push_back(
            {verdict.test.empty() ? session_.title() : verdict.test, &*verdict.summary});
    }
    for (const auto& [path, write] : {std::pair(options_.coverage_page, &write_coverage_page),
                                      {options_.coverage_tasks, &write_coverage_tasks}}) {
      if (!path) continue;
      std::ostringstream text;
      write(text, tests);
      write_file(*path, text.view());
    }
  }

  [[nodiscard]] bool has_a_file_for_each_test() const {
    return options_.command == Command::test_program && !options_.output;
  }

  /// Where the next failure goes: trace.bin, then trace.2.bin, and so on.
  [[nodiscard]] std::string next_path(std::string test) const {
    std::ranges::replace(test, '/', '_');
    std::string path =
        options_.output.value_or(has_a_file_for_each_test() ? test + ".trace.bin" : "trace.bin");
    // Shards often share a directory.
    if (options_.shard.count > 1 && !options_.output)
      path = with_infix(path, fmt::format("shard{}", options_.shard.index + 1));
    return saved_ == 0 ? path : with_infix(path, std::to_string(saved_ + 1));
  }

  [[nodiscard]] std::string minimized_path(const std::string& recorded) const {
    return options_.output ? recorded : with_infix(recorded, "min");
  }

  Verdict search(const std::string& test) {
    if (has_a_file_for_each_test()) saved_ = 0;
    check_output(next_path(test), options_.subject);
    session_.begin(test);
    const Verdict passed{.test = test, .seed = session_.seed()};
    std::vector<Verdict> failures;
    const auto save = [&](Trace trace) {
      Verdict& failure = failures.emplace_back(passed);
      failure.path = next_path(test);
      ++saved_;
      check_output(failure.path, options_.subject);
      if (!trace.reduction) save_trace(trace, failure.path);
      failure.trace = std::move(trace);
    };
    std::optional<Summary> summary;
    if (std::optional<Trace> saved = try_saved_failure(minimized_path(next_path(test)))) {
      save(std::move(*saved));
    } else {
      summary = session_.search(save);
    }
    Clusterer clusterer;
    for (std::size_t i = 0; i < failures.size(); ++i) {
      Verdict& failure = failures[i];
      shrink_if_due(failure);
      if (options_.keeps_going) failure.occurrences = summary->occurrences[i];
      // Generated tests fail in many ways that shrink to the same.
      const bool is_first =
          clusterer.add(*failure.trace, failure.path, failure.occurrences.value_or(1));
      if (!is_first && failure.trace->run.failure->testimony) continue;
      if (i > 0) console_.text() << '\n';
      report(failure);
    }
    Verdict verdict = failures.empty() ? passed : failures.front();
    if (options_.keeps_going && verdict.trace)
      verdict.clustering = clusterer.result(session_.seed());
    verdict.effort = session_.effort();
    verdict.summary = std::move(summary);
    verdict.survey = session_.survey();
    if (options_.keeps_going) verdict.failures = std::move(failures);
    if (verdict.summary) report_search(verdict);
    return verdict;
  }

  /// The failure that an earlier search of a test program saved, if it is still there.
  std::optional<Trace> try_saved_failure(const std::string& path) {
    // Whoever gives a seed wants the search that it stands for.
    if (options_.command != Command::test_program || options_.seed || options_.keeps_going ||
        !options_.gauges.metrics.empty() || !std::filesystem::exists(path)) {
      return std::nullopt;
    }
    try {
      std::optional<Trace> saved = load_trace(path);
      if (!session_.runs_same_test_as(*saved) ||
          (saved->limits.races_fail_test && !options_.limits.races_fail_test))
        return std::nullopt;
      if (session_.is_rebuilt_since(*saved)) {
        const Trace old = std::exchange(saved, session_.retest(*saved)).value();
        // Another failure is for the search to find, and to save in its usual way.
        if (saved && !fails_alike_after_rebuild(old.run, saved->run)) return std::nullopt;
      } else {
        session_.replay(*saved);
      }
      if (saved)
        console_.text() << printable("the saved failure in " + path + " still fails") << '\n';
      return saved;
    } catch (const Error& error) {
      console_.warn(std::string("the saved failure was not tried: ") + error.what());
      return std::nullopt;
    }
  }

  void shrink_if_due(Verdict& failure) {
    failure.effort = session_.effort();
    if (failure.trace->reduction) {
      failure.path = minimized_path(failure.path);
    } else if (options_.command != Command::record) {
      shrink(session_, failure, minimized_path(failure.path));
    }
  }

  void report(const Verdict& failure) {
    if (failure.trace->reduction)
      return write_text(console_.text(), *failure.trace, failure.path, console_.style(),
                        failure.effort);
    write_headline(console_.text(), *failure.trace, console_.style(), failure.effort);
    write_output(console_.text(), failure.trace->run, console_.style());
    console_.text() << "\n  shrink: stressmin minimize " << printable(shell_word(failure.path))
                    << '\n';
  }

  void report_search(const Verdict& verdict) {
    std::ostream& out = console_.text();
    if (!verdict.trace || options_.keeps_going) {
      const std::string result = verdict.trace
                                     ? counted(verdict.failures.size(), "distinct failure")
                                 : verdict.summary->unfinished ? "no result"
                                                               : "no failure found";
      out << (verdict.trace ? "\n" : "")
          << printable(fmt::format("{}: {} ({}, seed {})", session_.title(), result,
                                   describe(verdict.effort), session_.seed()))
          << '\n';
      if (!verdict.summary->unfinished)
        write_what_was_tried(out, *verdict.summary, console_.style());
    }
    if (verdict.survey)
      write_survey(verdict.trace && !options_.keeps_going ? out << '\n' : out, *verdict.survey,
                   console_.style());
    if (verdict.summary->coverage) write_coverage(out, *verdict.summary, console_.style());
    if (verdict.clustering) write_clusters(out << '\n', *verdict.clustering, console_.style());
    // A minimized failure is what the reader came for, and races must not push it off the screen.
    const bool briefly = verdict.trace && verdict.trace->reduction;
    if (!options_.limits.races_fail_test || options_.wants_suspicions)
      write_hazards(out, *verdict.summary, console_.style(), briefly);
    out.flush();
  }

  const Options& options_;
  Console& console_;
  Session session_;
  std::size_t saved_ = 0;
};

}  // namespace

std::vector<Verdict> search_program(const Options& options, Console& console) {
  return Searcher(options, console).search_all();
}

}  // namespace stressmin
