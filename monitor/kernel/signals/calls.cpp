// The system calls that set up, send and wait for signals.

#include <sys/syscall.h>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <optional>

#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/processes/turns.hpp"
#include "monitor/kernel/signals/delivery.hpp"
#include "monitor/kernel/threads.hpp"
#include "monitor/kernel/time.hpp"
#include "monitor/kernel/waiting.hpp"

namespace stressmin::kernel {
namespace {

/// Sends a signal to a thread of this process, or with `thread` 0 to the process.
long kill_here(SystemCall& call, pid_t thread, const siginfo_t& info) {
  if (info.si_signo < 0 || info.si_signo > kHighestSignal) return -EINVAL;
  if (!cpu::can_trap()) unsupported("sends a signal on a kernel that cannot trap system calls");
  const auto target = [&] { return thread == 0 ? nullptr : find_thread(thread); };
  if (thread != 0 && target() == nullptr) return -ESRCH;
  if (info.si_signo == 0) return 0;
  engine->step(call.self, EventKind::kill, signals_object().address(), call.caller);
  if (thread != 0 && target() == nullptr) {
    engine->emit(call.self, kill_value(info.si_signo, kNone), 0, kFailed);
  } else {
    send_signal(info, target(), Sender::thread);
  }
  return 0;
}

long kill_process(SystemCall& call, pid_t id, const siginfo_t& info) {
  if (id == process_id || (id > 0 && find_thread(id) != nullptr)) return kill_here(call, 0, info);
  if (id == -1) unsupported("sends a signal to every process");
  if (info.si_signo < 0 || info.si_signo > kHighestSignal) return -EINVAL;
  engine->step(call.self, EventKind::kill, signals_object().address(), call.caller);
  const long result = signal_other_processes(id, info);
  const bool reaches_self = id == 0 || id == -process_id || id == -native(SYS_getpgid, 0);
  if (reaches_self && info.si_signo != 0) {
    send_signal(info, nullptr, Sender::thread);
  } else {
    engine->emit(call.self, kill_value(info.si_signo, kNone));
  }
  return reaches_self ? 0 : result;
}

siginfo_t queued(int signal, const siginfo_t* given) {
  siginfo_t info = *given;
  info.si_signo = signal;
  return info;
}

long await_handler(SystemCall& call, const SignalSet* mask = nullptr) {
  Wait wait{EventKind::pause, signals_object(), kNever, false, mask};
  return retry(
      call, wait, []() -> long { return -EAGAIN; }, [] { return Readiness{[] { return false; }}; });
}

}  // namespace

long sys_rt_sigaction(SystemCall& call) {
  const auto signal = call.get<int>(0);
  const auto* action = call.get<const SignalAction*>(1);
  if (signal < 1 || signal > kHighestSignal ||
      (action != nullptr && blockable(bit_of(signal)) == 0))
    return -EINVAL;
  const SignalAction old = action_of(signal);
  if (action != nullptr) set_action(call.self, signal, *action);
  if (auto* previous = call.get<SignalAction*>(2)) *previous = old;
  return 0;
}

long sys_rt_sigprocmask(SystemCall& call) {
  const auto how = call.get<int>(0);
  const auto* set = call.get<const SignalSet*>(1);
  if (set != nullptr && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
    return -EINVAL;
  // A signal can arrive just before it is blocked.
  if (set != nullptr && !call.is_internal()) {
    engine->step_unless_alone(call.self, EventKind::mask, signals_object().address(), call.caller);
    engine->emit(call.self);
  }
  SignalSet& mask = call.self.inherited.blocked_signals;
  const SignalSet old = mask;
  if (set != nullptr)
    mask = blockable(how == SIG_BLOCK ? mask | *set : how == SIG_UNBLOCK ? mask & ~*set : *set);
  if (auto* previous = call.get<SignalSet*>(2)) *previous = old;
  return 0;
}

long sys_rt_sigpending(SystemCall& call) {
  engine->step_unless_alone(call.self, EventKind::poll, signals_object().address(), call.caller);
  *call.get<SignalSet*>(0) = pending_signals(call.self) & call.self.inherited.blocked_signals;
  call.self.loop.took_input = true;
  return emit_result(call.self, 0);
}

long sys_kill(SystemCall& call) {
  return kill_process(call, call.get<pid_t>(0), own_signal(call.get<int>(1), SI_USER));
}

long sys_rt_sigqueueinfo(SystemCall& call) {
  return kill_process(call, call.get<pid_t>(0), queued(call.get<int>(1), call.get<siginfo_t*>(2)));
}

long sys_tkill(SystemCall& call) {
  if (call.get<pid_t>(0) <= 0) return -EINVAL;
  return kill_here(call, call.get<pid_t>(0), own_signal(call.get<int>(1), SI_TKILL));
}

long sys_tgkill(SystemCall& call) {
  if (call.get<pid_t>(0) <= 0 || call.get<pid_t>(1) <= 0) return -EINVAL;
  const siginfo_t info = call.number == SYS_tgkill
                             ? own_signal(call.get<int>(2), SI_TKILL)
                             : queued(call.get<int>(2), call.get<siginfo_t*>(3));
  return call.get<pid_t>(0) == process_id ? kill_here(call, call.get<pid_t>(1), info)
                                          : kill_process(call, call.get<pid_t>(0), info);
}

long sys_pause(SystemCall& call) { return await_handler(call); }

long sys_rt_sigtimedwait(SystemCall& call) {
  Thread& self = call.self;
  const SignalSet set = blockable(*call.get<SignalSet*>(0));
  const auto* timeout = call.get<const timespec*>(2);
  const std::optional<Instant> deadline = timeout == nullptr ? kNever : deadline_after(*timeout);
  if (!deadline) return -EINVAL;
  Wait wait{EventKind::pause, signals_object(), *deadline, false};
  const long result = retry(
      call, wait,
      [&]() -> long {
        const std::optional<siginfo_t> info = take_signal(self, set);
        await_signals(self, info ? 0 : set);
        if (!info) return -EAGAIN;
        if (auto* given = call.get<siginfo_t*>(1)) *given = *info;
        return info->si_signo;
      },
      [&] { return Readiness{[&self, set] { return (pending_signals(self) & set) != 0; }}; });
  await_signals(self, 0);
  return result;
}

long sys_rt_sigsuspend(SystemCall& call) { return await_handler(call, call.get<SignalSet*>(0)); }

}  // namespace stressmin::kernel
