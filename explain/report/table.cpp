#include "explain/report/table.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "explain/report/terminal_text.hpp"
#include "explain/report/wording.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kWidthWithoutTerminal = 160;
constexpr std::size_t kMargin = 2;
constexpr std::string_view kRule = " | ";

/// A column may be squeezed this far before the table gives way to a list.
constexpr std::size_t kNarrowestColumn = 36;
constexpr std::size_t kVerbWidth = 6;

std::string left_part(const Row& row) {
  std::string text(2 * std::size_t{row.depth}, ' ');
  if (row.kind == Row::Kind::call) return text + printable(row.text);
  text = text.substr(std::min<std::size_t>(text.size(), 2));
  text += row.marked ? "> " : row.kind == Row::Kind::ending ? "! " : "  ";
  if (!row.verb.empty()) text += row.text.empty() ? row.verb : padded(row.verb, kVerbWidth) + ' ';
  return text + printable(row.text);
}

std::size_t natural_width(const Row& row) {
  return width_of(left_part(row)) +
         (row.location.empty() ? 0 : 2 + width_of(printable(row.location)));
}

Tone tone_of(const Row& row) {
  if (row.marked) return Tone::marked;
  constexpr std::array kTones = {Tone::strong, Tone::plain, Tone::faint, Tone::alarm};
  return kTones.at(static_cast<std::size_t>(row.kind));
}

/// Returns the row in a column of this width. The location goes on a line of its own if it must.
std::vector<std::string> cells_of(const Row& row, std::size_t width) {
  std::string left = left_part(row);
  // The name of an object matters more than what it points to.
  if (row.kind == Row::Kind::event && width_of(left) > width)
    left.erase(std::min(left.find(" &"), left.size()));
  left = shortened(left, width);
  const std::string location = shortened(printable(row.location), width);
  if (location.empty()) return {left};
  if (natural_width(row) <= width) return {padded(left, width - width_of(location)) + location};
  return {left, padded("", width - width_of(location)) + location};
}

using Widths = std::map<ThreadIndex, std::size_t>;

void write_line(std::ostream& out, const Widths& widths,
                const std::map<ThreadIndex, std::string>& cells, Tone tone,
                const TextStyle& style) {
  std::string line(kMargin, ' ');
  for (const auto& [thread, width] : widths) {
    const auto cell = cells.find(thread);
    const std::string text = cell == cells.end() ? "" : cell->second;
    line += painted(text, tone, style);
    if (thread != widths.rbegin()->first)
      line.append(width - std::min(width, width_of(text)), ' ').append(kRule);
  }
  out << line.erase(line.find_last_not_of(' ') + 1) << '\n';
}

/// Narrows the widest columns until all fit. Returns false if they cannot.
bool squeeze(Widths& widths, std::size_t room) {
  std::size_t total = kRule.size() * (widths.size() - 1);
  for (const auto& column : widths) total += column.second;
  for (; total > room; --total) {
    std::size_t& widest = std::ranges::max_element(widths, {}, &Widths::value_type::second)->second;
    if (widest <= kNarrowestColumn) return false;
    --widest;
  }
  return true;
}

void write_list(std::ostream& out, const Run& run, std::span<const Row> rows, std::size_t room,
                const TextStyle& style) {
  std::size_t width = 0;
  for (const Row& row : rows) width = std::max(width, natural_width(row));
  const std::string margin(kMargin, ' ');
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i == 0 || rows[i].thread != rows[i - 1].thread)
      out << margin << printable(heading_of(run, rows[i].thread)) << '\n';
    for (const std::string& cell : cells_of(rows[i], std::min(width, room - kMargin))) {
      out << margin << margin << painted(cell, tone_of(rows[i]), style) << '\n';
    }
  }
}

}  // namespace

std::string painted(const std::string& text, Tone tone, const TextStyle& style) {
  constexpr std::array kCodes = {"", "1", "2", "1;31", "1;33"};
  if (!style.colour || tone == Tone::plain || text.empty()) return text;
  return std::string("\x1b[") + kCodes.at(static_cast<std::size_t>(tone)) + 'm' + text + "\x1b[0m";
}

void write_table(std::ostream& out, const Run& run, std::span<const Row> rows,
                 const TextStyle& style) {
  if (rows.empty()) return;
  const std::size_t room = style.width.value_or(kWidthWithoutTerminal) - kMargin;
  Widths widths;
  std::map<ThreadIndex, std::string> headings;
  for (const Row& row : rows) {
    headings[row.thread] = printable(heading_of(run, row.thread));
    widths[row.thread] =
        std::max({widths[row.thread], natural_width(row), width_of(headings[row.thread])});
  }
  if (!squeeze(widths, room)) return write_list(out, run, rows, room, style);
  write_line(out, widths, headings, Tone::plain, style);
  for (const Row& row : rows) {
    for (const std::string& cell : cells_of(row, widths[row.thread])) {
      write_line(out, widths, {{row.thread, cell}}, tone_of(row), style);
    }
  }
}

}  // namespace stressmin
