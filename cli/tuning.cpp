#include "cli/tuning.hpp"

#include <fmt/format.h>

#include <sstream>

#include "cli/trace_files.hpp"
#include "harness/driver/program.hpp"
#include "report/summary.hpp"
#include "report/terminal_text.hpp"
#include "report/wording.hpp"
#include "trace/error.hpp"
#include "trace/file.hpp"
#include "trace/storage.hpp"

namespace stressmin {
namespace {

void report(const Verdict& verdict, const Options& options, const Session& session,
            Console& console) {
  const Tuning& tuning = *verdict.summary->tuning;
  const TextStyle& style = console.style();
  std::ostream& out = console.text();
  std::uint64_t failures = 0;
  for (const Tuning::Generation& generation : tuning.generations) failures += generation.failures;
  write_prose(out,
              fmt::format("{}: tuned over {} ({}, seed {})", session.title(),
                          counted(tuning.generations.size(), "generation"),
                          describe(verdict.effort), session.seed()),
              style, Tone::strong);
  write_prose(
      out,
      fmt::format("  Fitness went from a mean of {:.3g} to {:.3g}. The best setting failed in {} "
                  "of its {}, and all together in {} of {}.",
                  tuning.generations.front().mean, tuning.fitness, grouped(tuning.failures),
                  counted(tuning.runs, "run"), grouped(failures), grouped(verdict.summary->runs)),
      style);
  std::istringstream lines(verdict.settings);
  out << '\n';
  for (std::string line; std::getline(lines, line);)
    out << printable(line.empty() ? "" : "    " + line) << '\n';
  for (const Verdict& failure : verdict.failures) {
    write_headline(out << '\n', *failure.trace, style, std::nullopt);
    out << "  shrink: stressmin minimize " << printable(shell_word(failure.path)) << '\n';
  }
  write_hazards(out, *verdict.summary, style, true);
  std::string command = fmt::format("stressmin record {} --settings {}",
                                    shell_word(options.subject), shell_word(verdict.settings_path));
  if (options.test) command += " --test " + shell_word(*options.test);
  if (options.settings.watch.memory) command += " --watch-memory";
  for (const std::string& library : options.settings.watch.libraries)
    command += " --watch-library=" + quoted_for_shell(library);
  if (!options.arguments.empty()) command += " --";
  for (const std::string& argument : options.arguments) command += ' ' + quoted_for_shell(argument);
  out << "\n  search: " << printable(command) << '\n';
}

}  // namespace

Verdict tune_program(const Options& options, Console& console) {
  Session session(options, console,
                  find_program(options.subject, options.arguments, options.settings.watch));
  const std::vector<std::string> tests = session.chosen_tests();
  if (tests.size() > 1)
    throw Error(fmt::format("{} has several tests; choose one with --test: {}", options.subject,
                            fmt::join(tests, ", ")));
  const std::string path = options.output.value_or("stressmin.toml");
  check_output(path, options.subject);
  session.begin(tests.front());
  std::vector<Verdict> failures;
  const Summary summary = session.search([&](Trace trace) {
    const std::string file = failures.empty()
                                 ? "trace.bin"
                                 : with_infix("trace.bin", std::to_string(failures.size() + 1));
    check_output(file, options.subject);
    save_trace(trace, file);
    failures.push_back(
        {.test = tests.front(), .seed = session.seed(), .trace = std::move(trace), .path = file});
  });
  if (summary.tuning->generations.empty())
    throw Error("the limit came before any setting had had its runs; raise --runs or --time");
  Verdict verdict =
      failures.empty() ? Verdict{.test = tests.front(), .seed = session.seed()} : failures.front();
  verdict.effort = session.effort();
  verdict.summary = summary;
  verdict.failures = std::move(failures);
  verdict.settings = format_settings(summary.tuning->best, options.liberties.early_timeouts,
                                     options.settings.watch.functions);
  verdict.settings_path = path;
  write_file(path, verdict.settings);
  report(verdict, options, session, console);
  return verdict;
}

}  // namespace stressmin
