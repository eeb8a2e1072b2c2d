#include "explain/report/suppressed.hpp"

#include <fmt/format.h>

#include "explain/report/terminal_text.hpp"
#include "explain/report/wording.hpp"

namespace stressmin {
namespace {

void write_entries(std::ostream& out, const std::string& heading,
                   const std::vector<std::string>& lines, const TextStyle& style) {
  constexpr std::size_t kMostEntriesListed = 20;
  if (lines.empty()) return;
  out << '\n' << painted(heading, Tone::strong, style) << '\n';
  for (std::size_t index = 0; index < std::min(lines.size(), kMostEntriesListed); ++index)
    out << "  " << printable(lines[index]) << '\n';
  if (lines.size() > kMostEntriesListed)
    out << "  and " << grouped(lines.size() - kMostEntriesListed) << " more, which --json lists\n";
}

}  // namespace

SuppressionCounts suppressions_of(std::span<const TestResult> test_results) {
  SuppressionCounts counts;
  for (const TestResult& test_result : test_results) {
    if (!test_result.summary) continue;
    for (const auto& [entry, count] : test_result.summary->suppressed) counts[entry] += count;
  }
  return counts;
}

void write_suppressed(std::ostream& out, const SuppressionCounts& counts, const TextStyle& style) {
  std::vector<std::string> matched;
  std::vector<std::string> unmatched;
  for (const auto& [entry, count] : counts) {
    if (count == 0) {
      unmatched.push_back(entry);
    } else {
      matched.push_back(fmt::format("{} ({})", entry,
                                    counted(count, entry.starts_with("race") ? "time" : "run")));
    }
  }
  write_entries(out, "Suppressed:", matched, style);
  write_entries(out, "Suppressions that have matched nothing:", unmatched, style);
}

}  // namespace stressmin
