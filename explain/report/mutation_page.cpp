#include <fmt/format.h>

#include <map>

#include "explain/report/markup.hpp"
#include "explain/report/mutation_files.hpp"
#include "explain/report/mutation_text.hpp"
#include "explain/report/source.hpp"
#include "explain/report/wording.hpp"

namespace stressmin {
namespace {

constexpr std::string_view kMutationStyle = R"(<style>
  h2 { overflow-wrap: anywhere; }
  table.source { border-collapse: collapse; width: 100%; }
  .source td:first-child { width: 1%; padding: 0 12px 0 6px; color: #888; user-select: none; border-left: 4px solid transparent; }
  .source td { padding: 0; }
  .code { white-space: pre-wrap; }
  .mark { font: 13px/20px system-ui, sans-serif; margin: 1px 0 1px 24px; }
  .killed, .race, .redundant { --tone: #1a7f37; }
  .survived { --tone: #d1242f; }
  .unreached, .untried, .error { --tone: #bf8700; }
  .mark b, td b { color: var(--tone); }
  tr.error { color: inherit; font-weight: normal; }
  .source tr[class] { background: color-mix(in srgb, var(--tone) 12%, transparent); }
  .source tr[class] td:first-child { border-color: var(--tone); }
  tr:target { outline: 2px solid var(--tone); scroll-margin-top: 30vh; }
  code { user-select: all; }
</style>
)";

/// What is said of one line. The most urgent comes first.
struct LineMark {
  enum class Urgency : std::uint8_t { survived, open, unreached, settled };

  Urgency urgency;
  std::string_view status;
  std::string name;
  std::string text;
  std::string trace;
};

using FileMarks = std::map<std::uint32_t, std::vector<LineMark>>;

std::map<std::string, FileMarks> marks_of(const MutationResult& result) {
  using enum LineMark::Urgency;
  std::map<std::string, FileMarks> files;
  for (const MutantResult& each : result.mutants) {
    const auto urgency = each.status == MutantStatus::survived  ? survived
                         : each.status > MutantStatus::survived ? open
                                                                : settled;
    files[each.path][each.mutant.line].push_back(
        {urgency, name_of(each.status), each.mutant.id(), describe(each), each.trace});
  }
  for (const Catalog::Gap& gap : result.gaps)
    files[gap.source.path][gap.source.line].push_back(
        {unreached, "unreached", gap.location, describe(gap)});
  for (auto& [path, lines] : files) {
    for (auto& [line, marks] : lines) std::ranges::stable_sort(marks, {}, &LineMark::urgency);
  }
  return files;
}

void write_index(std::ostream& out, const std::map<std::string, FileMarks>& files,
                 LineMark::Urgency urgency, std::string_view heading) {
  std::string rows;
  std::size_t file = 0;
  for (const auto& [path, lines] : files) {
    ++file;
    for (const auto& [line, marks] : lines) {
      for (const LineMark& mark : marks) {
        if (mark.urgency != urgency) continue;
        rows += fmt::format(R"(<tr><td><a href="#f{}-{}">{}</a><td>{})", file, line,
                            escaped(mark.name), escaped(mark.text)) +
                '\n';
      }
    }
  }
  if (rows.empty()) return;
  out << "<details" << (urgency == LineMark::Urgency::survived ? " open" : "") << "><summary>"
      << heading << " (" << std::ranges::count(rows, '\n') << ")</summary><table>\n"
      << rows << "</table></details>\n";
}

void write_marked_line(std::ostream& out, std::size_t file, std::uint32_t line,
                       const std::string& code, std::span<const LineMark> marks) {
  out << (marks.empty()
              ? "<tr>"
              : fmt::format(R"(<tr id="f{}-{}" class="{}">)", file, line, marks.front().status))
      << R"(<td class="number">)" << line << R"(<td><div class="code">)" << escaped(code)
      << "</div>";
  for (const LineMark& mark : marks) {
    out << fmt::format(R"(<div class="mark {0}"><b>{0}</b> {1}: {2})", mark.status,
                       escaped(mark.name), escaped(mark.text));
    if (!mark.trace.empty())
      out << "<br><code>stressmin minimize " << escaped(shell_word(mark.trace)) << "</code>";
    out << "</div>";
  }
  out << '\n';
}

void write_source_file(std::ostream& out, std::size_t file, const std::string& path,
                       const FileMarks& marks) {
  const std::vector<std::string> lines = source_lines(read_source(path));
  out << "<h2>" << escaped(path) << "</h2>\n"
      << R"(<table class="source">)" << '\n';
  for (std::uint32_t line = 1; line <= lines.size(); ++line) {
    const auto own = marks.find(line);
    write_marked_line(out, file, line, lines[line - 1],
                      own == marks.end() ? std::span<const LineMark>() : own->second);
  }
  // The file may be gone, or may have become shorter since the build.
  for (auto own = marks.upper_bound(static_cast<std::uint32_t>(lines.size())); own != marks.end();
       ++own)
    write_marked_line(out, file, own->first, "", own->second);
  out << "</table>\n";
}

}  // namespace

void write_mutation_page(std::ostream& out, const MutationResult& result) {
  using enum LineMark::Urgency;
  write_page_head(out, "Mutants");
  out << kMutationStyle << "<h1>" << escaped(describe_totals(result)) << "</h1>\n"
      << "<p>Each mutant is the program with its synchronization weakened at one line. "
      << escaped(fmt::format("{} had {}.", counted(result.tests, "test"), describe(result.effort)))
      << (result.was_interrupted ? " The search was interrupted." : "") << "</p>\n";
  if (!result.left_out.empty()) {
    out << "<details><summary>Tests that were left out (" << result.left_out.size()
        << ")</summary><table>\n";
    for (const auto& [name, reason] : result.left_out)
      out << "<tr><td>" << escaped(name) << "<td>" << escaped(reason) << '\n';
    out << "</table></details>\n";
  }
  const std::map<std::string, FileMarks> files = marks_of(result);
  write_index(out, files, survived, "Survivors");
  write_index(out, files, open, "Mutants without a result");
  write_index(out, files, unreached, "Synchronization that is not reached");
  write_index(out, files, settled, "Mutants that are noticed or redundant");
  std::size_t file = 0;
  for (const auto& [path, marks] : files) write_source_file(out, ++file, path, marks);
  out << "</html>\n";
}

}  // namespace stressmin
