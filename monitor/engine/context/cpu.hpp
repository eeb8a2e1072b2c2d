#pragma once

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <span>

// All that depends on the processor. A port supplies one more cpu_*.cpp.

struct _Unwind_Context;  // NOLINT(bugprone-reserved-identifier): the unwinder's own name

namespace stressmin::cpu {

/// Returns the register through which code finds its thread-local storage.
std::uintptr_t thread_pointer();
void set_thread_pointer(std::uintptr_t value);

/// The exceptions that `long double` arithmetic has raised.
std::uint16_t x87_flags();
void set_x87_flags(std::uint16_t flags);

/// glibc's table of a thread's storage for each module (its "dtv").
std::span<std::byte> module_storage_table(std::uintptr_t thread_pointer);

/// Calls `function` such that unwinders see nothing beyond it, as at the start of a real thread.
void call_as_outermost(void (*function)(void*), void* argument);

/// Calls `function` on the stack that ends at `top`.
void call_on_stack(std::uintptr_t top, void (*function)(void*), void* argument);

/// Returns the highest address at which a handler's frames may end, on the interrupted stack.
std::uintptr_t free_top_of_stack(const void* signal_context);

/// Moves the kernel's frame of the signal in progress to the stack that ends at `top`, and calls
/// `handler` there as the kernel would. To return from that ends the signal.
[[noreturn]] void move_signal_to(std::uintptr_t top, void (*handler)(int, siginfo_t*, void*),
                                 siginfo_t* info, void* signal_context);

/// Reads 1, 2, 4 or 8 bytes that may not be mapped, and gives 0 if they are not.
std::uint64_t peek(std::uintptr_t address, std::size_t size);
bool is_readable(std::uintptr_t address);

/// A fault handler calls this: if the fault came from one of those two, arranges for that to
/// return.
bool recover_from_peek(void* signal_context);

std::uintptr_t program_counter(const void* signal_context);
void set_program_counter(void* signal_context, std::uintptr_t value);

/// After a call through a bad pointer, puts the context back at the call.
void return_to_caller(void* signal_context);

/// The registers that a frame keeps across calls. harness/gdb/gdb.py has their names, in this
/// order.
using SavedRegisters = std::array<std::uint64_t, 6>;
SavedRegisters saved_registers(_Unwind_Context* frame);
std::uintptr_t frame_pointer(_Unwind_Context* frame);

__extension__ using Word128 = unsigned __int128;

/// Makes a real atomic compare-and-swap of 16 bytes. Returns what was there.
Word128 compare_and_swap(volatile Word128* address, Word128 expected, Word128 desired);

/// While this is 1, the kernel turns the system calls of a process that has asked for it into
/// SIGSYS. See trap.hpp.
inline constinit volatile char traps_system_calls = 0;

/// Makes a system call that neither an interposer nor the trap sees. Returns -errno on failure.
long system_call(long number, const std::array<long, 6>& arguments = {});

}  // namespace stressmin::cpu
