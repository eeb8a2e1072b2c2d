#include "cli/session/tuning.hpp"

#include <fmt/format.h>

#include "cli/session/trace_files.hpp"
#include "os/error.hpp"
#include "os/files.hpp"
#include "trace/format/file.hpp"

namespace stressmin {

TestResult tune_program(Session& session, const std::string& name) {
  const SessionOptions& options = session.options();
  const std::vector<std::string> tests = session.chosen_tests(name);
  if (tests.size() > 1)
    throw Error(fmt::format("{} has several tests; choose one with --test: {}", name,
                            fmt::join(tests, ", ")));
  const std::string path = options.output.value_or("stressmin.toml");
  check_output(path, name);
  session.begin(tests.front());
  std::vector<TestResult> failures;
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
  TestResult test_result = failures.empty()
                               ? TestResult{.test = tests.front(), .seed = session.seed()}
                               : failures.front();
  test_result.title = session.title();
  test_result.effort = session.effort();
  test_result.summary = summary;
  test_result.failures = std::move(failures);
  test_result.settings =
      format_settings(summary.tuning->best, options.nondeterminism.early_timeouts,
                      options.settings.watch.functions);
  test_result.settings_path = path;
  write_file(path, test_result.settings);

  return test_result;
}

}  // namespace stressmin
