#pragma once

#include <array>
#include <csignal>
#include <cstdint>

#include "monitor/engine/context/cpu.hpp"

// The net under the interposers. With Syscall User Dispatch, which Linux has had since 5.11, every
// system call of a run comes here, whether libc makes it inside itself or the program does in
// assembly. The signal handler only turns it into an ordinary function call on the thread's own
// stack, so the thread can wait in it, be unwound from it, and have its call stack read.

namespace stressmin::cpu {

/// The registers of a system call. The assembly code depends on this layout.
struct TrappedCall {
  long number;
  std::array<long, 6> arguments;
  SavedRegisters saved;
  std::uintptr_t resume_at;  // This is the slot of a Caller.
};

using TrapHandler = long (*)(const TrappedCall& call);

/// Returns whether the kernel and the processor can trap system calls.
bool can_trap();

/// Makes this process trap while `traps_system_calls` is set. Neither `fork` nor `exec` keeps that.
void arm_trap(TrapHandler handler);

/// The handler of SIGSYS calls this. If the signal is a trapped call, it arranges for the
/// TrapHandler to be called once the signal handler has returned.
bool redirect_trap(const siginfo_t& info, void* signal_context);

/// Makes a `clone` whose child goes on at the trapped call, on the stack that the call gives.
long clone_onto_stack(const TrappedCall& call);

/// Returns 0 from the trapped call, on another stack.
[[noreturn]] void return_onto_stack(const TrappedCall& call, std::uintptr_t stack);

/// Calls `function` such that unwinders take the frame whose return address is at `slot` for its
/// caller. Cancellation could not unwind through the runtime's frames, which are `noexcept`.
void call_as_if_from(std::uintptr_t return_address, std::uintptr_t slot,
                     const SavedRegisters& registers, void (*function)(void*), void* argument);

/// Lets system calls through for as long as it lives.
class TrapPause {
 public:
  TrapPause() : was_trapping_(traps_system_calls) { traps_system_calls = 0; }
  TrapPause(const TrapPause&) = delete;
  TrapPause& operator=(const TrapPause&) = delete;
  ~TrapPause() { traps_system_calls = was_trapping_; }

 private:
  char was_trapping_;
};

}  // namespace stressmin::cpu
