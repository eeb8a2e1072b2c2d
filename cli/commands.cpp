#include "cli/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>
#include <sstream>

#include "cli/console.hpp"
#include "cli/launcher.hpp"
#include "cli/reproduce/reproduce.hpp"
#include "cli/session/mutants.hpp"
#include "cli/session/program_search.hpp"
#include "cli/session/smaller_test.hpp"
#include "cli/session/trace_files.hpp"
#include "cli/session/tuning.hpp"
#include "explain/report/clusters.hpp"
#include "explain/report/html.hpp"
#include "explain/report/perfetto.hpp"
#include "explain/report/results.hpp"
#include "explain/report/suite_text.hpp"
#include "explain/report/summary.hpp"
#include "explain/report/terminal_text.hpp"
#include "explain/report/warnings.hpp"
#include "explain/report/wording.hpp"
#include "harness/driver/program.hpp"
#include "harness/gdb/start_gdb.hpp"
#include "os/error.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "search/generate/clusters.hpp"
#include "trace/format/file.hpp"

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
  program.access = options.access;
  program.process = trace.program.process;
  program.environment = trace.program.environment;
  program.title = trace.program.title;
  if (options.is_unmutated && !trace.program.mutant)
    throw Error(options.subject + " is not the trace of a mutant; leave out --unmutated");
  if (!options.is_unmutated) take_mutant_of(trace, program, options);
  return program;
}

TestResult result_on_file(const Options& options) {
  TestResult test_result{.trace = load_trace(options.subject), .path = options.subject};
  test_result.test = test_result.trace->program.test;
  test_result.seed = test_result.trace->seed;
  return test_result;
}

TestResult minimize_file(const Options& options, Console& console) {
  TestResult test_result = result_on_file(options);
  const std::string output = options.output.value_or(with_infix(options.subject, "min"));
  const Program program = program_for(*test_result.trace, options);
  for (const std::string& input : {options.subject, program.path}) check_output(output, input);
  Session session(options, console, program);
  session.begin(test_result.test);
  if (options.shrinks_numbers && program.mutant)
    throw Error(
        "--shrink-numbers rebuilds the program, and cannot be used on the trace of a mutant");
  if (options.shrinks_numbers) check_rebuildable(session, test_result.trace->run);
  const Session::ReductionBudget budget{
      options.runs.value_or(UINT64_MAX),
      options.time ? std::chrono::steady_clock::now() + *options.time : Deadline::max()};
  // The reduction begins with a replay of its own.
  auto [trace, retest] =
      session.reproduce(std::move(*test_result.trace), Session::IfUnchanged::trust);
  if (!trace)
    throw Error("the program was rebuilt and no longer fails on " + options.subject +
                "; record a new trace");
  if (retest) console.on_warning(warning::rebuilt_before_minimizing(*retest));
  test_result.trace = std::move(trace);
  shrink(session, test_result, output, budget);
  write_text(console.text(), *test_result.trace, output, console.style(), test_result.effort);
  return test_result;
}

TestResult replay_file(const Options& options, Console& console) {
  TestResult test_result = result_on_file(options);
  Session session(options, console, program_for(*test_result.trace, options));
  session.begin(test_result.test);
  auto [trace, retest] = session.reproduce(std::move(*test_result.trace));
  if (retest) {
    write_retest(console.text(), session.title(), options.is_unmutated ? "unmutated" : "rebuilt",
                 *retest, session.effort());
  }
  test_result.trace = std::move(trace);
  test_result.effort = session.effort();
  if (test_result.trace && !options.json)
    write_text(console.text(), *test_result.trace, test_result.path, console.style());
  return test_result;
}

void reproduce_file(const Options& options, Console& console) {
  const Trace trace = load_trace(options.subject);
  const std::string output =
      options.output.value_or(std::filesystem::path(without_infix(options.subject, "min"))
                                  .replace_extension(".delays.patch"));
  check_writable(output);
  if (std::filesystem::is_regular_file(output) &&
      !std::string_view("--- ").starts_with(read_file(output, 4)))
    throw Error(output + " exists and is no patch; give -o another file");
  Session session(options, console, program_for(trace, options));
  session.begin(trace.program.test);
  console.finish(reproduce_natively(session, trace, output));
}

int debug_file(const Options& options, Console& console) {
  Trace trace = load_trace(options.subject);
  {
    // A replay that would go astray is better refused here than met in the debugger.
    Session session(options, console, program_for(trace, options));
    if (session.program().is_script)
      throw Error("gdb cannot follow a script; record the program that it starts, and debug that");
    session.begin(trace.program.test);
    Session::Reproduction now = session.reproduce(std::move(trace));
    if (!now.trace) throw Error("the program no longer fails, so there is nothing to debug");
    trace = now.retest ? session.minimize(*now.trace, {}).trace : std::move(*now.trace);
  }
  std::ostringstream events;
  write_events(events, trace.run);
  return run_gdb(trace, events.str(), printable(describe(*trace.run.failure)), options.arguments);
}

TestResult show_file(const Options& options, Console& console) {
  TestResult test_result = result_on_file(options);
  if (options.output) check_output(*options.output, options.subject);
  if (!test_result.trace->run.is_whole() && options.format != Format::text)
    console.on_warning(describe_kept_part(test_result.trace->run));
  std::ostringstream file;
  std::ostream& out = options.output ? file : console.text();
  switch (options.format) {
    case Format::text:
      write_text(out, *test_result.trace, test_result.path,
                 options.output ? TextStyle() : console.style());
      break;
    case Format::events: write_events(out, test_result.trace->run); break;
    case Format::html: write_html(out, *test_result.trace, test_result.path); break;
    case Format::perfetto: write_perfetto(out, *test_result.trace); break;
  }
  if (options.output) write_file(*options.output, file.view());
  return test_result;
}

Program program_to_search(const Options& options) {
  Program program = find_program(options.subject, options.arguments, options.settings.watch);
  program.access = options.access;
  return program;
}

/// `status` becomes that of a search without a failure.
std::vector<TestResult> search(Options options, Console& console, int& status) {
  Program program = program_to_search(options);
  if (options.mutant) turn_into_mutant(program, *options.mutant, options);
  program.is_surveyed = options.coverage_page && !options.mutant && !program.needs_preload;
  Session session(options, console, std::move(program));
  if (options.is_launcher) console.hold_text();
  std::vector<TestResult> results = search_program(session, options.subject);
  const auto has_passed = [](const TestResult& v) { return !v.trace && !v.summary->unfinished; };
  if (options.is_launcher && std::ranges::all_of(results, has_passed))
    status = pass_on_to_test_runner(session, console);
  return results;
}

/// Returns the command that searches the tuned test with the settings in this file.
std::string search_command(const Options& options, const std::string& settings_path) {
  std::string command = fmt::format("stressmin record {} --settings {}",
                                    shell_word(options.subject), shell_word(settings_path));
  if (options.test) command += " --test " + shell_word(*options.test);
  command += options.access.options();
  if (options.settings.watch.memory) command += " --watch-memory";
  for (const std::string& library : options.settings.watch.libraries)
    command += " --watch-library=" + quoted_for_shell(library);
  if (!options.arguments.empty()) command += " --";
  for (const std::string& argument : options.arguments) command += ' ' + quoted_for_shell(argument);
  return command;
}

TestResult tune(const Options& options, Console& console) {
  Session session(options, console, program_to_search(options));
  TestResult test_result = tune_program(session, options.subject);
  write_tuning(console.text(), test_result, search_command(options, test_result.settings_path),
               console.style());
  return test_result;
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

int mutate(const Options& options, Console& console) {
  const MutationResult result = mutate_suite(options.mutate, options.suite, options, console);
  console.finish(result);
  const auto fail = [](int status, const std::string& why) {
    std::cerr << "stressmin: " << why << '\n';
    return status;
  };
  if (result.was_interrupted) return fail(2, "interrupted; the report has what was known by then");
  const std::optional<std::uint32_t> least = options.mutate.least_score;
  if (!least) return 0;
  if (result.score().value_or(100) < *least)
    return fail(1, fmt::format("the score is below --min-score {}", *least));
  // The mutants without a result might all have survived.
  const std::size_t open = result.count(MutantStatus::untried) + result.count(MutantStatus::error);
  const std::size_t noticed = result.count(MutantStatus::killed) + result.count(MutantStatus::race);
  if (100 * noticed >= *least * (noticed + result.count(MutantStatus::survived) + open)) return 0;
  return fail(
      2,
      fmt::format("with {} without a result, it is not known whether the score is {}; raise --time",
                  counted(open, "mutant"), *least));
}

}  // namespace

int execute(const Options& options) {
  Console console(options);
  if (options.command == Command::cluster) {
    cluster_files(options, console);
    return 0;
  }
  if (options.gdb) return debug_file(options, console);
  if (options.command != Command::show) stop_gently_on_interrupt();
  if (options.command == Command::mutate) return mutate(options, console);
  if (options.command == Command::reproduce) {
    reproduce_file(options, console);
    return 0;
  }
  if (options.command == Command::suite) {
    const SuiteResult suite = search_suite(options.suite, options, console);
    console.finish(suite);
    return suite.count(CaseOutcome::fail) > 0 ? 1 : problem_of(suite) ? 2 : 0;
  }
  std::vector<TestResult> test_results;
  int status = 0;
  switch (options.command) {
    case Command::minimize: test_results.push_back(minimize_file(options, console)); break;
    case Command::replay: test_results.push_back(replay_file(options, console)); break;
    case Command::show: test_results.push_back(show_file(options, console)); break;
    case Command::tune: test_results.push_back(tune(options, console)); break;
    default: test_results = search(options, console, status);
  }
  // A failure of one test is an answer, whatever has become of another.
  const auto unfinished = std::ranges::find_if(
      test_results, [](const TestResult& v) { return v.summary && v.summary->unfinished; });
  const bool has_failed =
      std::ranges::any_of(test_results, [](const TestResult& v) { return v.trace.has_value(); });
  if (unfinished != test_results.end()) {
    const std::string problem = describe_unfinished(*unfinished->summary, unfinished->test);
    if (!has_failed) {
      console.finish_with_error(problem, test_results);
      return 2;
    }
    console.on_warning(problem);
  }
  console.finish(test_results);
  const bool judges = options.command != Command::minimize && options.command != Command::show &&
                      options.command != Command::tune;
  return judges && has_failed ? 1 : status;
}

}  // namespace stressmin
