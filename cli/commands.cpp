#include "cli/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/console.hpp"
#include "explore/retest.hpp"
#include "harness/driver/process_executor.hpp"
#include "harness/driver/program.hpp"
#include "replay/divergence.hpp"
#include "report/terminal_text.hpp"
#include "report/wording.hpp"
#include "trace/error.hpp"
#include "trace/file.hpp"

namespace stressmin {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::seconds kDefaultSearchTime{10};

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

/// The steps of a command on one program.
class Session {
 public:
  Session(const Options& options, Console& console, Program program)
      : options_(options), console_(console), executor_(std::move(program), options.jobs) {}

  std::vector<std::string> chosen_tests() {
    std::vector<std::string> tests = executor_.list_tests();
    if (!options_.test) return tests;
    if (tests.front().empty()) {
      throw Error(options_.subject +
                  " has its own main, so --test has nothing to choose from; leave it out");
    }
    if (std::ranges::count(tests, *options_.test) == 0) {
      throw Error(fmt::format("{} has no test '{}'; it has {}", options_.subject, *options_.test,
                              fmt::join(tests, ", ")));
    }
    return {*options_.test};
  }

  void begin(const std::string& test) {
    executor_.select_test(test);
    start_ = steady_clock::now();
    earlier_runs_ = executor_.runs();
  }

  [[nodiscard]] Effort effort() const {
    return {executor_.runs() - earlier_runs_,
            std::chrono::duration<double>(steady_clock::now() - start_).count()};
  }

  [[nodiscard]] std::string title() const { return title_of(executor_.program()); }
  [[nodiscard]] bool interrupted() const { return executor_.interrupted(); }

  std::optional<Trace> search() {
    SearchOptions search{.seed = options_.seed,
                         .runs = options_.runs.value_or(UINT64_MAX),
                         .liberties = options_.liberties,
                         .limits = options_.limits};
    if (options_.time || !options_.runs)
      search.deadline = steady_clock::now() + options_.time.value_or(kDefaultSearchTime);
    search.on_progress = [&] {
      console_.show_progress(title() + ": searching, " + describe(effort()));
    };
    search.on_warning = [&](const std::string& warning) { console_.warn(warning); };
    std::optional<Finding> finding = stressmin::search(executor_, search);
    pass_on_warnings();
    const bool saw_threads = executor_.take_saw_threads();
    if (finding) return trace_of(std::move(*finding), options_.seed);
    if (interrupted())
      throw Error("interrupted after " + counted(effort().runs, "run") +
                  ", with no failure so far");
    if (!saw_threads)
      console_.warn(title() + ": no second thread ever ran, so there was nothing to schedule");
    return std::nullopt;
  }

  Minimized minimize(const Trace& trace) {
    MinimizeOptions minimize{
        .algorithm = options_.algorithm, .lookahead = options_.lookahead, .seed = options_.seed};
    if (options_.command == Command::minimize) {
      minimize.candidates = options_.runs.value_or(UINT64_MAX);
      if (options_.time) minimize.deadline = start_ + *options_.time;
    }
    minimize.on_progress = [&](std::string_view pass, const RunSize& best) {
      console_.show_progress(
          fmt::format("minimizing ({}): {}; {}", pass, describe(best), describe(effort())));
    };
    return stressmin::minimize(executor_, trace, minimize);
  }

  [[nodiscard]] bool is_rebuilt_since(const Trace& trace) const {
    return executor_.program().build_id != trace.program.build_id;
  }

  /// The failure of a rebuilt program along or near an old trace.
  std::optional<Trace> retest(const Trace& trace) {
    std::optional<Finding> finding = stressmin::retest(executor_, trace);
    pass_on_warnings();
    if (!finding) return std::nullopt;
    return trace_of(std::move(*finding), trace.seed);
  }

  void replay(Trace& trace) {
    trace.run = replay_exactly(executor_, trace.scenario, trace.limits, trace.run);
    executor_.annotate(trace.run);
    pass_on_warnings();
  }

 private:
  [[nodiscard]] Trace trace_of(Finding finding, std::uint64_t seed) const {
    return {executor_.program(), seed, std::move(finding.scenario), finding.limits,
            std::move(finding.run)};
  }

  void pass_on_warnings() {
    for (const std::string& warning : executor_.warnings()) console_.warn(warning);
  }

  const Options& options_;
  Console& console_;
  steady_clock::time_point start_ = steady_clock::now();
  ProcessExecutor executor_;
  std::uint64_t earlier_runs_ = 0;
};

/// Minimizes the verdict's trace, stores it at `path` and reports it.
void shrink(Session& session, Console& console, Verdict& verdict, const std::string& path) {
  Minimized minimized = session.minimize(*verdict.trace);
  save_trace(minimized.trace, path);
  verdict = {verdict.test, verdict.seed,        session.effort(), std::move(minimized.trace),
             path,         minimized.candidates};
  write_text(console.text(), *verdict.trace, path, console.style(), verdict.effort);
}

Verdict search_one(Session& session, const Options& options, Console& console,
                   const std::string& test) {
  const std::string recorded = options.output.value_or(
      options.command == Command::test_program ? test + ".trace.bin" : "trace.bin");
  check_output(recorded, options.subject);
  session.begin(test);
  Verdict verdict{.test = test, .seed = options.seed, .trace = session.search()};
  verdict.effort = session.effort();
  if (!verdict.trace) {
    console.text() << printable(fmt::format("{}: no failure found ({}, seed {})", session.title(),
                                            describe(verdict.effort), options.seed))
                   << std::endl;
    return verdict;
  }
  verdict.path = recorded;
  save_trace(*verdict.trace, recorded);
  if (options.command != Command::record) {
    shrink(session, console, verdict, options.output.value_or(minimized_path(recorded)));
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
  Trace trace = load_trace(options.subject);
  return {.test = trace.program.test,
          .seed = trace.seed,
          .trace = std::move(trace),
          .path = options.subject};
}

Verdict minimize_file(const Options& options, Console& console) {
  Verdict verdict = verdict_on_file(options);
  const std::string output = options.output.value_or(minimized_path(options.subject));
  const Program program = program_for(*verdict.trace, options);
  for (const std::string& input : {options.subject, program.path}) check_output(output, input);
  Session session(options, console, program);
  session.begin(verdict.test);
  verdict.trace->program.path = program.path;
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

Verdict show_file(const Options& options, Console& console) {
  Verdict verdict = verdict_on_file(options);
  switch (options.format) {
    case Format::text:
      write_text(console.text(), *verdict.trace, verdict.path, console.style());
      break;
    case Format::events: write_events(console.text(), verdict.trace->run); break;
  }
  return verdict;
}

}  // namespace

int execute(const Options& options) {
  Console console(options.json);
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
