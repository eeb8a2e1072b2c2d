#include "report/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>

#include "report/counterexample.hpp"
#include "report/table.hpp"
#include "report/terminal_text.hpp"
#include "report/wording.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kMostRows = 60;
constexpr std::size_t kRowsAroundAMark = 8;
constexpr std::size_t kRowsInALoop = 2;
constexpr std::size_t kMostOutputLines = 20;
constexpr std::size_t kMostFrames = 8;

/// Returns text such as "... 12 rows left out". Where events were not kept, the rows are not known,
/// so it counts events.
std::string describe_omission(const Run& run, std::span<const Row> rows, std::size_t begin,
                              std::size_t end) {
  if (run.is_whole()) return fmt::format("... {} left out", counted(end - begin, "row"));
  const auto has_event = [](const Row& row) { return row.event != kNone; };
  const std::span<const Row> before = rows.first(begin);
  const auto last = std::find_if(before.rbegin(), before.rend(), has_event);
  const auto next = std::ranges::find_if(rows.subspan(end), has_event);
  const std::uint64_t from = last == before.rend() ? 0 : number_of(run, last->event) + 1;
  const std::uint64_t to = next == rows.end() ? run.totals.events : number_of(run, next->event);
  return fmt::format("... {} of all threads left out", counted(to - from, "event"));
}

/// Shortens a long timeline to the rows around the marks and at the end.
std::vector<Row> abridge(const Run& run, const std::vector<Row>& rows) {
  if (rows.size() <= kMostRows) return rows;
  std::vector<bool> kept(rows.size());
  const auto keep = [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < std::min(end, rows.size()); ++i) kept[i] = true;
  };
  // So many rows come of a loop, whose further turns say nothing new.
  const std::size_t around = rows.size() > 16 * kMostRows ? kRowsInALoop : kRowsAroundAMark;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].marked) keep(i - std::min(i, around), i + std::max(around, kRowsInALoop + 1));
    if (rows[i].text == kPreempted && run.totals.preemptions <= kRowsInALoop + 1) keep(i, i + 1);
  }
  const bool has_marks = std::ranges::count(kept, true) > 0;
  std::size_t last_rows = has_marks ? kRowsAroundAMark : kMostRows / 2;
  // The last turns of the loop say nothing of a check that comes after it.
  if (has_marks && around == kRowsInALoop && run.failure->waiters.empty() &&
      run.failure->thread == kMainThread)
    last_rows = rows.back().kind == Row::Kind::ending ? 1 : 0;
  keep(rows.size() - last_rows, rows.size());
  std::vector<Row> abridged;
  for (std::size_t i = 0, first_skipped = 0; i <= rows.size(); ++i) {
    if (i < rows.size() && !kept[i]) continue;
    if (first_skipped < i) {
      abridged.push_back({.kind = Row::Kind::remark,
                          .thread = rows[i < rows.size() ? i : first_skipped - 1].thread,
                          .text = describe_omission(run, rows, first_skipped, i)});
    }
    if (i < rows.size()) abridged.push_back(rows[i]);
    first_skipped = i + 1;
  }
  return abridged;
}

void write_calls(std::ostream& out, const char* when, std::span<const std::string> calls,
                 const TextStyle& style) {
  if (!calls.empty())
    write_prose(out << '\n', fmt::format("  {}: {}", when, fmt::join(calls, ", ")), style);
}

/// Where the labelled objects in the rows come from.
void write_origins(std::ostream& out, const Run& run, std::span<const Row> rows,
                   const TextStyle& style) {
  std::set<std::uint32_t> origins;
  const auto add = [&](std::uint64_t address, std::size_t event) {
    const ObjectName* object = object_at(run, address, event);
    if (object != nullptr && object->origin != kNone) origins.insert(object->origin);
  };
  for (const Row& row : rows) {
    if (row.kind != Row::Kind::event) continue;
    const Event& event = run.events[row.event];
    if (has_object(event.kind)) add(event.address, row.event);
    if (event.size == sizeof(void*)) add(event.value, row.event);
  }
  for (const Waiter& waiter : run.failure->waiters) add(waiter.address, run.events.size());
  if (!origins.empty()) out << '\n';
  for (const std::uint32_t origin : origins)
    write_prose(out, "  " + run.origins[origin], style, Tone::faint);
}

void write_stack(std::ostream& out, const Run& run, const TextStyle& style) {
  const Failure& failure = *run.failure;
  // How the main thread came to its final check is no news.
  const bool is_final_check =
      failure.kind == FailureKind::assertion && failure.thread == kMainThread;
  if (failure.call_stack == kNone || !failure.waiters.empty() || is_final_check) return;
  const std::vector<SourceLine>& frames = run.call_stacks[failure.call_stack].source;
  // One frame with a line says no more than the headline does.
  if (frames.empty() || (frames.size() == 1 && !frames.front().file.empty())) return;
  out << '\n';
  for (std::size_t i = 0; i < std::min(frames.size(), kMostFrames); ++i) {
    write_prose(out, (i == 0 ? "  at   " : "  from ") + describe(run, frames[i]), style);
  }
}

}  // namespace

void write_prose(std::ostream& out, const std::string& text, const TextStyle& style, Tone tone) {
  std::istringstream lines(wrapped(printable(text), style.width.value_or(SIZE_MAX)));
  for (std::string line; std::getline(lines, line);) out << painted(line, tone, style) << '\n';
}

std::string describe(const Effort& effort) {
  return fmt::format("{}, {:.2f} s", counted(effort.runs, "run"), effort.seconds);
}

void write_headline(std::ostream& out, const Trace& trace, const TextStyle& style,
                    std::optional<Effort> effort) {
  // GoogleTest's messages have several lines. The indent keeps them from passing for the report's.
  std::istringstream lines(title_of(trace.program) + ": " + describe(*trace.run.failure));
  for (std::string line, indent; std::getline(lines, line); indent = "    ") {
    write_prose(out, indent + line, style, Tone::alarm);
  }
  const std::string line = describe_size(trace);
  write_prose(out, effort ? line + " (" + describe(*effort) + ")" : line, style);
}

void write_output(std::ostream& out, const Run& run, const TextStyle& style) {
  std::vector<std::string> lines;
  std::istringstream output(run.output);
  for (std::string line; std::getline(output, line);) lines.push_back(std::move(line));
  if (lines.empty()) return;
  const std::size_t skipped = lines.size() - std::min(lines.size(), kMostOutputLines);
  out << (skipped == 0 ? "\noutput:\n"
                       : fmt::format("\noutput (its last {} lines):\n", kMostOutputLines));
  for (std::string& line : std::span(lines).subspan(skipped)) {
    std::ranges::replace(line, '\t', ' ');
    write_prose(out, "  " + line, style);
  }
}

void write_text(std::ostream& out, const Trace& trace, const std::string& path,
                const TextStyle& style, std::optional<Effort> effort) {
  write_headline(out, trace, style, effort);
  Timeline timeline = build_timeline(trace);
  write_calls(out, "first", timeline.prefix, style);
  const std::vector<Row> rows = abridge(trace.run, timeline.rows);
  if (!rows.empty()) write_table(out << '\n', rows, style);
  write_calls(out, "then", timeline.observers, style);
  write_origins(out, trace.run, rows, style);
  write_stack(out, trace.run, style);
  if (trace.run.failure->violation) {
    out << '\n';
    for (const std::string& line : describe_serial_orders(trace.run)) write_prose(out, line, style);
  }
  if (trace.reduction) {
    if (trace.reduction->cause)
      write_prose(out << '\n', explain(trace.run, *trace.reduction->cause), style, Tone::marked);
    for (const std::string& note : trace.reduction->notes) write_prose(out << '\n', note, style);
  }
  if (trace.run.failure->violation) {
    out << '\n';
    // Never broken, since it is there to be copied.
    for (const std::string& line : write_as_test(trace))
      out << painted(printable(line), Tone::faint, style) << '\n';
  }
  if (!trace.run.is_whole())
    write_prose(out << '\n', "This is a long run: " + describe_kept_part(trace.run) + '.', style,
                Tone::faint);
  write_output(out, trace.run, style);
  const std::string word = printable(shell_word(path));
  out << '\n';
  if (!trace.reduction) out << "  shrink: stressmin minimize " << word << '\n';
  out << "  replay: stressmin replay " << word << '\n';
  out << "  debug:  stressmin replay " << word << " --gdb\n";
}

void write_events(std::ostream& out, const Run& run) {
  out << "event\tthread\tcall\tkind\tdetail\tplace\n";
  for (std::size_t i = 0; i < run.events.size(); ++i) {
    const Event& event = run.events[i];
    out << fmt::format(
        "{}\t{}\t{}\t{}\t{}\t{}\n", number_of(run, i) + 1, event.thread,
        event.call == kNone ? "-" : std::to_string(run.calls[event.call].id.iteration + 1),
        name_of(event.kind), printable(detail_of(run, i)),
        printable(describe_location(run, event.call_stack)));
  }
}

}  // namespace stressmin
