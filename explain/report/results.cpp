#include "explain/report/results.hpp"

#include <fmt/format.h>

#include <sstream>

#include "explain/report/clusters.hpp"
#include "explain/report/coverage.hpp"
#include "explain/report/summary.hpp"
#include "explain/report/terminal_text.hpp"
#include "explain/report/wording.hpp"

namespace stressmin {
namespace {

void write_shrink_command(std::ostream& out, const Trace& trace, const std::string& path) {
  out << "  shrink: stressmin minimize " << printable(shell_word(path))
      << trace.program.access.options() << '\n';
}

}  // namespace

void write_failure(std::ostream& out, const TestResult& failure, const TextStyle& style) {
  if (failure.trace->reduction)
    return write_text(out, *failure.trace, failure.path, style, failure.effort);
  write_headline(out, *failure.trace, style, failure.effort);
  write_output(out, failure.trace->run, style);
  write_shrink_command(out << '\n', *failure.trace, failure.path);
}

void write_search(std::ostream& out, const TestResult& test_result, bool lists_races,
                  const TextStyle& style) {
  const Summary& summary = *test_result.summary;
  const bool has_totals = !test_result.trace || test_result.lists_all_failures;
  if (has_totals) {
    const std::string result = test_result.trace
                                   ? counted(test_result.failures.size(), "distinct failure")
                               : summary.unfinished ? "no result"
                                                    : "no failure found";
    out << (test_result.trace ? "\n" : "")
        << printable(fmt::format("{}: {} ({}, seed {})", test_result.title, result,
                                 describe(test_result.effort), test_result.seed))
        << '\n';
    if (!summary.unfinished) write_what_was_tried(out, summary, style);
  }
  if (test_result.observed)
    write_observed_code(has_totals ? out : out << '\n', *test_result.observed, style);
  if (summary.coverage) write_coverage(out, summary, style);
  if (test_result.clustering) write_clusters(out << '\n', *test_result.clustering, style);
  // A minimized failure is what the reader came for, and races must not push it off the screen.
  const bool briefly = test_result.trace && test_result.trace->reduction;
  if (test_result.trace && test_result.trace->limits.weak_races_fail_test) lists_races = false;
  if (lists_races) write_detector_reports(out, summary, style, briefly);
  out.flush();
}

void write_tuning(std::ostream& out, const TestResult& test_result,
                  const std::string& search_command, const TextStyle& style) {
  const Tuning& tuning = *test_result.summary->tuning;
  std::uint64_t failures = 0;
  for (const Tuning::Generation& generation : tuning.generations) failures += generation.failures;
  write_prose(out,
              fmt::format("{}: tuned over {} ({}, seed {})", test_result.title,
                          counted(tuning.generations.size(), "generation"),
                          describe(test_result.effort), test_result.seed),
              style, Tone::strong);
  write_prose(
      out,
      fmt::format("  Fitness went from a mean of {:.3g} to {:.3g}. The best setting failed in {} "
                  "of its {}, and all together in {} of {}.",
                  tuning.generations.front().mean, tuning.fitness, grouped(tuning.failures),
                  counted(tuning.runs, "run"), grouped(failures),
                  grouped(test_result.summary->runs)),
      style);

  std::istringstream lines(test_result.settings);
  out << '\n';
  for (std::string line; std::getline(lines, line);)
    out << printable(line.empty() ? "" : "    " + line) << '\n';
  for (const TestResult& failure : test_result.failures) {
    write_headline(out << '\n', *failure.trace, style, std::nullopt);
    write_shrink_command(out, *failure.trace, failure.path);
  }
  write_detector_reports(out, *test_result.summary, style, true);
  out << "\n  search: " << printable(search_command) << '\n';
}

void write_saved_failure(std::ostream& out, const std::string& path) {
  out << printable("the saved failure in " + path + " still fails") << '\n';
}

void write_retest(std::ostream& out, const std::string& title, std::string_view adjective,
                  Retest result, const Effort& effort) {
  out << printable(fmt::format("{}: the {} program {} along or near the trace ({})", title,
                               adjective, describe(result), describe(effort)))
      << '\n';
}

std::string describe_progress(const std::string& title, const Summary& now,
                              std::uint64_t earlier_behaviours, std::uint64_t failures,
                              const Effort& spent) {
  if (now.tuning && !now.tuning->generations.empty()) {
    return fmt::format("{}: generation {}, best fitness {:.3g}, {} ({})", title,
                       now.tuning->generations.size(), now.tuning->fitness,
                       counted(failures, "distinct failure"), describe(spent));
  }
  const auto rate = static_cast<std::uint64_t>(static_cast<double>(spent.runs) / spent.seconds);
  return fmt::format("{}: {}, {}/s, {} (+{}){}", title, describe(spent), grouped(rate),
                     counted(now.reach.behaviours, "behaviour"),
                     now.reach.behaviours - earlier_behaviours,
                     failures == 0 ? "" : ", " + counted(failures, "failure"));
}

std::string describe_progress(std::string_view pass, const RunSize& best, const Effort& spent) {
  return fmt::format("minimizing ({}): {}; {}", pass, describe(best), describe(spent));
}

}  // namespace stressmin
