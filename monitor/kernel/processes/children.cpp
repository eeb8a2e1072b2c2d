// Starting other processes and programs, and waiting for them.

#include "monitor/kernel/processes/children.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "monitor/engine/mutex.hpp"
#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/processes/turns.hpp"
#include "monitor/kernel/signals/delivery.hpp"
#include "monitor/kernel/signals/timers.hpp"
#include "monitor/kernel/waiting.hpp"

namespace stressmin::kernel {
namespace {

using ChildState = Process::State;

/// The step ends first, since the child must not find it open.
void step_to_fork(SystemCall& call) {
  SystemCall named{call.self, SYS_fork, {}, call.caller};
  in_plain_step(named, [](SystemCall& /*call*/) { return 0L; });
}

Process& prepare_child() {
  const Process& self = own_process();
  if (!std::exchange(has_forked, true)) catch_real_signals();
  enter_process_model();
  engine->status().note(LastingChange::process);
  note_possible_change();
  if (process_table->started == 0)
    process_table->first_child_at = std::time_t{native(SYS_time, nullptr)};
  Process& child = claim_process();
  child.parent = self.id;
  return child;
}

long note_started(Process& child, long id, ChildState state) {
  child.id = static_cast<pid_t>(id);
  child.state = id < 0 ? ChildState::unused : state;
  return id;
}

void become_child(Thread& self, Process& process) {
  enter_as(process);
  self.id = process_id;
  trap_system_calls();
  child_hooks.on_fork(process.number);
  engine->state().clock.catch_up_with(process_table->now);
  forget_waiters();
  forget_timers();
  forget_pending_signals();
  take_real_signals();
}

/// The child of a real vfork would share the engine with its parent, so that is a fork too.
long fork_process(SystemCall& call, unsigned long flags, std::uintptr_t stack) {
  step_to_fork(call);
  Process& child = prepare_child();
  const bool is_clone = call.number == SYS_clone;
  const long id = native(SYS_clone, flags & ~(CLONE_VM | CLONE_VFORK), 0,
                         is_clone ? call.arguments[2] : 0, is_clone ? call.arguments[3] : 0, 0);
  if (id != 0) return note_started(child, id, ChildState::controlled);
  become_child(call.self, child);
  if (stack == 0 || call.trapped == nullptr) return 0;
  // The stack that the child was given may be far too small for the runtime, as GoogleTest's is. So
  // it stays on this one, with a copy of the few words that `clone` has put on the other.
  constexpr std::size_t kAlignment = 16;
  alignas(kAlignment) std::array<std::byte, 16 * kAlignment> words{};
  std::byte* top = words.data() + stack % kAlignment;
  std::memcpy(top, reinterpret_cast<const void*>(stack),
              std::min(words.size() - kAlignment, kPageSize - stack % kPageSize));
  cpu::return_onto_stack(*call.trapped, reinterpret_cast<std::uintptr_t>(top));
  return 0;
}

/// posix_spawn, system and popen come to this. The child shares the memory until its `exec`.
long spawn_process(SystemCall& call) {
  step_to_fork(call);
  Process& child = prepare_child();
  engine->status().raise(Notice::exec);
  process_table->has_had_uncontrolled = true;
  child.id = 0;
  long id = 0;
  {
    const InterpositionOff interposition_off;
    const IgnoredForChild ignored;
    id = cpu::clone_onto_stack(*call.trapped);
  }
  note_started(child, id, ChildState::uncontrolled);
  return id;
}

bool is_wanted(const Process& child, idtype_t kind, pid_t id) {
  if (child.parent != own_process().id || child.state == ChildState::unused) return false;
  if (kind == P_PGID)
    return native(SYS_getpgid, child.id) == (id == 0 ? native(SYS_getpgid, 0) : id);
  return kind != P_PID || child.id == id;
}

/// The kernel is asked only once the run has noticed a death, which it does at a fixed point.
bool may_have_news(idtype_t kind, pid_t id, int options) {
  bool has_any = false;
  for (const Process& child : std::span(process_table->processes).first(process_table->used)) {
    if (!is_wanted(child, kind, id)) continue;
    if (child.state == ChildState::zombie) return true;
    has_any = true;
  }
  if (has_any && (options & (WSTOPPED | WCONTINUED)) == 0) return false;
  siginfo_t info{};
  return native(SYS_waitid, kind, id, &info, options | WEXITED | WNOHANG | WNOWAIT, nullptr) != 0 ||
         info.si_pid != 0;
}

/// `reap` makes the real call without blocking, and returns the child, 0 or minus the error.
long wait_for_child(SystemCall& call, idtype_t kind, pid_t id, int options,
                    const std::function<long()>& reap) {
  own_process();
  const bool blocks = (options & WNOHANG) == 0;
  Wait wait{EventKind::wait_child, Object("children"), blocks ? kNever : Instant()};
  const auto has_news = [=] { return may_have_news(kind, id, options); };
  const long result = retry(
      call, wait,
      [&] {
        const long child = has_news() ? reap() : 0;
        for (Process& process : std::span(process_table->processes).first(process_table->used)) {
          if (process.id == child && process.state == ChildState::zombie &&
              (options & WNOWAIT) == 0)
            process.state = ChildState::unused;
        }
        return child == 0 ? -EAGAIN : child;
      },
      [&] {
        // A child that the run does not know was started before it, or in a way that it has not
        // seen.
        const bool is_known =
            std::ranges::any_of(process_table->processes,
                                [&](const Process& child) { return is_wanted(child, kind, id); });
        return Readiness{.is_ready = has_news, .is_outside = !is_known};
      });
  call.self.loop.took_input = true;
  if (result != -EAGAIN) return result;
  give_turn();
  return 0;
}

}  // namespace

long sys_fork(SystemCall& call) { return fork_process(call, SIGCHLD, 0); }

long sys_clone(SystemCall& call) {
  const auto flags = call.get<unsigned long>(0);
  const auto stack = call.get<std::uintptr_t>(1);
  if ((flags & CLONE_VM) != 0 && (flags & CLONE_VFORK) == 0)
    unsupported(
        "starts a thread by clone, or inside libc as getaddrinfo_a, lio_listio and mq_notify do");
  if ((flags & CLONE_VM) != 0 && stack != 0 && call.trapped != nullptr) return spawn_process(call);
  if ((flags & (CLONE_FILES | CLONE_SIGHAND | CLONE_PARENT | CLONE_NEWPID)) != 0)
    unsupported(
        "starts a process by clone with shared descriptors, handlers or parent, or with process "
        "ids of its own");
  return fork_process(call, flags, stack);
}

long sys_execve(SystemCall& call) {
  const std::size_t first = call.number == SYS_execveat ? 1 : 0;
  const std::string path = call.get<const char*>(first);
  // execvp tries each directory of the PATH.
  if (const long error =
          path.empty()
              ? 0
              : native(SYS_faccessat, first == 0 ? AT_FDCWD : call.get<int>(0), path.c_str(), X_OK);
      error != 0)
    return error;

  const std::vector<std::string> added = child_hooks.variables_for(path);
  std::vector<const char*> environment;
  for (auto* const* each = call.get<char**>(first + 2); each != nullptr && *each != nullptr;
       ++each) {
    const auto replaces = [&](const std::string& variable) {
      return std::string_view(*each).starts_with(variable.substr(0, variable.find('=') + 1));
    };
    if (std::ranges::none_of(added, replaces)) environment.push_back(*each);
  }
  for (const std::string& variable : added) environment.push_back(variable.c_str());
  environment.push_back(nullptr);
  call.arguments[first + 2] = as_argument(environment.data());

  Process& self = own_process();
  engine->status().raise(Notice::exec);
  engine->status().note(LastingChange::process);
  note_possible_change();
  process_table->now = std::max(process_table->now, engine->clock().now());
  process_table->has_had_uncontrolled = true;
  if (is_child()) leave_as(ChildState::uncontrolled);
  long error = 0;
  {
    const IgnoredForChild ignored;
    constexpr SignalSet kNoSignals = 0;
    native(SYS_rt_sigprocmask, SIG_SETMASK, &call.self.inherited.blocked_signals, nullptr,
           sizeof(SignalSet));
    error = cpu::system_call(call.number, call.arguments);
    native(SYS_rt_sigprocmask, SIG_SETMASK, &kNoSignals, nullptr, sizeof(SignalSet));
  }
  if (!is_child()) return error;
  self.state = ChildState::controlled;
  enter_as(self);
  return error;
}

long sys_wait4(SystemCall& call) {
  const auto id = call.get<pid_t>(0);
  const auto options = call.get<int>(2);
  return wait_for_child(call,
                        id > 0     ? P_PID
                        : id == -1 ? P_ALL
                                   : P_PGID,
                        id > 0 ? id : -id, options, [&] {
                          return native(SYS_wait4, id, call.arguments[1], options | WNOHANG,
                                        call.arguments[3]);
                        });
}

long sys_waitid(SystemCall& call) {
  const auto kind = call.get<idtype_t>(0);
  const auto options = call.get<int>(3);
  siginfo_t info{};
  const long result = wait_for_child(call, kind, call.get<pid_t>(1), options, [&] {
    const long error =
        native(SYS_waitid, kind, call.arguments[1], &info, options | WNOHANG, call.arguments[4]);
    return error != 0 ? error : info.si_pid;
  });
  if (result >= 0 && call.arguments[2] != 0) *call.get<siginfo_t*>(2) = info;
  return std::min(result, 0L);
}

std::optional<std::uint32_t> join_run() {
  ProcessTable& table = *process_table;
  const auto id = static_cast<pid_t>(native(SYS_getpid));
  const auto parent = static_cast<pid_t>(native(SYS_getppid));
  if (table.used == 0) return std::nullopt;
  if (table.processes[0].id == id) return 0;
  const std::span<Process> known = std::span(table.processes).first(table.used);

  // A parent learns the id of its child only when that has come this far.
  const auto is_being_started = [&](const Process& process) {
    return process.state == ChildState::claimed && process.parent == parent;
  };
  while (std::ranges::any_of(known, is_being_started) && native(SYS_getppid) == parent)
    native(SYS_sched_yield);
  const auto found = std::ranges::find_if(known, [&](const Process& process) {
    return process.state == ChildState::uncontrolled && process.id == id;
  });
  Process& self = found != known.end() ? *found : claim_process();
  self.id = id;
  self.parent = parent;
  self.state = ChildState::controlled;
  enter_as(self);
  return self.number;
}

void take_over_inherited_state(Thread& main) {
  constexpr SignalSet kNoSignals = 0;
  native(SYS_rt_sigprocmask, SIG_SETMASK, &kNoSignals, &main.inherited.blocked_signals,
         sizeof(SignalSet));
  engine->state().clock.catch_up_with(process_table->now);
  enter_process_model();
  catch_real_signals();
}

pid_t fork_uncontrolled(pid_t (*fork)()) {
  Process& child = prepare_child();
  process_table->has_had_uncontrolled = true;
  const pid_t id = fork();
  return id == 0 ? 0 : static_cast<pid_t>(note_started(child, id, ChildState::uncontrolled));
}

void note_second_thread() {
  if (!is_child()) return;
  const std::uint32_t number = own_process().number;
  // The schedulers take the first thread for the main one.
  if (number < process_table->threaded.size() &&
      !engine->threads().is_removed(engine->threads()[kMainThread])) {
    process_table->threaded.set(number);
  } else {
    engine->status().raise(Notice::uncontrolled_threads);
  }
}

}  // namespace stressmin::kernel
