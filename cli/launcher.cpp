#include "cli/launcher.hpp"

#include <cstdlib>
#include <filesystem>

#include "cli/session/trace_files.hpp"
#include "cli/suite/frameworks.hpp"
#include "os/error.hpp"
#include "os/exec.hpp"
#include "trace/names.hpp"
#include "trace/tap.hpp"

namespace stressmin {

namespace {

/// Meson, Automake and many CTest projects take this for a skipped test.
constexpr int kSkipStatus = 77;

}  // namespace

int pass_on_to_test_runner(Session& session, Console& console) {
  const Outcome outcome = session.run_as_it_comes();
  console.pass_on_output(outcome.run.output, read_tap(outcome.run.output).has_plan);
  const bool skips = outcome.ending == Ending::failed &&
                     outcome.run.failure->variety == "status " + std::to_string(kSkipStatus);
  return skips ? kSkipStatus : 0;
}

void adapt_to_test_runner(Options& options) {
  if (asks_for_listing(options.arguments)) {
    std::vector<std::string> command = options.arguments;
    command.insert(command.begin(), options.subject);
    replace_process(command);
    throw_system_error("cannot run " + options.subject);
  }
  options.needs_threads = true;
  const auto is_set = [](const char* variable) { return std::getenv(variable) != nullptr; };
  options.limits.pass_rule.skip_status = kSkipStatus;
  options.limits.pass_rule.reads_tap = true;
  // Meson before 1.5 sets only the second.
  const bool is_in_meson = is_set("MESON_TEST_ITERATION") || is_set("MALLOC_PERTURB_");
  // Bazel keeps what a test writes to this directory. The other runners start many tests in one.
  if (const char* outputs = std::getenv("TEST_UNDECLARED_OUTPUTS_DIR")) {
    options.default_output = std::filesystem::path(outputs) / options.default_output;
  } else if (is_in_meson || is_set("CTEST_INTERACTIVE_DEBUG_MODE") ||
             is_set("DASHBOARD_TEST_FROM_CTEST")) {
    options.default_output =
        file_stem_for(file_name(options.subject),
                      {.path = options.subject, .arguments = options.arguments}) +
        ".bin";
  }
}

}  // namespace stressmin
