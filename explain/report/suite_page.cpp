#include "explain/report/suite_page.hpp"

#include <fmt/format.h>

#include <sstream>

#include "explain/report/cause_text.hpp"
#include "explain/report/markup.hpp"
#include "explain/report/suite_text.hpp"
#include "explain/report/summary.hpp"
#include "explain/report/wording.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

void write_test_row(std::ostream& out, const SuiteResult& suite, const CaseResult& test) {
  std::string name = escaped(test.test);
  std::string remarks = escaped(describe_outcome(suite, test));
  if (test.trace) {
    const CaseResult& shown = test.same_as ? suite.cases[*test.same_as] : test;
    name = fmt::format(R"(<a href="{}">{}</a>)", escaped(file_name(shown.page)), name);
    if (const std::optional<Reduction>& reduction = test.trace->reduction;
        reduction && reduction->cause)
      remarks += "<div>" + escaped(explain(test.trace->run, *reduction->cause)) + "</div>";
  }
  for (const std::string& warning : test.warnings)
    remarks += R"(<div class="skipped">)" + escaped(warning) + "</div>";
  if (races_of(test) > 0) {
    std::ostringstream races;
    write_detector_reports(races, *test.summary, {}, false);
    remarks += fmt::format("<details><summary>{}</summary><pre>{}</pre></details>",
                           counted(races_of(test), "data race"), escaped(races.view()));
  }
  out << fmt::format(R"(<tr><td class="{0}">{0}<td>{1}<td>{2}<td class="number">{3}<td>{4})",
                     name_of(test.outcome), name, escaped(test.program), grouped(test.effort.runs),
                     remarks)
      << '\n';
}

}  // namespace

void write_suite_page(std::ostream& out, const SuiteResult& suite) {
  write_page_head(out, "Suite");
  out << "<h1>" << escaped(describe_totals(suite)) << "</h1>\n"
      << "<p>A pass is no proof, unless its remark says so: a schedule that was not tried may "
         "still fail.</p>\n"
      << R"(<table><tr><th>Outcome<th>Test<th>Program<th class="number">Runs<th>Remarks)" << '\n';
  for (const CaseOutcome outcome :
       {CaseOutcome::fail, CaseOutcome::error, CaseOutcome::pass, CaseOutcome::skipped}) {
    for (const CaseResult& test : suite.cases) {
      if (test.outcome == outcome) write_test_row(out, suite, test);
    }
  }
  out << "</table>\n</html>\n";
}

}  // namespace stressmin
