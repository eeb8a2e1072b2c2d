#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unwind.h>

#include <algorithm>
#include <cfenv>
#include <cstring>

#include "monitor/engine/context/cpu.hpp"
#include "trace/hash.hpp"

extern "C" {
std::uint64_t stressmin_peek(std::uintptr_t address, std::size_t size);
bool stressmin_is_readable(std::uintptr_t address);
void stressmin_peek_failed();
void stressmin_call_as_outermost(void (*function)(void*), void* argument);
void stressmin_call_on_stack(std::uintptr_t top, void (*function)(void*), void* argument);
}

asm(R"(
  .pushsection .text
  .type stressmin_peek, @function
stressmin_peek:
  .cfi_startproc
  cmpq $4, %rsi
  ja 8f
  je 4f
  cmpq $2, %rsi
  je 2f
  movzbl (%rdi), %eax
  ret
2:
  movzwl (%rdi), %eax
  ret
4:
  movl (%rdi), %eax
  ret
8:
  movq (%rdi), %rax
  ret
stressmin_is_readable:
  movzbl (%rdi), %eax
  movl $1, %eax
  ret
stressmin_peek_failed:
  xorl %eax, %eax
  ret
  .cfi_endproc
  .size stressmin_peek, . - stressmin_peek

  .type stressmin_call_as_outermost, @function
stressmin_call_as_outermost:
  .cfi_startproc
  .cfi_undefined rip
  pushq %rbp
  .cfi_adjust_cfa_offset 8
  movq %rdi, %rax
  movq %rsi, %rdi
  call *%rax
  popq %rbp
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc
  .size stressmin_call_as_outermost, . - stressmin_call_as_outermost

  .type stressmin_call_on_stack, @function
stressmin_call_on_stack:
  .cfi_startproc
  pushq %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_offset rbp, -16
  movq %rsp, %rbp
  .cfi_def_cfa_register rbp
  andq $-16, %rdi
  movq %rdi, %rsp
  movq %rdx, %rdi
  call *%rsi
  leave
  .cfi_def_cfa rsp, 8
  ret
  .cfi_endproc
  .size stressmin_call_on_stack, . - stressmin_call_on_stack

  .irp name, peek, is_readable, peek_failed, call_as_outermost, call_on_stack
  .globl stressmin_\name
  .hidden stressmin_\name
  .endr
  .popsection
)");

namespace stressmin::cpu {
namespace {

const bool kCanWriteFsBase = (::getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) != 0;

greg_t& register_of(void* signal_context, int number) {
  return static_cast<ucontext_t*>(signal_context)->uc_mcontext.gregs[number];
}

}  // namespace

std::uintptr_t thread_pointer() {
  std::uintptr_t value = 0;
  asm volatile("movq %%fs:0, %0" : "=r"(value));
  return value;
}

void set_thread_pointer(std::uintptr_t value) {
  if (kCanWriteFsBase) {
    asm volatile("wrfsbase %0" : : "r"(value) : "memory");
  } else {
    system_call(SYS_arch_prctl, {ARCH_SET_FS, static_cast<long>(value)});
  }
}

std::uint16_t x87_flags() {
  std::uint16_t status = 0;
  asm volatile("fnstsw %0" : "=a"(status));
  return status & 0xff;
}

void set_x87_flags(std::uint16_t flags) {
  std::fenv_t environment;
  asm volatile("fnstenv %0" : "=m"(environment));
  environment.__status_word = (environment.__status_word & 0xff00) | flags;
  asm volatile("fldenv %0" : : "m"(environment));
}

std::span<std::byte> module_storage_table(std::uintptr_t thread_pointer) {
  // The control block's second word points at entry 0. Entry -1 holds the highest index.
  constexpr std::size_t kEntrySize = 16;
  std::byte* first = reinterpret_cast<std::byte**>(thread_pointer)[1] - kEntrySize;
  return {first, (*reinterpret_cast<std::size_t*>(first) + 2) * kEntrySize};
}

void call_as_outermost(void (*function)(void*), void* argument) {
  stressmin_call_as_outermost(function, argument);
}

void call_on_stack(std::uintptr_t top, void (*function)(void*), void* argument) {
  stressmin_call_on_stack(top, function, argument);
}

std::uintptr_t free_top_of_stack(const void* signal_context) {
  constexpr std::uintptr_t kUsedBelowPointer = 128;
  return static_cast<std::uintptr_t>(register_of(const_cast<void*>(signal_context), REG_RSP)) -
         kUsedBelowPointer;
}

// The frame is a return address, the context, the information, and the floating-point registers.
// Those have to stay aligned, and their last bytes say how far they are extended.
void move_signal_to(std::uintptr_t top, void (*handler)(int, siginfo_t*, void*), siginfo_t* info,
                    void* signal_context) {
  constexpr std::uintptr_t kAlignment = 64;
  const _libc_fpstate* registers = static_cast<ucontext_t*>(signal_context)->uc_mcontext.fpregs;
  const auto* extent = reinterpret_cast<const _fpx_sw_bytes*>(registers + 1) - 1;
  const std::uintptr_t begin = reinterpret_cast<std::uintptr_t>(signal_context) - sizeof(void*);
  const std::uintptr_t end =
      reinterpret_cast<std::uintptr_t>(registers) +
      (extent->magic1 == FP_XSTATE_MAGIC1 ? extent->extended_size : sizeof *registers);
  const std::uintptr_t shift = (top - end) & -kAlignment;
  const auto moved = [&]<class T>(const T* old) {
    return reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(old) + shift);
  };
  std::memcpy(reinterpret_cast<void*>(begin + shift), reinterpret_cast<void*>(begin), end - begin);
  ucontext_t* context = moved(static_cast<ucontext_t*>(signal_context));
  context->uc_mcontext.fpregs = moved(registers);
  asm volatile("movq %0, %%rsp; jmp *%1"
               :
               : "c"(begin + shift), "a"(handler), "D"(info->si_signo), "S"(moved(info)),
                 "d"(context)
               : "memory");
  __builtin_unreachable();
}

std::uint64_t peek(std::uintptr_t address, std::size_t size) {
  return stressmin_peek(address, size);
}

bool is_readable(std::uintptr_t address) { return stressmin_is_readable(address); }

bool recover_from_peek(void* signal_context) {
  greg_t& pc = register_of(signal_context, REG_RIP);
  const auto failed = reinterpret_cast<greg_t>(&stressmin_peek_failed);
  if (pc < reinterpret_cast<greg_t>(&stressmin_peek) || pc >= failed) return false;
  pc = failed;
  return true;
}

std::uintptr_t program_counter(const void* signal_context) {
  return static_cast<std::uintptr_t>(
      static_cast<const ucontext_t*>(signal_context)->uc_mcontext.gregs[REG_RIP]);
}

void set_program_counter(void* signal_context, std::uintptr_t value) {
  register_of(signal_context, REG_RIP) = static_cast<greg_t>(value);
}

void return_to_caller(void* signal_context) {
  greg_t& sp = register_of(signal_context, REG_RSP);
  register_of(signal_context, REG_RIP) =
      static_cast<greg_t>(peek(static_cast<std::uintptr_t>(sp), sizeof sp)) - 1;
  sp += sizeof sp;
}

SavedRegisters saved_registers(_Unwind_Context* frame) {
  SavedRegisters registers = {3, 6, 12, 13, 14, 15};  // DWARF's numbers of rbx, rbp, r12 to r15
  for (std::uint64_t& each : registers) each = _Unwind_GetGR(frame, static_cast<int>(each));
  return registers;
}

std::uintptr_t frame_pointer(_Unwind_Context* frame) { return _Unwind_GetGR(frame, 6); }

[[gnu::target("cx16")]] Word128 compare_and_swap(volatile Word128* address, Word128 expected,
                                                 Word128 desired) {
  return __sync_val_compare_and_swap(address, expected, desired);
}

long system_call(long number, const std::array<long, 6>& arguments) {
  const auto [a, b, c, d, e, f] = arguments;
  const bool is_trapping = traps_system_calls != 0;
  if (is_trapping) traps_system_calls = 0;
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  if (is_trapping) traps_system_calls = 1;
  return number;
}

}  // namespace stressmin::cpu
