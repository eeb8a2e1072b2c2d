#include "explain/report/folding.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "explain/report/wording.hpp"

namespace stressmin {
namespace {

std::string_view name_of_call(std::string_view text) {
  return text.substr(0, text.find_first_of("(#"));
}

}  // namespace

std::vector<Row> fold_calls(std::vector<Row> rows) {
  constexpr std::ptrdiff_t kFewestFolded = 3;
  std::vector<Row> folded;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto last = std::find_if(first, rows.end(), [&](const Row& row) {
      return row.kind != Row::Kind::call || row.thread != first->thread || row.event != kNone ||
             name_of_call(row.text) != name_of_call(first->text);
    });
    const bool alike =
        std::all_of(first, last, [&](const Row& row) { return row.text == first->text; });
    // A few calls with different arguments are worth reading one by one.
    if (last - first < (alike ? kFewestFolded : 3 * kFewestFolded)) {
      folded.push_back(std::move(*first++));
      continue;
    }
    std::string_view name =
        alike && !first->text.ends_with("()") ? first->text : name_of_call(first->text);
    if (name.ends_with(' ')) name.remove_suffix(1);
    folded.push_back(
        {.kind = Row::Kind::call,
         .thread = first->thread,
         .text = fmt::format("{} × {}", grouped(static_cast<std::uint64_t>(last - first)), name),
         .position = first->position});
    first = last;
  }
  return folded;
}

std::vector<Row> fold_lines(const Run& run, std::vector<Row> rows) {
  constexpr std::ptrdiff_t kFewestFolded = 4;
  const auto noun_of = [&](const Row& row) -> std::string_view {
    if (row.kind != Row::Kind::event || row.marked) return {};
    const EventKind kind = run.events[row.event].kind;
    if (kind == EventKind::spawn) return "spawns";
    return is_plain_access(kind) ? "reads and writes" : "";
  };
  std::vector<Row> folded;
  for (auto first = rows.begin(); first != rows.end();) {
    const std::string_view noun = noun_of(*first);
    const auto last = std::find_if(first, rows.end(), [&](const Row& row) {
      return noun.empty() || noun_of(row) != noun || row.thread != first->thread ||
             row.location != first->location;
    });
    if (last - first < kFewestFolded) {
      folded.push_back(std::move(*first++));
      continue;
    }
    folded.push_back({.kind = Row::Kind::remark,
                      .thread = first->thread,
                      .depth = first->depth,
                      .text = fmt::format("{} {}", last - first, noun),
                      .location = first->location,
                      .position = first->position,
                      .frames = first->frames});
    first = last;
  }
  return folded;
}

}  // namespace stressmin
