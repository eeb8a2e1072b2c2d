#include "harness/gdb/start_gdb.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/driver/launch.hpp"
#include "os/descriptor.hpp"
#include "os/error.hpp"
#include "os/exec.hpp"
#include "report/critical_events.hpp"

namespace stressmin {
namespace {

constexpr std::string_view kScript =
#include "gdb.py.inc"
    ;

/// Returns a path to the text, for the process that this one turns into. No file is left behind,
/// and none of the user's text becomes part of a gdb command.
std::string hand_over(std::string_view text) {
  const Descriptor memory(::memfd_create("stressmin", MFD_CLOEXEC));
  if (!memory || !write_all(memory, text)) throw_system_error("cannot prepare gdb");
  return fmt::format("/proc/self/fd/{}", keep_across_exec(memory.number()));
}

}  // namespace

void become_gdb(const Trace& trace, const std::string& events, const std::string& failure,
                const std::vector<std::string>& gdb_arguments) {
  if (trace.program.process != 0)
    throw Error(
        "--gdb cannot follow a child process; record the test in a way that does not fork, if its "
        "runner has one");
  const ChannelMapping shared(trace.program.watch, 1);
  Plan plan{trace.scenario, exact_schedule(trace.run), trace.limits};
  plan.windows = windows_of(trace.run);
  write_request(shared.channel(), {.test = trace.program.test,
                                   .batch = {.plan = plan},
                                   .has_private_files = trace.program.has_private_files});
  const std::vector<std::uint32_t> critical = critical_events(trace);

  change_environment(trace.program.environment);
  const std::vector<std::string> variables = variables_for(trace.program, shared.descriptor(), -1);
  std::vector<std::string> command = {
      "gdb",
      "-q",
      "-ex",
      fmt::format("python exec(open('{}').read())", hand_over(kScript)),
      "-ex",
      fmt::format("python pass_on('{}')", hand_over(fmt::to_string(fmt::join(variables, "\n")))),
      "-ex",
      fmt::format("python begin('{}', [{}])", hand_over(failure + '\n' + events),
                  fmt::join(critical, ", "))};
  command.insert(command.end(), gdb_arguments.begin(), gdb_arguments.end());
  command.insert(command.end(), {"--args", trace.program.path});
  command.insert(command.end(), trace.program.arguments.begin(), trace.program.arguments.end());
  [[maybe_unused]] const int moved = ::chdir(trace.program.directory.c_str());
  replace_process(command);
  throw_system_error("cannot start gdb, which --gdb needs");
}

}  // namespace stressmin
