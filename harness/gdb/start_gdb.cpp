#include "harness/gdb/start_gdb.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "explain/report/critical_events.hpp"
#include "harness/driver/launch.hpp"
#include "os/descriptor.hpp"
#include "os/error.hpp"
#include "os/exec.hpp"
#include "os/processes.hpp"
#include "os/sandbox/isolation.hpp"
#include "os/sandbox/sandbox.hpp"

namespace stressmin {
namespace {

constexpr std::string_view kScript =
#include "gdb.py.inc"
    ;

/// Returns a path to the text, for gdb. No file is left behind,
/// and none of the user's text becomes part of a gdb command.
std::string hand_over(std::string_view text) {
  const Descriptor memory(::memfd_create("stressmin", MFD_CLOEXEC));
  if (!memory || !write_all(memory, text)) throw_system_error("cannot prepare gdb");
  return fmt::format("/proc/self/fd/{}", keep_across_exec(memory.number()));
}

/// Returns the command's status, once all that it has started is ended too.
int run_in_foreground(const std::vector<std::string>& command) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t child = ::fork();
  if (child < 0) throw_system_error("cannot start gdb");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    replace_process(command);
    std::perror("stressmin: cannot start gdb, which --gdb needs");
    ::_exit(2);
  }
  for (const int key : {SIGINT, SIGQUIT}) static_cast<void>(std::signal(key, SIG_IGN));
  const int status = wait_for(child);
  end_descendants();
  return status;
}

/// gdb has to be the program's parent, so the guard is a process that the program knows nothing of.
void serve_from_aside(Isolation& isolation) {
  ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // The guard reads the arguments of calls.
  const pid_t child = ::fork();
  if (child < 0) throw_system_error("cannot start a process");
  if (child > 0) return static_cast<void>(wait_for(child));
  if (::fork() != 0) ::_exit(0);
  ::setsid();
  for (;;) isolation.serve();
}

}  // namespace

int run_gdb(const Trace& trace, const std::string& events, const std::string& failure,
            const std::vector<std::string>& gdb_arguments) {
  if (trace.program.process != 0)
    throw Error(
        "--gdb cannot follow a child process; record the test in a way that does not fork, if its "
        "runner has one");
  const ChannelMapping shared(trace.program, 1);
  Plan plan{trace.scenario, exact_schedule(trace.run), trace.limits};
  plan.kept = events_kept_in(trace.run);
  write_request(shared.channel(), {.test = trace.program.test, .batch = {.plan = plan}});
  SandboxState& sandbox = shared.channel().processes.sandbox;
  sandbox.access = trace.program.access;
  sandbox.has_namespaces = !Sandbox::lack_of_namespaces();
  const std::vector<std::uint32_t> critical = critical_events(trace);

  change_environment(trace.program.environment);
  std::vector<std::string> wrapper = {std::filesystem::read_symlink("/proc/self/exe"),
                                      kDebuggeeCommand,
                                      std::to_string(keep_across_exec(shared.descriptor()))};
  std::ranges::move(variables_for(trace.program, shared.descriptor(), -1),
                    std::back_inserter(wrapper));
  wrapper.emplace_back("--");
  std::vector<std::string> command = {
      "gdb",
      "-q",
      "-ex",
      fmt::format("python exec(open('{}').read())", hand_over(kScript)),
      "-ex",
      fmt::format("python pass_on('{}')", hand_over(fmt::to_string(fmt::join(wrapper, "\n")))),
      "-ex",
      fmt::format("python begin('{}', [{}])", hand_over(failure + '\n' + events),
                  fmt::join(critical, ", "))};
  command.insert(command.end(), gdb_arguments.begin(), gdb_arguments.end());
  command.insert(command.end(), {"--args", trace.program.path});
  command.insert(command.end(), trace.program.arguments.begin(), trace.program.arguments.end());
  [[maybe_unused]] const int moved = ::chdir(trace.program.directory.c_str());
  return run_in_foreground(command);
}

void become_debuggee(const std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(words, "--");
  if (dashes == words.begin() || words.end() - dashes < 2)
    throw Error("this command is for `stressmin replay --gdb` alone");
  const Descriptor memory(std::stoi(words.front()));
  void* channel = ::mmap(nullptr, sizeof(SharedChannel), PROT_READ | PROT_WRITE, MAP_SHARED,
                         memory.number(), 0);
  if (channel == MAP_FAILED) throw_system_error("cannot map the memory shared with the driver");
  ::fcntl(memory.number(), F_SETFD, FD_CLOEXEC);
  SandboxState& state = static_cast<SharedChannel*>(channel)->processes.sandbox;
  Isolation isolation(".", state);
  if (!state.has_namespaces) serve_from_aside(isolation);
  isolation.enter();
  for (auto variable = words.begin() + 1; variable != dashes; ++variable)
    change_environment({VariableChange::parse(*variable)});
  replace_process({dashes + 1, words.end()});
  throw_system_error("cannot run " + dashes[1]);
}

}  // namespace stressmin
