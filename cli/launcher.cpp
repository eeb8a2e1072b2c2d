#include "cli/launcher.hpp"

#include <cstdlib>
#include <filesystem>

#include "os/error.hpp"
#include "os/exec.hpp"
#include "session/trace_files.hpp"
#include "suite/frameworks.hpp"
#include "trace/names.hpp"

namespace stressmin {

void adapt_to_test_runner(Options& options) {
  if (asks_for_listing(options.arguments)) {
    std::vector<std::string> command = options.arguments;
    command.insert(command.begin(), options.subject);
    replace_process(command);
    throw_system_error("cannot run " + options.subject);
  }
  options.needs_threads = true;
  const auto is_set = [](const char* variable) { return std::getenv(variable) != nullptr; };
  constexpr int kSkipStatusOfMeson = 77;
  const bool is_in_meson = is_set("MESON_TEST_ITERATION");
  if (is_in_meson) options.limits.pass_rule.skip_status = kSkipStatusOfMeson;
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
