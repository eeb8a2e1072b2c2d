#include "harness/driver/server_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "interpose/control.hpp"
#include "os/descriptor.hpp"
#include "os/error.hpp"
#include "os/exec.hpp"
#include "os/files.hpp"

namespace stressmin {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr std::size_t kOutputKept = 64 * 1024;
constexpr int kPollMilliseconds = 20;
constexpr auto kTimeToStart = 20s;
constexpr auto kTimeToStop = 200ms;

struct Inheritance {
  int channel;
  int socket;
  int output;
};

/// The child's side of starting a server.
[[noreturn]] void execute(const Program& program, const Inheritance& given, pid_t driver) {
  // A group of its own keeps Ctrl-C away, and lets the driver end all that the test starts.
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != driver) ::_exit(2);
  static_cast<void>(std::signal(SIGXFSZ, SIG_DFL));
  // When memory runs out, the kernel is to end the test, and leave the driver to say so.
  write_all(Descriptor(::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)), "1000");

  change_environment(program.environment);
  change_environment(variables_for(program, given.channel, given.socket));
  ::dup2(::open("/dev/null", O_RDWR | O_CLOEXEC), STDIN_FILENO);
  ::dup2(given.output, STDOUT_FILENO);
  ::dup2(given.output, STDERR_FILENO);
  // This only steadies the addresses of shared libraries, so it does not matter if it is refused.
  if (std::getenv("STRESSMIN_KEEP_ASLR") == nullptr) ::personality(ADDR_NO_RANDOMIZE);
  // A trace that was moved to another machine runs where the user is.
  [[maybe_unused]] const int moved = ::chdir(program.directory.c_str());
  std::vector<std::string> command = program.arguments;
  command.insert(command.begin(), program.path);
  replace_process(command);
  std::perror("exec");
  ::_exit(2);
}

std::string last_line(std::string_view text) {
  while (text.ends_with('\n')) text.remove_suffix(1);
  return std::string(text.substr(text.rfind('\n') + 1));
}

}  // namespace

ServerProcess::ServerProcess(const Program& program, std::uint32_t jobs)
    : path_(program.path), memory_(program.watch, jobs) {
  std::array<int, 2> sockets{-1, -1};
  std::array<int, 2> pipe{-1, -1};
  const bool connected =
      ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) == 0 &&
      ::pipe2(pipe.data(), O_CLOEXEC) == 0;
  socket_ = Descriptor(sockets[0]);
  output_pipe_ = Descriptor(pipe[0]);
  {
    const Descriptor their_socket(sockets[1]);
    const Descriptor their_output(pipe[1]);
    const pid_t driver = ::getpid();
    pid_ = connected ? ::fork() : -1;
    if (pid_ < 0) throw_system_error("cannot start " + path_);
    if (pid_ == 0) execute(program, {memory_.descriptor(), sockets[1], pipe[1]}, driver);
  }
  ::setpgid(pid_, pid_);
  ::fcntl(output_pipe_.number(), F_SETFL, O_NONBLOCK);
  try {
    await_handshake();
  } catch (...) {
    stop();
    throw;
  }
}

ServerProcess::~ServerProcess() { stop(); }

void ServerProcess::stop() const {
  ::kill(-pid_, SIGKILL);
  while (::waitpid(-pid_, nullptr, 0) > 0 || errno == EINTR) {
  }
  // The server has had no chance to clean up.
  const kernel::ProcessTable& table = channel().processes;
  for (const kernel::Process& process :
       std::span(table.processes)
           .first(std::min<std::size_t>(table.used, table.processes.size()))) {
    if (process.state == kernel::Process::State::uncontrolled &&
        ::waitpid(process.id, nullptr, WNOHANG) == 0)
      ::kill(process.id, SIGKILL);
  }
  if (table.private_root[0] != '\0') remove_tree(table.private_root.data());
}

void ServerProcess::submit(const Request& request) {
  SharedChannel& shared = channel();
  write_request(shared, request);
  shared.notes.clear();
  shared.events.clear();
  shared.choices.clear();
  shared.status.totals = {};
  shared.feedback.clear();
  shared.next_run = request.batch.first;
  shared.runs_done = shared.runs_aside = shared.steps_done = shared.steps = 0;
  shared.stop = shared.in_run = shared.reached = shared.was_stopped = false;
  shared.status.must_stop = is_stopping_ = false;
  output_.clear();
  watchdog_time_ = request.batch.plan.limits.watchdog;
  last_change_ = run_began_ = steady_clock::now();
  warned_ = false;
  busy_ = true;
  if (::send(socket_.number(), "", 1, MSG_NOSIGNAL) != 1) report_death();
}

void ServerProcess::stop_run() {
  if (!busy_ || std::exchange(is_stopping_, true)) return;
  channel().stop = true;
  channel().status.must_stop = true;
  // The engine looks at the flag every few microseconds, unless the test reaches no hook.
  watchdog_time_ = std::min<std::chrono::milliseconds>(watchdog_time_, kTimeToStop);
  last_change_ = steady_clock::now();
}

void ServerProcess::attend(std::span<const std::unique_ptr<ServerProcess>> servers) {
  std::vector<pollfd> entries;
  for (const auto& server : servers) {
    for (const Descriptor* source : {&server->output_pipe_, &server->socket_}) {
      entries.push_back({.fd = server->busy_ ? source->number() : -1, .events = POLLIN});
    }
  }
  ::poll(entries.data(), entries.size(), kPollMilliseconds);
  for (std::size_t i = 0; i < servers.size(); ++i) {
    const bool answered = entries[2 * i + 1].revents != 0;
    if (answered || entries[2 * i].revents != 0) servers[i]->drain_output();
    if (answered) servers[i]->receive_answer();
    if (servers[i]->busy_) servers[i]->act_as_watchdog();
  }
}

void ServerProcess::await_handshake() {
  const Time limit = steady_clock::now() + kTimeToStart;
  for (pollfd entry{.fd = socket_.number(), .events = POLLIN};
       ::poll(&entry, 1, kPollMilliseconds) <= 0; drain_output()) {
    if (steady_clock::now() > limit) report_death();
  }
  drain_output();
  receive_answer();
  has_shaken_hands_ = true;
  if (channel().runtime_version != protocol_version()) {
    throw Error(path_ +
                " uses the runtime of another stressmin version; build it again with this one");
  }
  Handshake handshake = read_handshake(channel());
  if (!handshake.problem.empty()) throw Error(handshake.problem);
  observed_ = std::move(handshake.observed);
}

void ServerProcess::drain_output() {
  // Bounded, so that a test which prints without end cannot keep the watchdog from its work.
  std::array<char, kOutputKept> buffer;
  const ssize_t count = ::read(output_pipe_.number(), buffer.data(), buffer.size());
  if (count > 0) output_.append(buffer.data(), static_cast<std::size_t>(count));
  if (output_.size() > 2 * kOutputKept)
    output_.replace(0, output_.size() - kOutputKept, kLostOutput);
}

void ServerProcess::receive_answer() {
  char byte = 0;
  if (::recv(socket_.number(), &byte, 1, 0) != 1) report_death();
  busy_ = false;
}

void ServerProcess::act_as_watchdog() {
  const std::uint64_t pulse = channel().status.pulse;
  const Time now = steady_clock::now();
  const pid_t worker = channel().worker;
  // A long gap since the last look means that the driver itself was stopped, as by Ctrl-Z.
  const bool was_away = now - std::exchange(last_look_, now) > 1s;
  if (std::exchange(last_run_, channel().next_run) != channel().next_run || was_away)
    run_began_ = now;
  const bool is_alive = pulse != std::exchange(last_pulse_, pulse) && !is_stopping_;
  if (is_alive || worker <= 0 || was_away) {
    last_change_ = now;
    warned_ = false;
  } else if (now - last_change_ > watchdog_time_ && ::getpgid(worker) == pid_) {
    // First the worker is asked to say where it is.
    ::kill(worker, std::exchange(warned_, true) ? SIGKILL : kWatchdogSignal);
    if (is_stopping_) watchdog_time_ = 10 * kTimeToStop;
    last_change_ = now;
  }
}

void ServerProcess::report_death() {
  const std::string said = output_.empty() ? "" : " (" + last_line(output_) + ")";
  if (has_shaken_hands_)
    throw Error("the process of " + path_ + " was ended from outside" + said +
                "; run the command again");
  throw Error(
      path_ + " did not reach its start" + said +
      "; check that it runs by itself, and that no shared library's constructor waits for a "
      "thread");
}

}  // namespace stressmin
