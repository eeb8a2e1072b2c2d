#include "explain/report/junit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>
#include <sstream>

#include "explain/report/markup.hpp"
#include "explain/report/results.hpp"
#include "explain/report/suite_text.hpp"
#include "explain/report/summary.hpp"
#include "explain/report/terminal_text.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

std::string attribute(std::string_view text) { return escaped(printable(text)); }

void write_test_case(std::ostream& out, const SuiteResult& suite, const CaseResult& test) {
  out << fmt::format("    <testcase name=\"{}\" classname=\"{}\" time=\"{:.3f}\">\n",
                     attribute(test.test), attribute(test.program), test.effort.seconds);
  const std::string message = attribute(describe_outcome(suite, test));
  if (test.trace) {
    std::ostringstream report;
    write_failure(report, test, {});
    if (test.same_as) write_failure(report << '\n', suite.cases[*test.same_as], {});
    out << fmt::format("      <failure type=\"{}\" message=\"{}\">{}</failure>\n",
                       name_of(test.trace->run.failure->kind), message, escaped(report.view()));
  } else if (test.outcome != CaseOutcome::pass) {
    out << fmt::format("      <{} message=\"{}\"/>\n", name_of(test.outcome), message);
  }
  std::ostringstream remarks;
  if (test.outcome == CaseOutcome::pass) write_what_was_tried(remarks, *test.summary, {});
  if (test.summary) write_detector_reports(remarks, *test.summary, {}, false);
  for (const std::string& warning : test.warnings) remarks << "warning: " << warning << '\n';
  if (!remarks.view().empty())
    out << "      <system-out>" << escaped(remarks.view()) << "</system-out>\n";
  out << "    </testcase>\n";
}

}  // namespace

void write_junit(std::ostream& out, const SuiteResult& suite) {
  std::map<std::string, std::vector<const CaseResult*>> by_program;
  for (const CaseResult& test : suite.cases)
    by_program[test.program.empty() ? test.entry : test.program].push_back(&test);
  out << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      << fmt::format(
             "<testsuites name=\"stressmin\" tests=\"{}\" failures=\"{}\" errors=\"{}\" "
             "time=\"{:.3f}\">\n",
             suite.cases.size(), suite.count(CaseOutcome::fail), suite.count(CaseOutcome::error),
             suite.effort.seconds);
  for (const auto& [program, tests] : by_program) {
    const auto count = [&cases = tests](CaseOutcome outcome) {
      return std::ranges::count(cases, outcome, &CaseResult::outcome);
    };
    double seconds = 0;
    for (const CaseResult* test : tests) seconds += test->effort.seconds;
    out << fmt::format(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
        "time=\"{:.3f}\">\n",
        attribute(program), tests.size(), count(CaseOutcome::fail), count(CaseOutcome::error),
        count(CaseOutcome::skipped), seconds);
    for (const CaseResult* test : tests) write_test_case(out, suite, *test);
    out << "  </testsuite>\n";
  }
  out << "</testsuites>\n";
}

}  // namespace stressmin
