#include "cli/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "cli/session.hpp"
#include "harness/driver/gdb.hpp"
#include "harness/driver/program.hpp"
#include "report/html.hpp"
#include "report/perfetto.hpp"
#include "report/terminal_text.hpp"
#include "report/wording.hpp"
#include "trace/error.hpp"
#include "trace/file.hpp"

namespace stressmin {
namespace {

/// NAME.bin becomes NAME.min.bin.
std::string minimized_path(std::string_view path) {
  if (path.ends_with(".bin")) path.remove_suffix(4);
  return std::string(path) + ".min.bin";
}

void check_output(const std::string& output, const std::string& input) {
  std::error_code ignored;
  if (std::filesystem::equivalent(output, input, ignored)) {
    throw Error("the output would replace " + input + "; give -o another file");
  }
  check_writable(output);
}

/// Minimizes the verdict's trace, stores it at `path` and reports it.
void shrink(Session& session, Console& console, Verdict& verdict, const std::string& path) {
  Minimized minimized = session.minimize(*verdict.trace);
  save_trace(minimized.trace, path);
  verdict = {verdict.test, verdict.seed,        session.effort(), std::move(minimized.trace),
             path,         minimized.candidates};
  write_text(console.text(), *verdict.trace, path, console.style(), verdict.effort);
}

/// A test program keeps one trace for each test, in the current directory.
std::string trace_name_for(std::string test) {
  std::ranges::replace(test, '/', '_');
  return test + ".trace.bin";
}

/// The failure that an earlier search saved, if it is still there.
std::optional<Trace> try_saved_failure(Session& session, Console& console,
                                       const std::string& path) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  try {
    Trace saved = load_trace(path);
    if (!session.runs_same_test_as(saved)) return std::nullopt;
    if (session.is_rebuilt_since(saved)) return session.retest(saved);
    session.replay(saved);
    return saved;
  } catch (const Error& error) {
    console.warn(std::string("the saved failure was not tried: ") + error.what());
    return std::nullopt;
  }
}

Verdict search_one(Session& session, const Options& options, Console& console,
                   const std::string& test) {
  const bool is_test_program = options.command == Command::test_program;
  const std::string recorded =
      options.output.value_or(is_test_program ? trace_name_for(test) : "trace.bin");
  const std::string minimized = options.output.value_or(minimized_path(recorded));
  check_output(recorded, options.subject);
  session.begin(test);
  Verdict verdict{.test = test, .seed = session.seed()};
  // Whoever gives a seed wants the search that it stands for.
  if (is_test_program && !options.seed)
    verdict.trace = try_saved_failure(session, console, minimized);
  if (verdict.trace) {
    console.text() << printable("the saved failure in " + minimized + " still fails") << '\n';
  } else {
    verdict.trace = session.search();
  }
  verdict.effort = session.effort();
  if (!verdict.trace) {
    console.text() << printable(fmt::format("{}: no failure found ({}, seed {})", session.title(),
                                            describe(verdict.effort), session.seed()))
                   << std::endl;
    return verdict;
  }
  if (verdict.trace->reduction) {
    verdict.path = minimized;
    write_text(console.text(), *verdict.trace, minimized, console.style(), verdict.effort);
    return verdict;
  }
  verdict.path = recorded;
  save_trace(*verdict.trace, recorded);
  if (options.command != Command::record) {
    shrink(session, console, verdict, minimized);
    return verdict;
  }
  write_headline(console.text(), *verdict.trace, console.style(), verdict.effort);
  write_output(console.text(), verdict.trace->run, console.style());
  console.text() << "\n  shrink: stressmin minimize " << printable(shell_word(recorded)) << '\n';
  return verdict;
}

std::vector<Verdict> search_all(const Options& options, Console& console) {
  Session session(options, console, find_program(options.subject, options.arguments));
  const std::vector<std::string> tests = session.chosen_tests();
  // With one file to write, the first failure is the result.
  const bool goes_on = options.command == Command::test_program && !options.output;
  std::vector<Verdict> verdicts;
  for (const std::string& test : tests) {
    if (!verdicts.empty() && verdicts.back().trace) {
      if (!goes_on || session.interrupted()) break;
      console.text() << '\n';
    }
    verdicts.push_back(search_one(session, options, console, test));
  }
  return verdicts;
}

Program program_for(const Trace& trace, const Options& options) {
  if (!options.program && !std::filesystem::exists(trace.program.path)) {
    throw Error("the program " + trace.program.path +
                " does not exist any more; say where it is with --program PATH");
  }
  Program program =
      find_program(options.program.value_or(trace.program.path), trace.program.arguments);
  program.directory = trace.program.directory;
  return program;
}

Verdict verdict_on_file(const Options& options) {
  Verdict verdict{.trace = load_trace(options.subject), .path = options.subject};
  verdict.test = verdict.trace->program.test;
  verdict.seed = verdict.trace->seed;
  return verdict;
}

Verdict minimize_file(const Options& options, Console& console) {
  Verdict verdict = verdict_on_file(options);
  const std::string output = options.output.value_or(minimized_path(options.subject));
  const Program program = program_for(*verdict.trace, options);
  for (const std::string& input : {options.subject, program.path}) check_output(output, input);
  Session session(options, console, program);
  session.begin(verdict.test);
  if (session.is_rebuilt_since(*verdict.trace)) {
    verdict.trace = session.retest(*verdict.trace);
    if (!verdict.trace)
      throw Error("the program was rebuilt and no longer fails on " + options.subject +
                  "; record a new trace");
    console.warn(
        "the program was rebuilt since the trace was recorded; it still fails, and that failure is "
        "minimized");
  }
  shrink(session, console, verdict, output);
  return verdict;
}

Verdict replay_file(const Options& options, Console& console) {
  Verdict verdict = verdict_on_file(options);
  Session session(options, console, program_for(*verdict.trace, options));
  session.begin(verdict.test);
  if (session.is_rebuilt_since(*verdict.trace)) {
    verdict.trace = session.retest(*verdict.trace);
    console.text() << printable(fmt::format(
                          "{}: the rebuilt program {} along or near the trace ({})",
                          session.title(), verdict.trace ? "still fails" : "no longer fails",
                          describe(session.effort())))
                   << '\n';
  } else {
    session.replay(*verdict.trace);
  }
  verdict.effort = session.effort();
  if (verdict.trace) write_text(console.text(), *verdict.trace, verdict.path, console.style());
  return verdict;
}

[[noreturn]] void debug_file(const Options& options, Console& console) {
  Trace trace = load_trace(options.subject);
  {
    // A replay that would go astray is better refused here than met in the debugger.
    Session session(options, console, program_for(trace, options));
    session.begin(trace.program.test);
    if (session.is_rebuilt_since(trace)) {
      std::optional<Trace> fresh = session.retest(trace);
      if (!fresh)
        throw Error("the program was rebuilt and no longer fails, so there is nothing to debug");
      trace = session.minimize(*fresh).trace;
    } else {
      session.replay(trace);
    }
  }
  std::ostringstream events;
  write_events(events, trace.run);
  become_gdb(trace, events.str(), printable(describe(*trace.run.failure)), options.arguments);
}

Verdict show_file(const Options& options, Console& console) {
  Verdict verdict = verdict_on_file(options);
  if (options.output) check_output(*options.output, options.subject);
  std::ostringstream file;
  std::ostream& out = options.output ? file : console.text();
  switch (options.format) {
    case Format::text:
      write_text(out, *verdict.trace, verdict.path, options.output ? TextStyle() : console.style());
      break;
    case Format::events: write_events(out, verdict.trace->run); break;
    case Format::html: write_html(out, *verdict.trace, verdict.path); break;
    case Format::perfetto: write_perfetto(out, *verdict.trace); break;
  }
  if (options.output) write_file(*options.output, file.view());
  return verdict;
}

}  // namespace

int execute(const Options& options) {
  Console console(options.json);
  if (options.gdb) debug_file(options, console);
  if (options.command != Command::show) ProcessExecutor::stop_gently_on_interrupt();
  std::vector<Verdict> verdicts;
  switch (options.command) {
    case Command::minimize: verdicts.push_back(minimize_file(options, console)); break;
    case Command::replay: verdicts.push_back(replay_file(options, console)); break;
    case Command::show: verdicts.push_back(show_file(options, console)); break;
    default: verdicts = search_all(options, console);
  }
  console.finish(verdicts);
  const bool judges = options.command != Command::minimize && options.command != Command::show;
  return judges &&
                 std::ranges::any_of(verdicts, [](const Verdict& v) { return v.trace.has_value(); })
             ? 1
             : 0;
}

}  // namespace stressmin
