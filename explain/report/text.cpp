#include "explain/report/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>

#include "explain/report/cause_text.hpp"
#include "explain/report/counterexample.hpp"
#include "explain/report/failure_text.hpp"
#include "explain/report/smaller_test.hpp"
#include "explain/report/stall_text.hpp"
#include "explain/report/table.hpp"
#include "explain/report/terminal_text.hpp"
#include "explain/report/waiters.hpp"
#include "explain/report/wording.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kFramesInRows = 4;

void write_calls(std::ostream& out, const char* when, std::span<const std::string> calls,
                 const TextStyle& style) {
  if (!calls.empty())
    write_prose(out << '\n', fmt::format("  {}: {}", when, fmt::join(calls, ", ")), style);
}

/// Where the labelled objects in the rows come from.
void write_origins(std::ostream& out, const Run& run, std::span<const Row> rows,
                   const TextStyle& style, const Room& room) {
  std::set<std::uint32_t> origins;
  const auto add = [&](std::uint64_t address, std::size_t event) {
    const ObjectName* object = object_at(run, address, event);
    if (object != nullptr && object->origin != kNone && origins.size() < room.origins)
      origins.insert(object->origin);
  };
  for (const bool marked : {true, false}) {
    for (const Row& row : rows) {
      if (row.kind != Row::Kind::event || row.marked != marked) continue;
      const Event& event = run.events[row.event];
      if (has_object(event.kind)) add(event.address, row.event);
      if (event.size == sizeof(void*)) add(event.value, row.event);
    }
  }
  for (const Waiter* waiter : chief_waiters(*run.failure)) add(waiter->address, run.events.size());
  if (!origins.empty()) out << '\n';
  for (const std::uint32_t origin : origins)
    write_prose(out, "  " + run.origins[origin], style, Tone::faint);
}

void write_stack(std::ostream& out, const Run& run, std::span<const Row> rows,
                 const TextStyle& style, const Room& room) {
  const Failure& failure = *run.failure;
  // How the main thread came to its final check is no news.
  const bool is_final_check =
      failure.kind == FailureKind::assertion && failure.thread == kMainThread;
  if (failure.call_stack == kNone || !failure.waiters.empty() || is_final_check) return;
  const std::vector<SourceLine>& frames = run.call_stacks[failure.call_stack].source;
  // A few calls around the failure are among the rows already.
  const auto shows_them = [&](const Row& row) {
    return row.kind == Row::Kind::ending && !row.frames.empty();
  };
  if (frames.size() <= kFramesInRows && std::ranges::any_of(rows, shows_them) &&
      chief_frame(frames)->instruction.empty())
    return;
  // One frame with a line says no more than the headline does.
  if (room.frames == 0 || frames.empty() || (frames.size() == 1 && !frames.front().file.empty()))
    return;
  out << '\n';
  for (std::size_t i = 0; i < std::min(frames.size(), room.frames); ++i) {
    write_prose(out, (i == 0 ? "  at   " : "  from ") + describe(run, frames[i]), style);
  }
}

void write_commands(std::ostream& out, const Trace& trace, std::string word) {
  word += trace.program.access.options();
  if (!trace.reduction) out << "  shrink: stressmin minimize " << word << '\n';
  if (may_have_smaller_test(trace))
    out << "  shrink: stressmin minimize " << word << " --shrink-numbers\n";
  if (trace.reduction && trace.reduction->smaller_test) {
    const SmallerTest& smaller = *trace.reduction->smaller_test;
    if (std::ranges::any_of(smaller.edits,
                            [](const NumberEdit& edit) { return edit.argument == kNone; }))
      out << printable(fmt::format("  first:  patch --binary {} {}    # and rebuild",
                                   shell_word(smaller.source), shell_word(smaller.patch)))
          << '\n';
  }
  out << "  replay: stressmin replay " << word << '\n';
  out << "  debug:  stressmin replay " << word << " --gdb\n";
}

void write_report(std::ostream& out, const Trace& trace, const std::string& path,
                  const TextStyle& style, std::optional<Effort> effort, const Room& room) {
  write_headline(out, trace, style, effort);
  const std::vector<MarkedStep> marks = critical_steps(trace);
  const Timeline timeline = build_timeline(trace.run, marks, room);
  write_calls(out, "first", timeline.prefix, style);
  if (!timeline.rows.empty()) out << '\n';
  if (!timeline.before.empty())
    write_prose(out, "  after " + timeline.before + ':', style, Tone::faint);
  write_table(out, trace.run, timeline.rows, style);
  if (!timeline.after.empty()) write_prose(out, "  then " + timeline.after, style, Tone::faint);
  write_calls(out, "then", timeline.observers, style);
  write_origins(out, trace.run, timeline.rows, style, room);
  write_stack(out, trace.run, timeline.rows, style, room);
  const std::vector<std::string> waiters = describe_waiters(trace.run, room);
  if (!waiters.empty()) out << '\n';
  for (const std::string& line : waiters) write_prose(out, "  " + line, style);
  if (trace.run.failure->violation) {
    out << '\n';
    for (const std::string& line : describe_serial_orders(trace.run)) write_prose(out, line, style);
  }
  if (trace.run.stall.thread != kNone && !(trace.reduction && trace.reduction->cause))
    write_prose(out << '\n', explain_stall(trace.run), style, Tone::marked);
  if (trace.reduction) {
    if (const std::optional<Cause>& cause = trace.reduction->cause) {
      write_prose(out << '\n', explain(trace.run, *cause), style, Tone::marked);
      if (const std::string check = describe_check(*cause); !check.empty())
        write_prose(out, check, style);
    }
    if (trace.reduction->smaller_test)
      write_prose(out << '\n', describe_smaller_test(*trace.reduction), style, Tone::strong);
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
  write_output(out, trace.run, style, room);
  write_commands(out << '\n', trace, printable(shell_word(path)));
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
  std::istringstream lines(title_of(trace.program) + ": " + describe_failure(trace.run));
  for (std::string line, indent; std::getline(lines, line); indent = "    ") {
    write_prose(out, indent + line, style, Tone::alarm);
  }
  const std::string line = describe_size(trace);
  write_prose(out, effort ? line + " (" + describe(*effort) + ")" : line, style);
}

void write_output(std::ostream& out, const Run& run, const TextStyle& style, const Room& room) {
  std::vector<std::string> lines;
  std::istringstream output(run.output);
  for (std::string line; std::getline(output, line);) lines.push_back(std::move(line));
  if (lines.empty()) return;
  const std::size_t skipped = lines.size() - std::min(lines.size(), room.output_lines);
  out << (skipped == 0 ? "\noutput:\n"
                       : fmt::format("\noutput (its last {} lines):\n", room.output_lines));
  for (std::string& line : std::span(lines).subspan(skipped)) {
    std::ranges::replace(line, '\t', ' ');
    write_prose(out, "  " + line, style);
  }
}

void write_text(std::ostream& out, const Trace& trace, const std::string& path,
                const TextStyle& style, std::optional<Effort> effort) {
  // Lines are counted before a narrow terminal breaks them, so that all widths show the same.
  const auto fits = [&](const Room& room) {
    std::ostringstream report;
    write_report(report, trace, path, {}, effort, room);
    return static_cast<std::size_t>(std::ranges::count(report.view(), '\n')) <= kLinesOfAReport;
  };
  const bool has_cause = trace.reduction && trace.reduction->cause;
  write_report(out, trace, path, style, effort,
               has_cause ? *std::find_if(kRooms.begin(), kRooms.end() - 1, fits) : Room());
}

void write_events(std::ostream& out, const Run& run) {
  out << "event\tthread\tcall\tkind\tdetail\tplace\n";
  for (std::size_t i = 0; i < run.events.size(); ++i) {
    const Event& event = run.events[i];
    out << fmt::format(
        "{}\t{}\t{}\t{}\t{}\t{}\n", number_of(run, i) + 1, event.thread,
        event.call == kNone ? "-" : std::to_string(run.calls[event.call].id.iteration + 1),
        name_of(event.kind), printable(detail_of(run, i)),
        event.call_stack == kNone
            ? ""
            : printable(describe_location(run, run.call_stacks[event.call_stack].source)));
  }
}

}  // namespace stressmin
