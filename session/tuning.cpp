#include "session/tuning.hpp"

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/files.hpp"
#include "session/trace_files.hpp"
#include "trace/format/file.hpp"

namespace stressmin {

Verdict tune_program(Session& session, const std::string& name) {
  const SessionOptions& options = session.options();
  const std::vector<std::string> tests = session.chosen_tests(name);
  if (tests.size() > 1)
    throw Error(fmt::format("{} has several tests; choose one with --test: {}", name,
                            fmt::join(tests, ", ")));
  const std::string path = options.output.value_or("stressmin.toml");
  check_output(path, name);
  session.begin(tests.front());
  std::vector<Verdict> failures;
  const Summary summary = session.search([&](Trace trace) {
    const std::string file = failures.empty()
                                 ? "trace.bin"
                                 : with_infix("trace.bin", std::to_string(failures.size() + 1));
    check_output(file, name);
    save_trace(trace, file);
    failures.push_back(
        {.test = tests.front(), .seed = session.seed(), .trace = std::move(trace), .path = file});
  });
  if (summary.tuning->generations.empty())
    throw Error("the limit came before any setting had had its runs; raise --runs or --time");
  Verdict verdict =
      failures.empty() ? Verdict{.test = tests.front(), .seed = session.seed()} : failures.front();
  verdict.title = session.title();
  verdict.effort = session.effort();
  verdict.summary = summary;
  verdict.failures = std::move(failures);
  verdict.settings = format_settings(summary.tuning->best, options.liberties.early_timeouts,
                                     options.settings.watch.functions);
  verdict.settings_path = path;
  write_file(path, verdict.settings);

  return verdict;
}

}  // namespace stressmin
