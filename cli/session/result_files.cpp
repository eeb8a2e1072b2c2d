#include "cli/session/result_files.hpp"

#include <algorithm>
#include <filesystem>

#include "cli/session/trace_files.hpp"
#include "os/files.hpp"
#include "trace/names.hpp"

namespace stressmin {

void check_result_files(const SessionOptions& options, const std::string& input) {
  for (const std::optional<std::string>& path :
       {options.coverage_page, options.coverage_tasks, options.sarif, options.new_suppressions}) {
    if (path) check_output(*path, input);
  }
}

void write_coverage_files(const SessionOptions& options, std::span<const CoveredTest> tests,
                          std::span<const Survey* const> surveys) {
  if (options.coverage_tasks)
    write_with(*options.coverage_tasks,
               [&](std::ostream& out) { write_coverage_tasks(out, tests); });
  if (!options.coverage_page) return;
  std::vector<Catalog::Gap> gaps =
      make_catalog(surveys, [](const std::string& /*program*/) {}).gaps;
  std::erase_if(gaps, [](const Catalog::Gap& gap) { return is_system_header(gap.source.path); });
  write_with(*options.coverage_page,
             [&](std::ostream& out) { write_coverage_page(out, tests, gaps); });
}

void write_new_suppressions(const SessionOptions& options, const SuppressionCounts& counts) {
  if (!options.new_suppressions) return;
  const std::string& path = *options.new_suppressions;
  std::string text = std::filesystem::is_regular_file(path)
                         ? read_file(path)
                         : "# Known races and failures, for `stressmin --suppressions`.\n";
  const Suppressions known = parse_suppressions(text, path);
  const std::string end_of_line = text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  if (!text.empty() && !text.ends_with('\n')) text += end_of_line;
  for (const auto& [entry, count] : counts) {
    if (count > 0 && std::ranges::count(known, entry, &Suppression::text) == 0)
      text += entry + end_of_line;
  }
  write_file(path, text);
}

}  // namespace stressmin
