#include "explain/report/coverage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "explain/report/markup.hpp"
#include "explain/report/mutation_text.hpp"
#include "explain/report/table.hpp"
#include "explain/report/terminal_text.hpp"
#include "explain/report/wording.hpp"

namespace stressmin {
namespace {

std::string_view name_of(Metric metric) {
  return kMetricNames.at(static_cast<std::size_t>(metric));
}

std::string describe_growth(const Coverage& coverage) {
  return std::string(coverage.is_saturated ? "Coverage has stopped growing."
                                           : "Coverage may still grow.") +
         (coverage.is_partial ? " Some of it was too large to be counted." : "");
}

/// Runs go by powers of ten, since most tasks come in the first few.
void write_curve(std::ostream& out, const Coverage::Curve& curve, std::uint64_t runs) {
  constexpr double kLeft = 52;
  constexpr double kWidth = 250;
  constexpr double kBottom = 130;
  constexpr double kHeight = 120;
  const auto most = static_cast<double>(std::max<std::size_t>(curve.tasks.size(), 1));
  const double decades = std::log10(static_cast<double>(std::max<std::uint64_t>(runs, 10)));
  const auto x = [&](std::uint64_t run) {
    return kLeft +
           kWidth * std::log10(static_cast<double>(std::max<std::uint64_t>(run, 1))) / decades;
  };
  const auto y = [&](std::uint64_t tasks) {
    return kBottom - kHeight * static_cast<double>(tasks) / most;
  };
  out << fmt::format(
      R"(<figure><figcaption><b>{}</b>: {}</figcaption><svg width="320" height="164" role="img">)",
      name_of(curve.metric), counted(curve.tasks.size(), "task"));
  for (const std::uint64_t tasks : {std::size_t{0}, curve.tasks.size()}) {
    out << fmt::format(
        R"(<path class="rule" d="M{0} {1:.1f}h{2}"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4}</text>)",
        kLeft, y(tasks), kWidth, kLeft - 6, grouped(tasks));
  }
  for (std::uint64_t run = 1; run <= runs; run *= runs > 100'000 ? 100 : 10) {
    out << fmt::format(R"(<text x="{:.1f}" y="145" text-anchor="middle">{}</text>)", x(run),
                       grouped(run));
  }
  out << fmt::format(
      R"(<text x="{}" y="160" text-anchor="middle">runs</text><path class="curve" d="M{} {})",
      kLeft + kWidth / 2, kLeft, kBottom);
  for (const Coverage::Curve::Point& point : curve.points)
    out << fmt::format("H{:.1f}V{:.1f}", x(point.runs), y(point.tasks));
  out << fmt::format("H{:.1f}\"/></svg></figure>\n", x(runs));
}

void write_lines(std::ostream& out, const Coverage& coverage) {
  const auto uncontended = static_cast<std::uint64_t>(
      std::ranges::count(coverage.lines, false, &Coverage::Line::is_contended));
  out << "<h2>Never seen contended</h2>\n<p>"
      << fmt::format(
             "Of {} with a lock or a shared access, {} had no rival: no thread waited for the "
             "lock, and no other thread's access conflicted.",
             counted(coverage.lines.size(), "place"), grouped(uncontended))
      << (coverage.has_more_lines ? " Later runs reached more places, which were not looked up."
                                  : "")
      << "</p>\n";
  if (uncontended == 0) return;
  out << "<table><tr><th>Place<th>Operation<th>Function\n";
  for (const Coverage::Line& line : coverage.lines) {
    if (line.is_contended) continue;
    out << fmt::format("<tr><td>{}<td>{}<td>{}\n", escaped(line.location),
                       line.is_lock ? "lock" : "access", escaped(line.function));
  }
  out << "</table>\n";
}

}  // namespace

void write_coverage(std::ostream& out, const Summary& summary, const TextStyle& style) {
  const Coverage& coverage = *summary.coverage;
  out << '\n'
      << painted(fmt::format("  {:<13}{:>10}  last new in run", "coverage", "tasks"), Tone::strong,
                 style)
      << '\n';
  for (const Coverage::Curve& curve : coverage.curves) {
    out << fmt::format("  {:<13}{:>10}{:>17}\n", name_of(curve.metric), grouped(curve.tasks.size()),
                       curve.points.empty() ? "-" : grouped(curve.points.back().runs));
  }
  write_prose(out,
              "  " + describe_growth(coverage) +
                  (coverage.warnings
                       ? " GoldiLocks gave " + counted(*coverage.warnings, "race warning") + '.'
                       : ""),
              style);
}

void write_coverage_page(std::ostream& out, std::span<const CoveredTest> tests,
                         std::span<const Catalog::Gap> unreached) {
  write_page_head(out, "Coverage");
  if (!unreached.empty()) {
    out << "<h1>Never reached</h1>\n<table><tr><th>Place<th>What is missing\n";
    for (const Catalog::Gap& gap : unreached)
      out << fmt::format("<tr><td>{}<td>{}\n", escaped(gap.location), escaped(describe(gap)));
    out << "</table>\n";
  }
  for (const auto& [title, summary] : tests) {
    out << fmt::format("<h1>{}</h1>\n<p>{}. {}</p>\n", escaped(title),
                       counted(summary->runs, "run"), describe_growth(*summary->coverage));
    for (const Coverage::Curve& curve : summary->coverage->curves)
      write_curve(out, curve, summary->runs);
    write_lines(out, *summary->coverage);
  }
  out << "</html>\n";
}

void write_coverage_tasks(std::ostream& out, std::span<const CoveredTest> tests) {
  for (const auto& [title, summary] : tests) {
    for (const Coverage::Curve& curve : summary->coverage->curves) {
      for (const std::uint64_t task : curve.tasks)
        out << fmt::format("{}\t{}\t{:016x}\n", printable(title), name_of(curve.metric), task);
    }
  }
}

}  // namespace stressmin
