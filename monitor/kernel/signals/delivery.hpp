#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "monitor/kernel/object.hpp"

// Signals are the model's alone. The real process keeps stressmin's handlers and an empty mask,
// whatever the test asks for, and the test's handlers are called as plain functions.

namespace stressmin::kernel {

/// Bit 0 is signal 1.
using SignalSet = std::uint64_t;
inline constexpr int kHighestSignal = 64;

constexpr SignalSet bit_of(int signal) { return SignalSet{1} << (signal - 1); }
constexpr SignalSet blockable(SignalSet set) { return set & ~(bit_of(SIGKILL) | bit_of(SIGSTOP)); }

/// This has the kernel's layout, not libc's.
struct SignalAction {
  sighandler_t handler = SIG_DFL;
  unsigned long flags = 0;
  void* restorer = nullptr;
  SignalSet mask = 0;
};

/// What the steps that concern signals act on.
const Object& signals_object();

const SignalAction& action_of(int signal);
void set_action(const Thread& self, int signal, const SignalAction& action);

/// Returns a signal as this process sends it.
siginfo_t own_signal(int signal, int code);

/// Who sends a signal.
enum class Sender : std::uint8_t {
  thread,   // the running thread, in a `kill` step, which this ends
  timer,    // the thread of the timers, likewise
  kernel,   // a system call of the running thread, whose step has ended
  process,  // another process, between steps
};

/// Makes a signal pending for a thread, or with null for the process, and interrupts the thread
/// that gets it. Among several that could, the scheduler chooses.
void send_signal(const siginfo_t& info, Thread* target, Sender sender);

SignalSet pending_signals(const Thread& thread);

/// Takes the lowest pending signal of the set, without handling it.
std::optional<siginfo_t> take_signal(const Thread& self, SignalSet set);

/// Says which signals the thread is waiting to take in that way.
void await_signals(const Thread& self, SignalSet set);

/// Returns whether a signal is pending that the thread does not block.
bool has_signal_for(const Thread& thread);

/// Handles all such signals, each in a step. With `is_in_step`, the first step has begun already.
/// Returns whether a handler ran.
bool deliver_signals(Thread& self, Caller caller, bool is_in_step = false);

/// Lets the test's handler have a real fault, on a stack of the thread's own, so that it can be
/// preempted. Returns only if there is no handler that can run.
void deliver_fault(Thread& self, int signal, siginfo_t* info, void* context);

/// The child of a fork has no pending signals.
void forget_pending_signals();

/// While this lives, the real process ignores the signals that the test does, which a new program
/// then inherits.
class IgnoredForChild {
 public:
  IgnoredForChild();
  IgnoredForChild(const IgnoredForChild&) = delete;
  IgnoredForChild& operator=(const IgnoredForChild&) = delete;
  ~IgnoredForChild();

 private:
  std::vector<std::pair<int, SignalAction>> real_actions_;
};

/// Has the real signals that other processes send noted. `take_real_signals` returns them.
void catch_real_signals();
SignalSet take_real_signals();

}  // namespace stressmin::kernel
