#include "monitor/interpose/process/traps.hpp"

#include <csignal>

#include "monitor/engine/context/cpu.hpp"
#include "monitor/interpose/real.hpp"

namespace stressmin {
namespace {

constinit const Trampolines* known_trampolines = nullptr;

/// What becomes of a SIGILL that is no trap.
constinit struct sigaction other_handler {};

bool is_modelled() { return this_thread != nullptr && cpu::can_trap(); }

void on_trap(int signal, siginfo_t* info, void* context) {
  if (const std::uintptr_t trampoline =
          info->si_code > 0 ? known_trampolines->trampoline_for(cpu::program_counter(context))
                            : 0) {
    return cpu::set_program_counter(context, trampoline);
  }
  if (other_handler.sa_handler != SIG_DFL && other_handler.sa_handler != SIG_IGN) {
    const auto handler = other_handler.sa_sigaction;
    if ((static_cast<unsigned>(other_handler.sa_flags) & SA_RESETHAND) != 0)
      other_handler.sa_handler = SIG_DFL;
    return handler(signal, info, context);
  }
  REAL(sigaction)(signal, &other_handler, nullptr);
  static_cast<void>(std::raise(signal));
}

}  // namespace

void catch_traps(const Trampolines& trampolines) {
  known_trampolines = &trampolines;
  struct sigaction action {};
  action.sa_sigaction = on_trap;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  REAL(sigaction)(SIGILL, &action, &other_handler);
}

bool has_traps() { return known_trampolines != nullptr; }

void leave_trampoline(void* signal_context) {
  if (known_trampolines != nullptr)
    cpu::set_program_counter(signal_context,
                             known_trampolines->original_of(cpu::program_counter(signal_context)));
}

// Where the model does not keep the handlers, a program's own of SIGILL comes after the traps.

STRESSMIN_EXPORT int sigaction(int number, const struct sigaction* action,
                               struct sigaction* previous) noexcept {
  if (!has_traps() || is_modelled()) return REAL(sigaction)(number, action, previous);
  struct sigaction allowed = action == nullptr ? other_handler : *action;
  ::sigdelset(&allowed.sa_mask, SIGILL);
  if (number != SIGILL)
    return REAL(sigaction)(number, action == nullptr ? nullptr : &allowed, previous);
  if (previous != nullptr) *previous = other_handler;
  other_handler = allowed;
  return 0;
}

#define STRESSMIN_SIGNAL_FUNCTION(name)                                                        \
  STRESSMIN_EXPORT sighandler_t name(int number, sighandler_t handler) noexcept {              \
    if (!has_traps() || number != SIGILL || is_modelled()) return REAL(name)(number, handler); \
    return std::exchange(other_handler.sa_handler, handler);                                   \
  }

STRESSMIN_SIGNAL_FUNCTION(signal)
STRESSMIN_SIGNAL_FUNCTION(bsd_signal)
STRESSMIN_SIGNAL_FUNCTION(sysv_signal)
STRESSMIN_SIGNAL_FUNCTION(__sysv_signal)  // which is `signal` in strict C

}  // namespace stressmin
