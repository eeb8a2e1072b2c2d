#include "explain/report/suite_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <sstream>

#include "explain/report/coverage.hpp"
#include "explain/report/failure_text.hpp"
#include "explain/report/results.hpp"
#include "explain/report/summary.hpp"
#include "explain/report/suppressed.hpp"
#include "explain/report/table.hpp"
#include "explain/report/terminal_text.hpp"
#include "explain/report/wording.hpp"

namespace stressmin {
namespace {

/// More skipped tests than this are only counted, and more that are out of time share one reason.
constexpr std::size_t kMostListed = 10;
constexpr std::size_t kWidestName = 80;

/// What is not controlled is said once below the table, and the rows have its number.
class Footnotes {
 public:
  std::string marks_for(const CaseResult& test) {
    std::string marks;
    for (const std::string& warning : test.warnings) {
      if (std::ranges::count(texts_, warning) == 0) texts_.push_back(warning);
      marks += fmt::format("[{}]", std::ranges::find(texts_, warning) - texts_.begin() + 1);
    }
    return marks;
  }

  void write(std::ostream& out, const TextStyle& style) const {
    if (!texts_.empty()) out << '\n';
    for (std::size_t index = 0; index < texts_.size(); ++index)
      write_prose(out, fmt::format("  [{}] {}", index + 1, texts_[index]), style, Tone::faint);
  }

 private:
  std::vector<std::string> texts_;
};

/// Returns the name with that of the program, if another program has a test of the same name.
std::string distinct_name(const SuiteResult& suite, const CaseResult& test) {
  const bool is_shared = std::ranges::any_of(suite.cases, [&](const CaseResult& other) {
    return other.test == test.test && other.entry != test.entry;
  });
  return is_shared ? test.entry + ": " + test.test : test.test;
}

bool has_known_failure(const CaseResult& test) {
  return test.outcome == CaseOutcome::pass && test.summary &&
         std::ranges::any_of(test.summary->suppressed, [](const auto& each) {
           return each.second > 0 && !each.first.starts_with("race");
         });
}

void write_test_table(std::ostream& out, const SuiteResult& suite, const TextStyle& style) {
  const bool lists_skipped = suite.count(CaseOutcome::skipped) <= kMostListed;
  const auto out_of_time =
      static_cast<std::size_t>(std::ranges::count(suite.cases, true, &CaseResult::is_out_of_time));
  std::vector<std::pair<const CaseResult*, std::string>> rows;
  std::size_t width = std::string_view("test").size();
  // What needs attention comes last, where it stays on the screen.
  for (const CaseOutcome outcome :
       {CaseOutcome::skipped, CaseOutcome::pass, CaseOutcome::error, CaseOutcome::fail}) {
    for (const CaseResult& test : suite.cases) {
      if (test.outcome != outcome || test.reason == kInterrupted ||
          (outcome == CaseOutcome::skipped && !lists_skipped && test.warnings.empty() &&
           !test.is_excused))
        continue;
      rows.emplace_back(&test, shortened(printable(distinct_name(suite, test)), kWidestName));
      width = std::clamp(width_of(rows.back().second), width, kWidestName);
    }
  }
  if (rows.empty()) return;
  out << painted(
             fmt::format("  {:<8}{}{:>12}{:>7}", "outcome", padded("test", width), "runs", "races"),
             Tone::strong, style)
      << '\n';
  Footnotes footnotes;
  for (const auto& [test, name] : rows) {
    constexpr std::array kTones = {Tone::plain, Tone::alarm, Tone::faint, Tone::marked};
    const bool is_skipped = test->outcome == CaseOutcome::skipped;
    const bool is_brief = test->is_out_of_time && out_of_time > kMostListed;
    const std::string remark = is_skipped                            ? test->reason + ' '
                               : is_brief && test->reason == kNoTime ? "no time "
                               : is_brief                            ? "out of time "
                               : has_known_failure(*test)            ? "but for a known failure "
                               : is_proven(*test)                    ? "every schedule "
                                                                     : "";
    std::string line = fmt::format("  {:<8}{}{:>12}{:>7}  {}{}", name_of(test->outcome),
                                   padded(name, width), grouped(test->effort.runs),
                                   test->summary && !is_skipped ? grouped(races_of(*test)) : "-",
                                   remark, footnotes.marks_for(*test));
    line.erase(line.find_last_not_of(' ') + 1);
    out << painted(line, kTones.at(static_cast<std::size_t>(test->outcome)), style) << '\n';
    if (test->outcome == CaseOutcome::fail || (test->outcome == CaseOutcome::error && !is_brief))
      write_prose(out, "            " + describe_outcome(suite, *test), style);
  }
  footnotes.write(out, style);
  if (out_of_time > kMostListed) {
    out << '\n';
    write_prose(
        out,
        fmt::format(
            "  {} tests got no time, or a run had not ended when their share was over. Give a "
            "longer --time, or fewer tests with --filter. The page says where each run was.",
            grouped(out_of_time)),
        style);
  }
  out << '\n';
}

}  // namespace

std::string_view name_of(CaseOutcome outcome) {
  constexpr std::array kNames = {"pass", "fail", "skipped", "error"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

bool is_proven(const CaseResult& test) {
  return test.outcome == CaseOutcome::pass && test.summary && test.summary->is_proof();
}

std::size_t races_of(const CaseResult& test) {
  if (!test.summary) return 0;
  return static_cast<std::size_t>(
      std::ranges::count_if(test.summary->detector_reports, is_race, &ResolvedReport::kind));
}

std::string describe_outcome(const SuiteResult& suite, const CaseResult& test) {
  if (is_proven(test)) return "Every schedule is covered.";
  if (!test.trace) return test.reason;
  constexpr std::size_t kWidestMessage = 200;
  std::string text;
  std::istringstream words(describe_failure(test.trace->run));
  for (std::string word; words >> word;) text += (text.empty() ? "" : " ") + word;
  text = shortened(printable(text), kWidestMessage);
  return test.same_as ? fmt::format("{} (at the same place as {})", text,
                                    distinct_name(suite, suite.cases[*test.same_as]))
                      : text;
}

std::string describe_totals(const SuiteResult& suite) {
  std::vector<std::string> parts;
  const auto add = [&](std::size_t count, const std::string& words) {
    if (count > 0) parts.push_back(grouped(count) + ' ' + words);
  };
  add(suite.count(CaseOutcome::fail), "failed");
  add(suite.count(CaseOutcome::error), "without a result");
  add(suite.count(CaseOutcome::pass), "passed");
  add(suite.count(CaseOutcome::skipped), "skipped");
  return fmt::format("{}{}{}{} ({}, seed {})", suite.was_interrupted ? "Interrupted. " : "",
                     counted(suite.cases.size(), "test"), parts.empty() ? "" : ": ",
                     fmt::join(parts, ", "), describe(suite.effort), suite.seed);
}

std::optional<std::string> problem_of(const SuiteResult& suite) {
  if (suite.count(CaseOutcome::fail) > 0) return std::nullopt;
  if (suite.was_interrupted) return "interrupted, with no failure so far";
  if (const std::size_t count = suite.count(CaseOutcome::error); count > 0) {
    // A refusal says more than a lack of time.
    const CaseResult& first =
        *std::ranges::min_element(suite.cases, {}, [](const CaseResult& test) {
          return std::pair(test.outcome != CaseOutcome::error, test.is_out_of_time);
        });
    return fmt::format("{} {} no result{} {}: {}", counted(count, "test"),
                       count == 1 ? "has" : "have", count == 1 ? "," : ", among them", first.test,
                       first.reason);
  }
  // The tests with threads may all be in other shards.
  if (suite.is_of_a_shard) return std::nullopt;
  if (suite.cases.empty()) return "there is no test to search";
  if (suite.count(CaseOutcome::pass) == 0 &&
      std::ranges::none_of(suite.cases, &CaseResult::is_excused))
    return "no test has started a second thread, so there was nothing to search";
  return std::nullopt;
}

void write_suite(std::ostream& out, const SuiteResult& suite, const TextStyle& style) {
  if (!suite.total.detector_reports.empty()) {
    write_detector_reports(out, suite.total, style, true);
    out << '\n';
  }
  for (const CaseResult& test : suite.cases) {
    if (!test.trace || test.same_as) continue;
    if (!test.summary) write_saved_failure(out, test.path);
    write_failure(out, test, style);
    out << '\n';
  }
  if (suite.total.coverage) write_coverage(out, suite.total, style);
  write_suppressed(out, suite.total.suppressed, style);
  if (suite.total.coverage || !suite.total.suppressed.empty()) out << '\n';
  write_test_table(out, suite, style);
  write_prose(out, describe_totals(suite), style,
              suite.count(CaseOutcome::fail) > 0 ? Tone::alarm : Tone::strong);
  std::uint64_t earlier_runs = 0;
  for (const CaseResult& test : suite.cases)
    earlier_runs += test.summary ? test.summary->reach.earlier_runs : 0;
  if (earlier_runs > 0)
    out << "  It went on from the " << counted(earlier_runs, "run") << " of earlier searches.\n";
  out << "  page: " << printable(suite.index) << '\n';
}

}  // namespace stressmin
