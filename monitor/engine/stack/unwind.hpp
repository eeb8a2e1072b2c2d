#pragma once

#include <cstdint>
#include <span>

#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/context/thread_context_pool.hpp"
#include "monitor/engine/stack/caller.hpp"

// Walking the running thread's stack with the compiler's unwinder: exact, and about a microsecond
// for each few frames.

namespace stressmin {

struct StackFrame {
  std::uintptr_t return_address = 0;  // for an interrupted frame, its next instruction plus one
  std::uintptr_t slot = 0;            // where that address is kept
  bool interrupted = false;           // by a signal
  std::uintptr_t frame_pointer = 0;  // what that register holds in the function that is returned to
};

/// Fills `frames` from `start` outwards, or from here without a start. Returns the part filled.
std::span<StackFrame> unwind(Caller start, std::span<StackFrame> frames);

/// Returns the registers of the running thread's frame whose return address is at `slot`.
cpu::SavedRegisters registers_at(std::uintptr_t slot);

/// Calls `function` such that unwinding goes from it straight to `caller`.
void call_as_if_from(Caller caller, void (*function)(void*), void* argument);

/// Returns a hash of all that the running thread holds in its registers and on its stack, as of
/// `caller`.
std::uint64_t hash_thread_state(Caller caller, Stack stack);

}  // namespace stressmin
