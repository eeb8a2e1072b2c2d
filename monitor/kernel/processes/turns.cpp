#include "monitor/kernel/processes/turns.hpp"

#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "monitor/engine/mutex.hpp"
#include "monitor/kernel/descriptors/sockets.hpp"
#include "monitor/kernel/signals/delivery.hpp"
#include "monitor/kernel/time.hpp"
#include "monitor/kernel/waiting.hpp"
#include "os/processes.hpp"

namespace stressmin::kernel {
namespace {

using namespace std::chrono_literals;
using State = Process::State;

/// A busy process lets the others run after so many of the engine's reviews.
constexpr std::uint32_t kReviewsOfATurn = 32;
constexpr std::chrono::nanoseconds kShortestRealWait = 50us;
constexpr std::chrono::nanoseconds kLongestRealWait = 2ms;

constinit std::uint32_t own_index = 0;
constinit RunLocal<std::array<std::uint32_t, 1>, AtCheckpoint::is_copied> reviews;

std::span<Process> all_processes() {
  return std::span(process_table->processes).first(process_table->used);
}

bool is_alive(const Process& process) {
  return process.state == State::controlled || process.state == State::uncontrolled;
}

/// A zombie counts as gone. With `waits`, this returns only then.
bool is_gone(pid_t id, bool waits = false) {
  pollfd entry{.fd = static_cast<int>(native(SYS_pidfd_open, id, 0)), .events = POLLIN};
  if (entry.fd < 0) return entry.fd == -ESRCH;
  long ready = 0;
  while ((ready = native(SYS_poll, &entry, 1, waits ? -1 : 0)) == -EINTR) {
  }
  native(SYS_close, entry.fd);
  return ready > 0;
}

void wait_for_own_turn() {
  constexpr timespec kPatience{.tv_nsec = 50'000'000};
  ProcessTable& table = *process_table;
  for (std::uint32_t holder = table.turn; holder != own_index; holder = table.turn) {
    if (native(SYS_futex, &table.turn, FUTEX_WAIT, holder, &kPatience) != -ETIMEDOUT) continue;
    if (is_child() && is_gone(table.processes[0].id)) native(SYS_exit_group, 2);
    if (is_gone(table.processes[holder].id) &&
        table.turn.compare_exchange_strong(holder, own_index))
      table.processes[holder].state = State::ending;
  }
}

void hand_turn_to(const Process& process) {
  process_table->now = std::max(process_table->now, engine->clock().now());
  process_table->was_hurried |= engine->clock().has_leapt();
  process_table->turn = static_cast<std::uint32_t>(&process - process_table->processes.data());
  native(SYS_futex, &process_table->turn, FUTEX_WAKE, INT_MAX);
}

void pass_turn_to(Process& process) {
  ProcessTable& table = *process_table;
  // A parent that only waits for its child has nothing that could race with it.
  const Process& self = own_process();
  if (process.parent == self.id && process.number < table.unawaited.size() &&
      self.blocking_call != SYS_wait4 && self.blocking_call != SYS_waitid)
    table.unawaited.set(process.number);
  hand_turn_to(process);
  wait_for_own_turn();
  engine->state().clock.catch_up_with(table.now);
}

/// Returns the next process that has not looked since the last change, or null.
Process* next_in_turn() {
  const std::span<Process> processes = all_processes();
  for (std::size_t step = 1; step < processes.size(); ++step) {
    Process& process = processes[(own_index + step) % processes.size()];
    if (process.state == State::controlled && process.seen != process_table->epoch) return &process;
  }
  return nullptr;
}

void note_foreign_child() {
  if (process_table->port_count != 0 && !process_table->sandbox.has_private_network())
    engine->status().raise(Notice::foreign_child_misses_ports);
}

void announce_death(Process& child) {
  siginfo_t info{};
  native(SYS_waitid, P_PID, child.id, &info, WEXITED | WNOHANG | WNOWAIT | __WALL, nullptr);
  info.si_signo = SIGCHLD;
  const SignalAction action = action_of(SIGCHLD);
  const bool is_reaped = action.handler == SIG_IGN || (action.flags & SA_NOCLDWAIT) != 0;
  if (is_reaped) native(SYS_wait4, child.id, nullptr, WNOHANG | __WALL, nullptr);
  child.state = is_reaped ? State::unused : State::zombie;
  if (action.handler != SIG_IGN) send_signal(info, nullptr, Sender::process);
}

void notice_deaths() {
  for (Process& process : all_processes()) {
    State state = process.state;
    if ((state == State::ending || state == State::uncontrolled) &&
        is_gone(process.id, state == State::ending)) {
      if (state == State::uncontrolled) note_foreign_child();
      process.state = state = State::dead;
      ++process_table->epoch;
    }
    if (state == State::dead && process.parent == own_process().id) announce_death(process);
    const auto is_parent = [&](const Process& other) {
      return other.id == process.parent && other.state == State::controlled;
    };
    if ((state == State::dead || state == State::zombie) &&
        std::ranges::none_of(all_processes(), is_parent))
      process.state = State::unused;
  }
}

/// Takes in all that has happened outside this process.
void look_around() {
  if (process_table->must_end) engine->endings().give_up(Ending::diverged, std::string());
  notice_deaths();
  Process& self = own_process();
  for (SignalSet set = std::exchange(self.signals, 0) | take_real_signals(); set != 0;
       set &= set - 1) {
    siginfo_t info =
        own_signal(std::countr_zero(set) + 1, self.value.sival_ptr == nullptr ? SI_USER : SI_QUEUE);
    info.si_pid = self.sender;
    info.si_value = self.value;
    send_signal(info, nullptr, Sender::process);
  }
  acknowledge_packets();
  wake_ready_waiters();
}

/// Returns the living processes that the run has left behind, as a shell may. The server adopts
/// those.
std::vector<pid_t> strays() {
  if (!process_table->has_had_uncontrolled || process_table->server == 0) return {};
  const Unobserved unobserved;
  std::vector<pid_t> children = children_of(process_table->server);
  std::erase_if(children, [](pid_t id) {
    return std::ranges::count(all_processes(), id, &Process::id) > 0 ||
           std::ranges::count(process_table->spared, id) > 0 || is_gone(id);
  });
  return children;
}

/// What all processes wait for, once none of them can run.
struct Standstill {
  Instant deadline = kNever;
  bool takes_real_time = false;
  long blocking_call = -1;
  bool has_newcomer = false;  // A program has joined the run just now.
};

Standstill survey() {
  Standstill all;
  bool awaits_others = false;
  bool has_uncontrolled = !strays().empty();
  for (const Process& process : all_processes()) {
    const State state = process.state;
    has_uncontrolled |= state == State::uncontrolled || state == State::claimed;
    if (state != State::controlled) continue;
    all.has_newcomer |= process.seen != process_table->epoch;
    all.deadline = std::min(all.deadline, process.deadline);
    all.takes_real_time |= process.awaits_outside;
    all.blocking_call = std::max(all.blocking_call, process.blocking_call);
    awaits_others |= process.awaits_others;
  }
  if (all.takes_real_time) engine->status().raise(Notice::outside_io);
  all.takes_real_time |= has_uncontrolled && (awaits_others || all.deadline != kNever);
  return all;
}

/// Lets a little real time pass. Returns false if as much has passed as the deadline is away.
bool wait_in_real_time(const Standstill& standstill, std::chrono::nanoseconds so_far) {
  ProcessTable& table = *process_table;
  if (std::exchange(table.awaited, standstill.deadline) != standstill.deadline) table.spent = 0ns;
  const std::chrono::nanoseconds left = standstill.deadline - engine->clock().now() - table.spent;
  if (left <= 0ns) return false;
  const std::chrono::nanoseconds length =
      std::min(std::clamp(so_far / 8, kShortestRealWait, kLongestRealWait), left);
  if (standstill.deadline != kNever) engine->status().beat();
  engine->status().blocking_call = standstill.blocking_call;
  const timespec time = as_timespec(length);
  native(SYS_nanosleep, &time, nullptr);
  table.spent += length;
  return true;
}

Process& reporter_of_hang() {
  const auto searched = std::ranges::find_if(all_processes(), [](const Process& process) {
    return process.state == State::controlled && process.number == process_table->searched;
  });
  return searched != all_processes().end() ? *searched : process_table->processes[0];
}

bool take_turns(Instant deadline, bool spins) {
  ProcessTable& table = *process_table;
  Process& self = own_process();
  ++table.epoch;
  const std::uint64_t turns = ++table.turns;
  bool is_confirmed = false;
  for (std::chrono::nanoseconds waited = 0ns;;) {
    look_around();
    if (engine->status().must_stop) engine->endings().stop();
    if (spins ? table.turns != turns || waited > 0ns || has_signal_for(engine->current())
              : !engine->state().ready.empty() || engine->clock().now() >= deadline)
      return true;
    if (std::exchange(self.must_hang, false)) return false;

    const Expectations expected = expectations();
    self.seen = table.epoch;
    self.is_busy = false;
    self.deadline = deadline;
    self.awaits_others = expected.others || spins;
    self.awaits_outside = expected.outside;
    self.blocking_call = expected.call;
    if (Process* next = next_in_turn()) {
      pass_turn_to(*next);
      continue;
    }

    const Standstill standstill = survey();
    ++table.epoch;
    if (standstill.has_newcomer || await_packets()) continue;
    // A process that the run does not know may have acted and ended since the last look.
    if (table.has_had_uncontrolled && !standstill.takes_real_time &&
        !std::exchange(is_confirmed, true))
      continue;
    if (standstill.takes_real_time && wait_in_real_time(standstill, waited)) {
      waited += std::clamp(waited / 8, kShortestRealWait, kLongestRealWait);
    } else if (standstill.deadline == kNever) {
      Process& reporter = reporter_of_hang();
      if (&reporter == &self) return false;
      reporter.must_hang = true;
      pass_turn_to(reporter);
    } else if (standstill.deadline == deadline) {
      return true;
    } else {
      engine->state().clock.catch_up_with(standstill.deadline);
    }
  }
}

}  // namespace

bool is_child() { return own_index != 0; }

std::uint32_t own_number() { return is_child() ? process_table->processes[own_index].number : 0; }

Process& own_process() {
  ProcessTable& table = *process_table;
  Process& self = table.processes[own_index];
  if (table.used != 0) return self;
  table.turn = table.started = 0;
  table.now = 0ns;
  table.has_had_uncontrolled = table.was_hurried = table.has_first_ended = table.must_end = false;
  self.id = static_cast<pid_t>(native(SYS_getpid));
  self.parent = static_cast<pid_t>(native(SYS_getppid));
  self.signals = 0;
  self.must_hang = false;
  self.state = State::controlled;
  table.used = 1;
  return self;
}

pid_t real_id_of(pid_t id) {
  if (id != kVirtualProcessId && id != kVirtualProcessId - 1) return id;
  own_process();
  return id == kVirtualProcessId ? process_table->processes[0].id
                                 : process_table->processes[0].parent;
}

pid_t visible_id_of(pid_t id) {
  return id == real_id_of(kVirtualProcessId) ? kVirtualProcessId : id;
}

Process& claim_process() {
  ProcessTable& table = *process_table;
  for (std::uint32_t index = 1; index < table.processes.size(); ++index) {
    Process& process = table.processes[index];
    State unused = State::unused;
    if (!process.state.compare_exchange_strong(unused, State::claimed)) continue;
    for (std::uint32_t used = table.used;
         used <= index && !table.used.compare_exchange_weak(used, index + 1);) {
    }
    process.number = ++table.started;
    process.seen = process.signals = 0;
    process.is_busy = true;
    process.deadline = kNever;
    process.awaits_others = process.awaits_outside = process.must_hang = false;
    process.blocking_call = -1;
    return process;
  }
  if (this_thread == nullptr) native(SYS_exit_group, 2);
  unsupported("has more than " + std::to_string(ProcessTable::kMostAlive) + " processes at once");
}

void enter_as(Process& process) {
  own_index = static_cast<std::uint32_t>(&process - process_table->processes.data());
  if (is_child()) process_id = static_cast<pid_t>(native(SYS_getpid));
  has_forked = true;
  wait_for_own_turn();
}

void leave_as(State state) {
  ++process_table->epoch;
  ++process_table->turns;
  process_table->has_had_uncontrolled |= state == State::uncontrolled;
  own_process().seen = 0;
  own_process().state = state;
  const Process* next = process_table->must_end ? nullptr : next_in_turn();
  hand_turn_to(next == nullptr ? process_table->processes[0] : *next);
}

bool await_turn(Instant deadline, bool spins) {
  own_process();
  if (spins && process_table->started == 0 && !expectations().outside) return false;
  const bool goes_on = take_turns(deadline, spins);
  engine->status().blocking_call = -1;
  return goes_on;
}

void give_turn() {
  Process& self = own_process();
  self.seen = ++process_table->epoch - 1;
  self.is_busy = true;
  self.blocking_call = -1;
  ++process_table->turns;
  if (Process* next = next_in_turn()) pass_turn_to(*next);
  look_around();
}

void share_processor() {
  if (++reviews->front() % kReviewsOfATurn == 0) give_turn();
}

long signal_other_processes(pid_t id, const siginfo_t& info) {
  const Process& self = own_process();
  const long own_group = native(SYS_getpgid, process_table->processes[0].id);
  const long group = id == 0 ? native(SYS_getpgid, 0) : -id;
  bool is_known = false;
  long result = -ESRCH;
  for (Process& process : all_processes()) {
    if (!is_alive(process) ||
        (id > 0 ? process.id != real_id_of(id) : native(SYS_getpgid, process.id) != group))
      continue;
    is_known = true;
    result = 0;
    if (&process == &self || info.si_signo == 0) continue;
    if (process.state == State::uncontrolled) {
      result = native(SYS_kill, process.id, info.si_signo);
    } else {
      process.signals |= bit_of(info.si_signo);
      process.sender = process_id;
      process.value = info.si_code == SI_QUEUE ? info.si_value : sigval();
    }
  }
  // The first process shares its group with the server, and has that for its parent.
  if (is_known || (id <= 0 && group == own_group)) return result;
  if (id == kVirtualProcessId - 1) return 0;
  return native(SYS_kill, id, info.si_signo);
}

bool pass_on_to_running_process(int signal) {
  if (engine == nullptr || !engine->is_running() || process_table->used <= 1 ||
      process_table->turn == own_index)
    return false;
  native(SYS_kill, process_table->processes[process_table->turn].id, signal);
  return true;
}

void end_other_processes() {
  if (process_table->used == 0) return;
  for (std::size_t number = 1; number <= process_table->started; ++number) {
    if (number >= ProcessTable::kMostNumbered || !process_table->threaded[number] ||
        process_table->unawaited[number])
      engine->status().raise(Notice::child_process);
  }
  for (Process& process : all_processes().subspan(1)) {
    if (is_alive(process)) {
      if (process.state == State::uncontrolled) note_foreign_child();
      native(SYS_kill, process.id, SIGKILL);
      is_gone(process.id, true);
    }
    process.state = State::unused;
  }
  for (std::vector<pid_t> left; !(left = strays()).empty();) {
    std::erase_if(left, [](pid_t id) { return native(SYS_kill, id, SIGKILL) != 0; });
    if (left.empty()) break;
    for (const pid_t id : left) is_gone(id, true);
  }
  process_table->used = 0;
}

}  // namespace stressmin::kernel
