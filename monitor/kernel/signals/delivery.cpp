#include "monitor/kernel/signals/delivery.hpp"

#include <sys/syscall.h>
#include <ucontext.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <climits>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "monitor/engine/stack/unwind.hpp"
#include "monitor/kernel/processes/ending.hpp"
#include "monitor/kernel/signals/stacks.hpp"
#include "monitor/kernel/signals/timers.hpp"
#include "monitor/kernel/waiting.hpp"
#include "trace/names.hpp"

namespace stressmin::kernel {
namespace {

struct PendingSignal {
  siginfo_t info;
  ThreadIndex receiver;  // or kNone while every thread blocks it
  bool is_for_process;
};

struct Signals {
  std::array<std::optional<SignalAction>, kHighestSignal + 1> actions;
  std::vector<PendingSignal> pending;
  std::map<ThreadIndex, SignalSet> awaited;
  Object object{"signals"};
  Object handlers{
      "handlers"};  // A handler always follows its signal, which is no ordering to blame.
};

constinit RunLocal<Signals, AtCheckpoint::is_copied> signals;
constinit std::atomic<SignalSet> real_signals = 0;

constexpr int kFirstQueued = 32;
constexpr SignalSet kIgnoredByDefault =
    bit_of(SIGCHLD) | bit_of(SIGCONT) | bit_of(SIGURG) | bit_of(SIGWINCH);
constexpr SignalSet kStopping =
    bit_of(SIGSTOP) | bit_of(SIGTSTP) | bit_of(SIGTTIN) | bit_of(SIGTTOU);

bool is_ignored(int signal) {
  const sighandler_t handler = action_of(signal).handler;
  return handler == SIG_IGN || (handler == SIG_DFL && (kIgnoredByDefault & bit_of(signal)) != 0);
}

SignalSet awaited_by(const Thread& thread) {
  const auto found = signals->awaited.find(thread.index);
  return found == signals->awaited.end() ? 0 : found->second;
}

SignalSet handled_by(const Thread& thread) {
  return ~thread.inherited.blocked_signals & ~awaited_by(thread);
}

bool is_for(const PendingSignal& pending, const Thread& thread) {
  return pending.receiver == thread.index || pending.receiver == kNone;
}

/// Linux prefers the main thread, so that is the default.
Thread* choose_receiver(int signal, Sender sender) {
  std::vector<Thread*> candidates;
  for (Thread* thread : engine->threads().live()) {
    const bool is_ending = thread->is_exiting || thread->operation.kind == EventKind::exit;
    if (!is_ending && ((handled_by(*thread) | awaited_by(*thread)) & bit_of(signal)) != 0)
      candidates.push_back(thread);
  }
  std::ranges::sort(candidates, {}, &Thread::index);
  if (candidates.size() > 1 && sender <= Sender::timer)
    return &engine->choose_among(engine->current(), candidates);
  return candidates.empty() ? nullptr : candidates.front();
}

[[noreturn]] void take_default_action(int signal) {
  if ((kStopping & bit_of(signal)) != 0)
    unsupported("stops a process of its own with " + signal_name(signal));
  end_by_signal(signal);
}

struct HandlerCall {
  SignalAction action;
  siginfo_t* info;
  void* context;
  std::uintptr_t alternate_stack = 0;
};

/// Returns the action, having made the changes that go with the start of its handler.
SignalAction begin_handler(Thread& self, int signal) {
  const SignalAction action = action_of(signal);
  if ((action.flags & SA_RESETHAND) != 0) signals->actions[signal] = SignalAction();
  self.inherited.blocked_signals |=
      blockable(action.mask | ((action.flags & SA_NODEFER) != 0 ? 0 : bit_of(signal)));
  signals->object.acquire(self, signal);
  return action;
}

void call_handler(void* argument) {
  const HandlerCall& call = *static_cast<HandlerCall*>(argument);
  // On x86-64 the kernel, too, passes all three arguments to either kind of handler.
  const auto handler = reinterpret_cast<void (*)(int, siginfo_t*, void*)>(
      reinterpret_cast<void*>(call.action.handler));
  handler(call.info->si_signo, call.info, call.context);
}

void call_handler_on_its_stack(void* argument) {
  const std::uintptr_t top = static_cast<HandlerCall*>(argument)->alternate_stack;
  top == 0 ? call_handler(argument) : cpu::call_on_stack(top, call_handler, argument);
}

std::uintptr_t alternate_stack_for(Thread& self, const SignalAction& action, std::uintptr_t from) {
  return (action.flags & SA_ONSTACK) == 0 ? 0 : enter_alternate_stack(self, from);
}

void run_handler_of_fault(int signal, siginfo_t* info, void* context) {
  Thread& self = *(this_thread = &engine->current());
  const SignalSet mask = self.inherited.blocked_signals;
  HandlerCall call{begin_handler(self, signal), info, context};
  call_handler(&call);
  self.inherited.blocked_signals = mask;
  deliver_signals(self, {});
}

void run_handler(Thread& self, siginfo_t& info, Caller caller) {
  ucontext_t context{};
  std::memcpy(&context.uc_sigmask, &self.inherited.blocked_signals, sizeof(SignalSet));
  // This is inside the instruction of a system call, by which glibc knows that it may cancel one.
  if (caller) cpu::set_program_counter(&context, caller.return_address() - 1);
  // glibc's handler cancels the thread if it can, and cleanup handlers must then not be cancelled
  // too.
  const bool was_requested =
      info.si_signo == kFirstQueued && std::exchange(self.is_cancel_requested, false);
  HandlerCall call{begin_handler(self, info.si_signo), &info, &context};
  call.alternate_stack =
      alternate_stack_for(self, call.action, reinterpret_cast<std::uintptr_t>(&call));
  call_as_if_from(caller, call_handler_on_its_stack, &call);
  self.is_cancel_requested |= was_requested;
  std::memcpy(&self.inherited.blocked_signals, &context.uc_sigmask, sizeof(SignalSet));
  self.restarts_call = (call.action.flags & SA_RESTART) != 0;
}

}  // namespace

const Object& signals_object() { return signals->object; }

const SignalAction& action_of(int signal) {
  std::optional<SignalAction>& action = signals->actions[signal];
  if (action) return *action;
  // It may have been inherited, or set by a library's constructor before the run.
  native(SYS_rt_sigaction, signal, nullptr, &action.emplace(), sizeof(SignalSet));
  if (engine->modules().in_runtime(reinterpret_cast<std::uintptr_t>(action->handler)))
    action = SignalAction();
  return *action;
}

void set_action(const Thread& self, int signal, const SignalAction& action) {
  enter_process_model();
  signals->actions[signal] = action;
  signals->object.release(self, signal);
  if (is_ignored(signal))
    std::erase_if(signals->pending,
                  [&](const PendingSignal& pending) { return pending.info.si_signo == signal; });
}

siginfo_t own_signal(int signal, int code) {
  siginfo_t info{};
  info.si_signo = signal;
  info.si_code = code;
  info.si_pid = process_id;
  info.si_uid = static_cast<uid_t>(native(SYS_getuid));
  return info;
}

void send_signal(const siginfo_t& info, Thread* target, Sender sender) {
  enter_process_model();
  Thread& self = engine->current();
  const int signal = info.si_signo;
  Thread* receiver = target != nullptr ? target : choose_receiver(signal, sender);
  if (sender <= Sender::timer)
    engine->emit(self, kill_value(signal, receiver == nullptr ? kNone : receiver->index));
  if (sender != Sender::process) signals->object.release(self, signal);

  const bool is_handled = receiver != nullptr && (handled_by(*receiver) & bit_of(signal)) != 0;
  if (is_handled && is_ignored(signal)) return;
  if (is_handled && action_of(signal).handler == SIG_DFL) {
    note_fatal_signal(signal);
    if (sender == Sender::timer || sender == Sender::process)
      engine->endings().fail_if_stuck(sender == Sender::timer ? &self : nullptr);
    take_default_action(signal);
  }
  const auto same = std::ranges::find_if(signals->pending, [&](const PendingSignal& pending) {
    const bool is_of_same_timer = info.si_code == SI_TIMER && pending.info.si_code == SI_TIMER &&
                                  pending.info.si_timerid == info.si_timerid;
    return pending.info.si_signo == signal && (signal < kFirstQueued || is_of_same_timer) &&
           (target == nullptr ? pending.is_for_process
                              : !pending.is_for_process && pending.receiver == target->index);
  });
  if (same != signals->pending.end()) {
    if (info.si_code == SI_TIMER && same->info.si_code == SI_TIMER)
      same->info.si_overrun = static_cast<int>(
          std::min<long>(long{same->info.si_overrun} + 1 + info.si_overrun, INT_MAX));
    return;
  }
  signals->pending.push_back(
      {info, receiver == nullptr ? kNone : receiver->index, target == nullptr});
  const bool is_running = receiver == &self && self.turn.blocked_at == kNever;
  if (is_handled && !is_running)
    engine->interrupts().raise(*receiver, EventKind::signal, signals->handlers.address());
  wake_ready_waiters();
}

SignalSet pending_signals(const Thread& thread) {
  SignalSet set = 0;
  for (const PendingSignal& pending : signals->pending)
    set |= is_for(pending, thread) ? bit_of(pending.info.si_signo) : 0;
  return set;
}

std::optional<siginfo_t> take_signal(const Thread& self, SignalSet set) {
  set &= pending_signals(self);
  if (set == 0) return std::nullopt;
  const int signal = std::countr_zero(set) + 1;
  const auto found = std::ranges::find_if(signals->pending, [&](const PendingSignal& pending) {
    return pending.info.si_signo == signal && is_for(pending, self);
  });
  const siginfo_t info = found->info;
  signals->pending.erase(found);
  if (info.si_code == SI_TIMER) note_delivery(info);
  signals->object.acquire(self, signal);
  return info;
}

void await_signals(const Thread& self, SignalSet set) {
  signals->awaited.erase(self.index);
  if (set != 0) signals->awaited[self.index] = set;
}

bool has_signal_for(const Thread& thread) {
  return signals.exists() && !signals->pending.empty() &&
         (pending_signals(thread) & handled_by(thread)) != 0;
}

bool deliver_signals(Thread& self, Caller caller, bool is_in_step) {
  bool has_handled = false;
  for (; is_in_step || has_signal_for(self); is_in_step = false) {
    if (!is_in_step) engine->step(self, EventKind::signal, signals->handlers.address(), caller);
    std::optional<siginfo_t> info = take_signal(self, handled_by(self));
    engine->emit(self, info ? static_cast<std::uint64_t>(info->si_signo) : 0);
    if (!info || is_ignored(info->si_signo)) continue;
    if (action_of(info->si_signo).handler == SIG_DFL) take_default_action(info->si_signo);
    run_handler(self, *info, caller);
    has_handled = true;
  }
  return has_handled;
}

void deliver_fault(Thread& self, int signal, siginfo_t* info, void* context) {
  const SignalAction& action = action_of(signal);
  if (action.handler == SIG_DFL || action.handler == SIG_IGN ||
      (self.inherited.blocked_signals & bit_of(signal)) != 0)
    return;
  engine->set_up().forbid_checkpoints();
  const std::uintptr_t interrupted = cpu::free_top_of_stack(context);
  const std::uintptr_t alternate = alternate_stack_for(self, action, interrupted);
  this_thread = nullptr;  // If the frame does not fit, that fault ends the run.
  cpu::move_signal_to(alternate != 0 ? alternate : interrupted, run_handler_of_fault, info,
                      context);
}

void forget_pending_signals() {
  signals->pending.clear();
  signals->awaited.clear();
}

IgnoredForChild::IgnoredForChild() {
  for (int signal = 1; signal <= kHighestSignal; ++signal) {
    const std::optional<SignalAction>& action = signals->actions[signal];
    if (!action || action->handler != SIG_IGN || signal == SIGCHLD) continue;
    SignalAction& real = real_actions_.emplace_back(signal, SignalAction()).second;
    native(SYS_rt_sigaction, signal, &*action, &real, sizeof(SignalSet));
  }
}

IgnoredForChild::~IgnoredForChild() {
  for (const auto& [signal, action] : real_actions_)
    native(SYS_rt_sigaction, signal, &action, nullptr, sizeof(SignalSet));
}

void catch_real_signals() {
  const Unobserved unobserved;
  struct sigaction action {};
  action.sa_handler = [](int signal) { real_signals |= bit_of(signal); };
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  for (int signal = 1; signal <= kHighestSignal; ++signal) {
    const bool is_of_users = signal == SIGHUP || signal == SIGINT || signal == SIGQUIT ||
                             signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGALRM ||
                             signal == SIGTERM || signal == SIGWINCH || signal >= SIGRTMIN;
    // One that is ignored from the start stays so, for the programs that the test starts.
    if (is_of_users && action_of(signal).handler != SIG_IGN) ::sigaction(signal, &action, nullptr);
  }
}

SignalSet take_real_signals() { return real_signals.exchange(0); }

}  // namespace stressmin::kernel
