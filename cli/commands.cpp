#include "cli/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

#include "cli/searching.hpp"
#include "cli/trace_files.hpp"
#include "cli/tuning.hpp"
#include "generate/clusters.hpp"
#include "harness/driver/gdb.hpp"
#include "harness/driver/program.hpp"
#include "report/clusters.hpp"
#include "report/html.hpp"
#include "report/perfetto.hpp"
#include "report/summary.hpp"
#include "report/terminal_text.hpp"
#include "report/wording.hpp"
#include "trace/error.hpp"
#include "trace/file.hpp"

namespace stressmin {
namespace {

Program program_for(const Trace& trace, const Options& options) {
  if (!options.program && !std::filesystem::exists(trace.program.path)) {
    throw Error("the program " + trace.program.path +
                " does not exist any more; say where it is with --program PATH");
  }
  Program program = find_program(options.program.value_or(trace.program.path),
                                 trace.program.arguments, trace.program.watch);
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
  const std::string output = options.output.value_or(with_infix(options.subject, "min"));
  const Program program = program_for(*verdict.trace, options);
  for (const std::string& input : {options.subject, program.path}) check_output(output, input);
  Session session(options, console, program);
  session.begin(verdict.test);
  verdict.trace->program.needs_preload = program.needs_preload;
  if (session.is_rebuilt_since(*verdict.trace)) {
    const Trace old = std::exchange(verdict.trace, session.retest(*verdict.trace)).value();
    if (!verdict.trace)
      throw Error("the program was rebuilt and no longer fails on " + options.subject +
                  "; record a new trace");
    console.warn(
        fmt::format("the program was rebuilt since the trace was recorded; it {}, and that failure "
                    "is minimized",
                    describe_retest(old, verdict.trace)));
  }
  shrink(session, verdict, output);
  write_text(console.text(), *verdict.trace, output, console.style(), verdict.effort);
  return verdict;
}

Verdict replay_file(const Options& options, Console& console) {
  Verdict verdict = verdict_on_file(options);
  Session session(options, console, program_for(*verdict.trace, options));
  session.begin(verdict.test);
  if (session.is_rebuilt_since(*verdict.trace)) {
    const Trace old = std::exchange(verdict.trace, session.retest(*verdict.trace)).value();
    console.text() << printable(
                          fmt::format("{}: the rebuilt program {} along or near the trace ({})",
                                      session.title(), describe_retest(old, verdict.trace),
                                      describe(session.effort())))
                   << '\n';
  } else {
    session.replay(*verdict.trace);
  }
  verdict.effort = session.effort();
  if (verdict.trace && !options.json)
    write_text(console.text(), *verdict.trace, verdict.path, console.style());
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
  if (!verdict.trace->run.is_whole() && options.format != Format::text)
    console.warn(describe_kept_part(verdict.trace->run));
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

void cluster_files(const Options& options, Console& console) {
  Clusterer clusterer;
  std::set<std::string> seen;
  for (const std::string& path : options.traces) {
    if (seen.insert(path).second) clusterer.add(load_trace(path), path);
  }
  const Clustering clustering = clusterer.result(options.seed.value_or(1));
  write_clusters(console.text(), clustering, console.style());
  console.finish(clustering);
}

}  // namespace

int execute(const Options& options) {
  Console console(options.json);
  if (options.command == Command::cluster) {
    cluster_files(options, console);
    return 0;
  }
  if (options.gdb) debug_file(options, console);
  if (options.command != Command::show) ProcessExecutor::stop_gently_on_interrupt();
  std::vector<Verdict> verdicts;
  switch (options.command) {
    case Command::minimize: verdicts.push_back(minimize_file(options, console)); break;
    case Command::replay: verdicts.push_back(replay_file(options, console)); break;
    case Command::show: verdicts.push_back(show_file(options, console)); break;
    case Command::tune: verdicts.push_back(tune_program(options, console)); break;
    default: verdicts = search_program(options, console);
  }
  // A failure of one test is an answer, whatever has become of another.
  const auto unfinished = std::ranges::find_if(
      verdicts, [](const Verdict& v) { return v.summary && v.summary->unfinished; });
  const bool has_failed =
      std::ranges::any_of(verdicts, [](const Verdict& v) { return v.trace.has_value(); });
  if (unfinished != verdicts.end()) {
    const std::string problem = describe_unfinished(*unfinished->summary, unfinished->test);
    if (!has_failed) {
      console.finish_with_error(problem, verdicts);
      return 2;
    }
    console.warn(problem);
  }
  console.finish(verdicts);
  const bool judges = options.command != Command::minimize && options.command != Command::show &&
                      options.command != Command::tune;
  return judges && has_failed ? 1 : 0;
}

}  // namespace stressmin
