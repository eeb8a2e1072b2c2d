#include "os/sandbox/sandbox.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <utility>

#include "os/error.hpp"
#include "os/open_files.hpp"
#include "os/processes.hpp"
#include "os/sandbox/isolation.hpp"

namespace stressmin {
namespace {

std::optional<std::string> why_no_namespaces;

/// The keeper's side of a Sandbox. It reports numbers through a pipe: first the program's id, or 0
/// followed by a message, and later its status.
struct Keeper {
  void report(int number) const { std::ignore = ::write(reports, &number, sizeof number); }

  [[noreturn]] void end() const {
    if (program > 0) ::kill(-program, SIGKILL);
    end_descendants();
    ::_exit(0);
  }

  void reap() const {
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
      if (ended == program) report(shell_status(status));
    }
  }

  int reports = -1;
  pid_t program = 0;
};

constinit Keeper keeper;

/// Signals come only while the keeper waits, so their handlers may do anything.
void handle_keepers_signals() {
  struct sigaction action {};
  ::sigfillset(&action.sa_mask);
  action.sa_handler = [](int signal) { signal == SIGCHLD ? keeper.reap() : keeper.end(); };
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGPIPE})
    ::sigaction(signal, &action, nullptr);
}

[[noreturn]] void start_program(const Isolation& isolation, const sigset_t& mask,
                                const std::function<void()>& become_program) {
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::sigprocmask(SIG_SETMASK, &mask, nullptr);
  try {
    isolation.enter();
    become_program();
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "stressmin: %s\n", error.what()));
  }
  ::_exit(2);
}

[[noreturn]] void keep(pid_t owner, const sigset_t& mask, const std::string& directory,
                       SandboxState& state, const std::function<void()>& become_program) {
  // Under this name and in this group, it outlives whatever ends its owner, and can clean up.
  ::setpgid(0, 0);
  ::prctl(PR_SET_NAME, "sandbox keeper");
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (::getppid() != owner) ::_exit(0);
  try {
    const std::vector<int> owners = open_descriptors();
    Isolation isolation(directory, state);
    keeper.program = ::fork();
    if (keeper.program < 0) throw_system_error("cannot start a process");
    if (keeper.program == 0) start_program(isolation, mask, become_program);
    ::setpgid(keeper.program, keeper.program);
    for (const int descriptor : owners) {
      if (descriptor != keeper.reports) ::close(descriptor);
    }
    handle_keepers_signals();
    keeper.report(keeper.program);
    for (;;) isolation.serve();
  } catch (const std::exception& error) {
    if (keeper.program > 0) {
      static_cast<void>(std::fprintf(stderr, "stressmin: %s\n", error.what()));
    } else {
      keeper.report(0);
      write_all(Descriptor(keeper.reports), error.what());
    }
  }
  keeper.end();
}

std::optional<int> next_report(const Descriptor& reports) {
  int number = 0;
  ssize_t size = 0;
  while ((size = ::read(reports.number(), &number, sizeof number)) < 0 && errno == EINTR) continue;
  return size == sizeof number ? std::optional(number) : std::nullopt;
}

}  // namespace

Sandbox::Sandbox(OutsideAccess access, const std::string& directory, SandboxState& state,
                 const std::function<void()>& become_program) {
  state.access = access;
  for (;;) {
    state.has_namespaces = !why_no_namespaces;
    state.takes_requests = state.has_private_files();
    const std::optional<std::string> problem = start(directory, state, become_program);
    if (!problem) return;
    if (access.real_files && access.real_network) throw Error(*problem);
    if (why_no_namespaces) {
      throw Error("nothing on this machine can keep a test from the real files and network (" +
                  *why_no_namespaces + "; " + *problem +
                  "); give --real-files and --real-network to run it all the same");
    }
    why_no_namespaces = problem;
  }
}

/// Returns what has kept the program from starting, if anything has.
std::optional<std::string> Sandbox::start(const std::string& directory, SandboxState& state,
                                          const std::function<void()>& become_program) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("cannot start a process");
  reports_ = Descriptor(ends[0]);
  {
    const Descriptor writing(ends[1]);
    sigset_t all;
    sigset_t mask;
    ::sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, &mask);
    const pid_t owner = ::getpid();
    keeper_ = ::fork();
    if (keeper_ == 0) {
      keeper.reports = writing.number();
      keep(owner, mask, directory, state, become_program);
    }
    ::sigprocmask(SIG_SETMASK, &mask, nullptr);
    if (keeper_ < 0) throw_system_error("cannot start a process");
  }
  program_ = next_report(reports_).value_or(0);
  if (program_ != 0) return std::nullopt;
  std::string problem = read_all(reports_, "the sandbox's report");
  end();
  return problem.empty() ? "the process that sets up a sandbox was ended" : problem;
}

int Sandbox::wait() const { return next_report(reports_).value_or(128 + SIGKILL); }

bool Sandbox::ends_within(std::chrono::milliseconds time) const {
  const auto end = std::chrono::steady_clock::now() + time;
  for (pollfd report{reports_.number(), POLLIN}; time.count() > 0;
       time =
           std::chrono::ceil<std::chrono::milliseconds>(end - std::chrono::steady_clock::now())) {
    if (::poll(&report, 1, static_cast<int>(std::min<std::int64_t>(time.count(), INT_MAX))) > 0)
      return true;
  }
  return false;
}

void Sandbox::end() {
  ::kill(keeper_, SIGTERM);
  wait_for(keeper_);
}

const std::optional<std::string>& Sandbox::lack_of_namespaces() { return why_no_namespaces; }

}  // namespace stressmin
