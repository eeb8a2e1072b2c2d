#include "harness/driver/server_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "harness/driver/program.hpp"
#include "monitor/interpose/control.hpp"
#include "os/descriptor.hpp"
#include "os/error.hpp"
#include "os/exec.hpp"

namespace stressmin {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr std::size_t kOutputKept = 64 * 1024;
constexpr std::size_t kMostOutputKept = std::size_t{256} << 20;
constexpr int kPollMilliseconds = 20;
constexpr auto kTimeToStart = 20s;
constexpr auto kTimeToStop = 200ms;

struct Inheritance {
  int channel;
  int socket;
  int output;
};

/// The child's side of starting a server.
[[noreturn]] void execute(const Program& program, const Inheritance& given) {
  static_cast<void>(std::signal(SIGXFSZ, SIG_DFL));
  // When memory runs out, the kernel is to end the test, and leave the driver to say so.
  write_all(Descriptor(::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)), "1000");

  change_environment(program.environment);
  for (const std::string& variable : variables_for(program, given.channel, given.socket))
    change_environment({VariableChange::parse(variable)});
  ::dup2(::open("/dev/null", O_RDWR | O_CLOEXEC), STDIN_FILENO);
  ::dup2(given.output, STDOUT_FILENO);
  ::dup2(given.output, STDERR_FILENO);
  // This only steadies the addresses of shared libraries, so it does not matter if it is refused.
  if (std::getenv("STRESSMIN_KEEP_ASLR") == nullptr) ::personality(ADDR_NO_RANDOMIZE);
  replace_process(command_of(program));
  std::perror("exec");
  ::_exit(2);
}

std::string last_line(std::string_view text) {
  while (text.ends_with('\n')) text.remove_suffix(1);
  return std::string(text.substr(text.rfind('\n') + 1));
}

}  // namespace

ServerProcess::ServerProcess(const Program& program, std::uint32_t jobs,
                             const std::vector<std::string>& hidden_files)
    : path_(program.path), memory_(program, jobs) {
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
    if (!connected) throw_system_error("cannot start " + path_);
    sandbox_.emplace(program.access, program.directory, sandbox_state(), [&] {
      std::error_code ignored;
      for (const std::string& file : hidden_files) {
        if (sandbox_state().has_private_files()) std::filesystem::remove_all(file, ignored);
      }
      execute(program, {memory_.descriptor(), sockets[1], pipe[1]});
    });
  }
  ::fcntl(output_pipe_.number(), F_SETFL, O_NONBLOCK);
  await_handshake();
}

Refusals ServerProcess::refusals() const {
  const SandboxState& state = sandbox_state();
  Refusals refused;
  for (const std::string& path : state.refused_paths.all())
    refused.paths.insert(path.ends_with('/') ? path.substr(0, path.size() - 1) : path);
  for (const std::string& address : state.refused_addresses.all())
    refused.addresses.insert(address);
  const std::vector<std::string> bound = state.bound_addresses.all();
  for (const std::string& address : state.unbound_addresses.all()) {
    if (std::ranges::none_of(bound, [&](const std::string& own) { return address.ends_with(own); }))
      refused.addresses.insert(address);
  }
  // Of the calls that the runtime has not seen, only the kernel's counts tell.
  const bool may_be_a_childs =
      channel().status.has(Notice::exec) && state.unbound_addresses.empty();
  const FailedPackets now = may_be_a_childs ? failed_packets() : forgotten_packets_;
  refused.has_unknown_address = has_failed_packets_at_start_ ||
                                now.without_route > forgotten_packets_.without_route ||
                                now.without_listener > forgotten_packets_.without_listener;
  return refused;
}

void ServerProcess::forget_refusals() {
  SandboxState& state = sandbox_state();
  for (NameList* list : {&state.refused_paths, &state.refused_addresses, &state.unbound_addresses,
                         &state.bound_addresses})
    list->clear();
  if (channel().status.has(Notice::exec)) forgotten_packets_ = failed_packets();
}

FailedPackets ServerProcess::failed_packets() const {
  return sandbox_state().has_private_network() ? failed_packets_of(sandbox_->program())
                                               : FailedPackets();
}

/// Without namespaces no change to a file is private, and so the test cannot be run as it is.
void ServerProcess::check_guard() const {
  const SandboxState& state = sandbox_state();
  if (state.has_namespaces || state.refused_paths.empty()) return;
  throw Error(describe_lack_of_private_files(state.refused_paths.all().front(),
                                             Sandbox::lack_of_namespaces().value_or("")));
}

std::string ServerProcess::take_output() {
  if (const std::size_t repeat = output_.rfind(kRunIsRepeated); repeat != std::string::npos)
    output_.erase(0, repeat + kRunIsRepeated.size());
  return std::exchange(output_, {});
}

void ServerProcess::submit(const Request& request) {
  SharedChannel& shared = channel();
  write_request(shared, request);
  shared.clear_recording();
  shared.feedback.clear();
  shared.next_run = request.batch.first;
  shared.runs_done = shared.runs_aside = shared.steps_done = shared.work_done = shared.longest = 0;
  shared.stop = shared.in_run = shared.reached = shared.was_stopped = false;
  shared.status.must_stop = is_stopping_ = false;
  output_.clear();
  keeps_all_output_ = request.batch.plan.keeps_all_output;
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
    servers[i]->check_guard();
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
  check_guard();
  receive_answer();
  forgotten_packets_ = failed_packets();
  has_failed_packets_at_start_ =
      forgotten_packets_.without_route + forgotten_packets_.without_listener > 0;
  has_shaken_hands_ = true;
  if (channel().runtime_version != protocol_version()) {
    throw Error(path_ +
                " uses the runtime of another stressmin version; build it again with this one");
  }
  handshake_ = read_handshake(channel());
  if (!handshake_.problem.empty()) throw Error(handshake_.problem);
}

void ServerProcess::drain_output() {
  // Bounded, so that a test which prints without end cannot keep the watchdog from its work.
  std::array<char, kOutputKept> buffer;
  const ssize_t count = ::read(output_pipe_.number(), buffer.data(), buffer.size());
  if (count > 0) output_.append(buffer.data(), static_cast<std::size_t>(count));
  if (output_.size() > (keeps_all_output_ ? kMostOutputKept : 2 * kOutputKept))
    output_.replace(0, output_.size() - kOutputKept, kLostOutput);
}

void ServerProcess::receive_answer() {
  char byte = 0;
  if (::recv(socket_.number(), &byte, 1, 0) != 1) report_death();
  busy_ = false;
}

void ServerProcess::act_as_watchdog() {
  const std::uint64_t pulse = channel().status.pulse << 32 | channel().status.steps_left;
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
  } else if (now - last_change_ > watchdog_time_ && ::getpgid(worker) == sandbox_->program()) {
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
