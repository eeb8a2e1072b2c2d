// Exits, failed assertions, uncaught exceptions and crashes.

#include "interpose/process/endings.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <typeinfo>

#include "interpose/process/traps.hpp"
#include "interpose/real.hpp"
#include "monitor/context/cpu.hpp"
#include "monitor/run_local.hpp"
#include "monitor/thread_exit.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

constexpr std::array kCaughtSignals = {SIGSEGV, SIGBUS,  SIGFPE, SIGILL,         SIGABRT,
                                       SIGTRAP, SIGPIPE, SIGSYS, kWatchdogSignal};

/// This remembers where exit was called, since the status counts only after the exit handlers.
struct ExitCall {
  CallStackIndex call_stack = kNone;
};

constinit RunLocal<ExitCall> exit_call;

[[noreturn]] void end_with_status(int status) {
  status &= 0xff;
  const CallStackIndex call_stack = exit_call->call_stack;
  engine->step_to_exit(*this_thread);
  if (status == 0) engine->pass();
  const std::string text = "status " + std::to_string(status);
  engine->fail({.kind = FailureKind::exit,
                .variety = text,
                .message = "exited with " + text,
                .call_stack = call_stack});
}

/// This is registered before anything of the test's, so it runs last.
void after_exit_handlers(int status, void* /*argument*/) {
  if (this_thread == nullptr) return;
  static_cast<void>(std::fflush(nullptr));
  end_with_status(status);
}

[[noreturn]] void exit_from(Thread& self, int status, CallStackIndex call_stack) {
  exit_call->call_stack = call_stack;
  destroy_thread_locals(self);
  REAL(exit)(status);
  __builtin_unreachable();
}

[[noreturn]] void on_terminate() {
  if (this_thread == nullptr) std::abort();
  this_thread = nullptr;
  const std::type_info* type = abi::__cxa_current_exception_type();
  if (type == nullptr) {
    engine->fail({.kind = FailureKind::crash,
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
  engine->fail(std::move(failure));
}

[[noreturn]] void on_watchdog() {
  const Limits& limits = engine->plan().limits;
  const std::string message =
      "no hook was reached for " + std::to_string(limits.watchdog.count()) + " ms";
  if (limits.watchdog_fails_test) engine->fail({.kind = FailureKind::timeout, .message = message});
  const char* advice =
      std::ranges::any_of(engine->modules().all(), &Module::foreign)
          ? "a spin loop, a long computation or a call that blocks; make a flag atomic, watch a "
            "binary with --watch-memory or --watch-library"
          : "a loop on a plain variable or a call that blocks; make the flag atomic";
  engine->give_up(Ending::watchdog, "the watchdog ended a run: " + message + ", as in " + advice +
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
  Failure failure{.kind = FailureKind::crash,
                  .variety = std::string("SIG") + ::sigabbrev_np(signal)};
  failure.message = failure.variety + " (" + ::sigdescr_np(signal) + ")";
  if (is_fault && address < kPageSize && info.si_code != SI_KERNEL) {
    failure.message += " through a null pointer";
  }
  return failure;
}

void on_signal(int signal, siginfo_t* info, void* context) {
  if (cpu::recover_from_peek(context)) return;
  if (engine == nullptr || !engine->is_running()) {
    if (signal == kWatchdogSignal && ::getpid() == ::getpgrp()) end_process_group();
    if (signal == kWatchdogSignal) return;
    release_endings();
    static_cast<void>(std::raise(signal));
    return;
  }
  this_thread = nullptr;
  engine->keep_first_failure();
  leave_trampoline(context);
  if (signal == kWatchdogSignal && engine->status().must_stop) engine->stop();
  if (signal == kWatchdogSignal) on_watchdog();
  if (engine->modules().find(cpu::program_counter(context)) == kNone)
    cpu::return_to_caller(context);
  engine->fail(describe_crash(signal, *info));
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
  std::set_terminate(on_terminate);
}

void catch_exit() { ::on_exit(after_exit_handlers, nullptr); }

void release_endings() {
  for (const int signal : kCaughtSignals) static_cast<void>(std::signal(signal, SIG_DFL));
}

void end_process_group() {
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

STRESSMIN_EXPORT void _Exit(int status) noexcept { _exit(status); }

STRESSMIN_EXPORT __attribute__((noreturn)) void __assert_fail(const char* condition,
                                                              const char* file, unsigned line,
                                                              const char* function) noexcept {
  if (this_thread == nullptr) REAL(__assert_fail)(condition, file, line, function);
  engine->fail({.kind = FailureKind::assertion,
                .message = condition,
                .location = std::string(file_name(file)) + ':' + std::to_string(line)});
}

}  // namespace stressmin
