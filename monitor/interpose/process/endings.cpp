// Exits, failed assertions, uncaught exceptions and crashes.

#include "monitor/interpose/process/endings.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <stdio_ext.h>
#include <sys/wait.h>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <typeinfo>

#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/run_local.hpp"
#include "monitor/engine/thread_exit.hpp"
#include "monitor/interpose/process/traps.hpp"
#include "monitor/interpose/real.hpp"
#include "monitor/kernel/processes/ending.hpp"
#include "monitor/kernel/processes/turns.hpp"
#include "monitor/kernel/signals/delivery.hpp"
#include "os/system_call_name.hpp"
#include "trace/names.hpp"

extern "C" FILE* _IO_list_all;

namespace stressmin {
namespace {

constexpr std::array kCaughtSignals = {SIGSEGV, SIGBUS,  SIGFPE, SIGILL,         SIGABRT,
                                       SIGTRAP, SIGPIPE, SIGSYS, kWatchdogSignal};

/// This remembers where exit was called, since the status counts only after the exit handlers.
struct ExitCall {
  CallStackIndex call_stack = kNone;
};

constinit RunLocal<ExitCall, AtCheckpoint::is_copied> exit_call;

[[noreturn]] void end_with_status(int status) {
  kernel::end_with_status(*this_thread, status, exit_call->call_stack);
}

/// This is registered before anything of the test's, so it runs last.
void after_exit_handlers(int status, void* /*argument*/) {
  if (this_thread == nullptr) return;
  // Like `exit`, this takes no lock, for a thread may have that while it waits for input.
  for (FILE* stream = _IO_list_all; stream != nullptr; stream = stream->_chain) {
    if (::__fpending(stream) > 0) ::fflush_unlocked(stream);
  }
  end_with_status(status);
}

[[noreturn]] void exit_from(Thread& self, int status, CallStackIndex call_stack) {
  exit_call->call_stack = call_stack;
  destroy_thread_locals(self);
  engine->analysis().note_implied(self, EventKind::acquire, &exit_call);
  REAL(exit)(status);
  __builtin_unreachable();
}

/// Calls a function that prints a message and aborts, only for the sake of the message.
void in_copy_of_process(const auto& print_and_abort) {
  const kernel::Unobserved unobserved;
  const pid_t copy = ::_Fork();
  if (copy != 0) {
    ::waitpid(copy, nullptr, 0);
    return;
  }
  static_cast<void>(std::signal(SIGABRT, [](int /*signal*/) { ::_exit(0); }));
  print_and_abort();
}

constinit std::terminate_handler library_terminate = nullptr;

[[noreturn]] void on_terminate() {
  if (this_thread == nullptr) std::abort();
  this_thread = nullptr;
  // The parent of a death test may look for the library's own words.
  if (kernel::is_child()) in_copy_of_process(library_terminate);
  const std::type_info* type = abi::__cxa_current_exception_type();
  if (type == nullptr) {
    engine->endings().fail(
        {.kind = FailureKind::crash,
         .variety = "terminate",
         .message = "std::terminate was called without an exception, as when a joinable "
                    "std::thread is destroyed"});
  }
  const char* plain = abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr);
  Failure failure{.kind = FailureKind::exception,
                  .variety = plain == nullptr ? type->name() : plain};
  failure.message = "uncaught " + failure.variety;
  try {
    throw;
  } catch (const std::exception& exception) {
    failure.message.append(": ").append(exception.what());
  } catch (const char* text) {
    failure.message.append(": ").append(text);
  } catch (...) {  // its type is all that can be said
  }
  engine->endings().fail(std::move(failure));
}

[[noreturn]] void on_watchdog() {
  const Limits& limits = engine->plan().limits;
  const long call = std::exchange(engine->status().blocking_call, -1);
  const std::string message =
      (call < 0 ? "no hook was reached"
                : "the system call " + system_call_name(call) + " blocked") +
      " for " + std::to_string(limits.watchdog.count()) + " ms";
  if (limits.watchdog_fails_test)
    engine->endings().fail({.kind = FailureKind::timeout, .message = message});
  if (call >= 0) {
    engine->endings().give_up(
        Ending::watchdog,
        "the watchdog ended a run: " + message +
            ", waiting for something that stressmin does not control; raise --watchdog "
            "if it takes that long, or use --fail-on timeout");
  }
  const char* advice = std::ranges::any_of(engine->modules().all(), &Module::foreign)
                           ? "a spin loop or a long computation; make a flag atomic, watch a "
                             "binary with --watch-memory or --watch-library"
                           : "a loop on a plain variable; make the flag atomic";
  engine->endings().give_up(Ending::watchdog, "the watchdog ended a run: " + message + ", as in " +
                                                  advice +
                                                  ", raise --watchdog, or use --fail-on timeout");
}

Failure describe_crash(int signal, const siginfo_t& info) {
  const auto address = reinterpret_cast<std::uintptr_t>(info.si_addr);
  const Thread& thread = engine->current();
  const bool is_fault = (signal == SIGSEGV || signal == SIGBUS) && info.si_code > 0;
  if (is_fault && address < thread.stack.low &&
      ThreadContextPool::context_with_stack_at(address) == thread.context) {
    return {.kind = FailureKind::crash, .diagnosis = {Fault::stack_overflow}};
  }
  Failure failure = kernel::failure_by_signal(signal);
  if (is_fault && address < kPageSize && info.si_code != SI_KERNEL) {
    failure.message += " through a null pointer";
  }
  return failure;
}

void on_signal(int signal, siginfo_t* info, void* context) {
  if (signal == SIGSYS ? cpu::redirect_trap(*info, context) : cpu::recover_from_peek(context))
    return;
  // The model raises this one for the thread, if the write has been one of its own.
  if (signal == SIGPIPE && cpu::can_trap()) return;
  if (signal == kWatchdogSignal && kernel::pass_on_to_running_process(signal)) return;
  if (engine == nullptr || !engine->is_running()) {
    if (signal == kWatchdogSignal && ::getpid() == ::getpgrp()) end_process_group();
    if (signal == kWatchdogSignal) return;
    release_endings();
    static_cast<void>(std::raise(signal));
    return;
  }
  const bool is_fault = signal != kWatchdogSignal && info->si_code > 0;
  if (is_fault && this_thread != nullptr)
    kernel::deliver_fault(*this_thread, signal, info, context);
  this_thread = nullptr;
  engine->endings().keep_first_failure();
  if (signal != kWatchdogSignal) kernel::note_fatal_signal(signal);
  leave_trampoline(context);
  // A call that is not modelled, and has blocked until the time ran out, is named all the same.
  const WorkerStatus& status = engine->status();
  const bool is_stuck =
      status.blocking_call >= 0 &&
      static_cast<std::size_t>(status.blocking_call) < status.unknown_calls.size() &&
      status.unknown_calls[static_cast<std::size_t>(status.blocking_call)];
  if (signal == kWatchdogSignal && status.must_stop && is_stuck) {
    engine->endings().give_up(Ending::watchdog,
                              "the time ran out while a run was blocked in the system call " +
                                  system_call_name(status.blocking_call) +
                                  ", which stressmin does not control");
  }
  if (signal == kWatchdogSignal && status.must_stop) engine->endings().stop();
  if (signal == kWatchdogSignal) on_watchdog();
  if (engine->modules().find(cpu::program_counter(context)) == kNone)
    cpu::return_to_caller(context);
  engine->endings().fail(describe_crash(signal, *info));
}

}  // namespace

void catch_endings() {
  // An overflowed stack has no room for the handler.
  alignas(16) static constinit std::array<std::byte, 256 * 1024> handler_stack{};
  const stack_t stack{.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  ::sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;  // the handler never returns
  for (const int signal : kCaughtSignals) ::sigaction(signal, &action, nullptr);
  library_terminate = std::set_terminate(on_terminate);
}

void catch_exit() { ::on_exit(after_exit_handlers, nullptr); }

void release_endings() {
  for (const int signal : kCaughtSignals) static_cast<void>(std::signal(signal, SIG_DFL));
}

void end_process_group() {
  kernel::end_other_processes();
  if (::getpid() == ::getpgrp()) ::kill(0, SIGKILL);
  ::_exit(2);
}

void unmask_endings(sigset_t& mask) {
  for (const int signal : kCaughtSignals) {
    if (signal != SIGPIPE) ::sigdelset(&mask, signal);
  }
}

void return_from_main(int status, const void* main) {
  if (this_thread == nullptr) std::exit(status);
  EventRecorder* recorder = status == 0 ? nullptr : engine->recorder();
  exit_from(*this_thread, status,
            recorder == nullptr ? kNone : recorder->call_stacks().at_function(main));
}

STRESSMIN_EXPORT void exit(int status) noexcept {
  if (this_thread == nullptr) REAL(exit)(status);
  EventRecorder* recorder = status == 0 ? nullptr : engine->recorder();
  exit_from(*this_thread, status,
            recorder == nullptr ? kNone : recorder->call_stacks().capture().index);
}

STRESSMIN_EXPORT void _exit(int status) {
  if (this_thread == nullptr) REAL(_exit)(status);
  end_with_status(status);
}

/// A handler may rely on what its thread had done when it was registered.
STRESSMIN_EXPORT int __cxa_atexit(void (*handler)(void*), void* argument, void* module) noexcept {
  if (this_thread != nullptr)
    engine->analysis().note_implied(*this_thread, EventKind::release, &exit_call);
  return REAL(__cxa_atexit)(handler, argument, module);
}

STRESSMIN_EXPORT void _Exit(int status) noexcept { _exit(status); }

STRESSMIN_EXPORT __attribute__((noreturn)) void __assert_fail(const char* condition,
                                                              const char* file, unsigned line,
                                                              const char* function) noexcept {
  if (this_thread == nullptr) REAL(__assert_fail)(condition, file, line, function);
  if (kernel::is_child())
    in_copy_of_process([&] { REAL(__assert_fail)(condition, file, line, function); });
  engine->endings().fail({.kind = FailureKind::assertion,
                          .message = condition,
                          .location = std::string(file_name(file)) + ':' + std::to_string(line)});
}

}  // namespace stressmin
