#include "explain/report/mutation_text.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <map>

#include "explain/report/terminal_text.hpp"
#include "explain/report/wording.hpp"

namespace stressmin {
namespace {

/// Returns what a mutant changes, so that it can follow "the tests pass".
std::string_view change_of(Operator mutation) {
  switch (mutation) {
    case Operator::drop_lock: return "without this lock";
    case Operator::split_lock: return "if the lock is let go and taken again before this line";
    case Operator::share_lock: return "if this lock is only shared";
    case Operator::drop_notify: return "without this wake-up";
    case Operator::notify_one: return "if this wakes only one thread";
    case Operator::split_atomic: return "if this update is a load and then a store";
    case Operator::weaken_order: return "if this memory order is relaxed";
  }
  return "";
}

/// Returns a path that an editor finds from the working directory.
std::string path_for_editors(const std::string& path) {
  const std::string relative =
      std::filesystem::path(path).lexically_proximate(std::filesystem::current_path());
  return relative.starts_with("..") ? path : relative;
}

void write_line(std::ostream& out, const std::string& text) { out << printable(text) << '\n'; }

void write_gaps(std::ostream& out, const std::vector<Catalog::Gap>& gaps) {
  std::map<std::string, std::vector<const Catalog::Gap*>> by_file;
  for (const Catalog::Gap& gap : gaps) by_file[gap.source.path].push_back(&gap);
  for (const auto& [path, own] : by_file) {
    const std::size_t more = own.size() - 1;
    write_line(
        out, fmt::format("{}:{}: note: not reached: {}{}", path_for_editors(path),
                         own.front()->source.line, describe(*own.front()),
                         more == 0 ? "" : "; and " + counted(more, "more line") + " of this file"));
  }
}

}  // namespace

std::string_view name_of(MutantStatus status) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"killed", "race", "redundant", "survived", "untried", "error"});
  return kNames.at(static_cast<std::size_t>(status));
}

std::string describe(const MutantResult& result) {
  const std::string change =
      fmt::format("{}, in {}", change_of(result.mutant.mutation), result.mutant.function);
  switch (result.status) {
    case MutantStatus::killed:
      return fmt::format("{} fails {}: {}", result.test, change, result.finding);
    case MutantStatus::race:
      return fmt::format("{} only has a new race {}: {}", result.test, change, result.finding);
    case MutantStatus::redundant: return "every schedule of the tests passes " + change;
    case MutantStatus::survived:
      return fmt::format("the tests pass {} ({} of {})", change, counted(result.runs, "run"),
                         counted(result.tests, "test"));
    case MutantStatus::untried: return "no run has reached the line and come to its end " + change;
    case MutantStatus::error:
      return fmt::format("{} cannot be searched {}: {}", result.test, change, result.finding);
  }
  return {};
}

std::string describe(const Catalog::Gap& gap) {
  const std::string_view what = gap.interface == Interface::lock
                                    ? "no test with threads takes this lock"
                                : gap.interface == Interface::atomic
                                    ? "no test gets to this atomic while it has a second thread"
                                    : "no test with threads gets to this wake-up";
  return fmt::format("{}, in {}", what, gap.function);
}

std::string describe_totals(const MutationResult& result) {
  constexpr auto kPhrases = std::to_array<std::string_view>(
      {"killed", "seen only as a race", "redundant", "survived", "untried", "with an error"});
  std::vector<std::string> counts;
  for (std::size_t status = 0; status < kPhrases.size(); ++status) {
    if (const std::size_t count = result.count(static_cast<MutantStatus>(status)); count > 0)
      counts.push_back(fmt::format("{} {}", grouped(count), kPhrases[status]));
  }
  std::string text = fmt::format("{}{}{}.", counted(result.mutants.size(), "mutant"),
                                 counts.empty() ? "" : ": ", fmt::join(counts, ", "));
  if (!result.gaps.empty())
    text += fmt::format(" {} not reached.", counted(result.gaps.size(), "line"));
  if (const std::optional<double> score = result.score())
    text += fmt::format(" Score {}%.", static_cast<int>(*score));
  return text;
}

void write_mutation(std::ostream& out, const MutationResult& result) {
  if (result.is_only_a_list) {
    for (const MutantResult& each : result.mutants) write_line(out, each.mutant.id());
    return;
  }
  write_gaps(out, result.gaps);
  bool has_lines = !result.gaps.empty();
  for (const MutantStatus status : {MutantStatus::error, MutantStatus::survived}) {
    for (const MutantResult& each : result.mutants) {
      if (each.status != status) continue;
      write_line(out, fmt::format("{}:{}: warning: {}: {} [{}]", path_for_editors(each.path),
                                  each.mutant.line,
                                  status == MutantStatus::error ? "no result" : name_of(status),
                                  describe(each), name_of(each.mutant.mutation)));
      has_lines = true;
    }
  }
  if (has_lines) out << '\n';
  write_line(out, describe_totals(result) + " Report: " + result.page);
}

}  // namespace stressmin
