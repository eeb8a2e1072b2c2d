#include "monitor/engine/context/trap.hpp"

#include <cpuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <algorithm>
#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <utility>

extern "C" {
void stressmin_trapped_call();
long stressmin_clone(const stressmin::cpu::TrappedCall* call);
[[noreturn]] void stressmin_return_onto(const stressmin::cpu::TrappedCall* call,
                                        std::uintptr_t stack);
void stressmin_call_as_if_from(const std::uint64_t* frame, void (*function)(void*), void* argument);
[[gnu::visibility("hidden"),
  gnu::used]] constinit stressmin::cpu::TrapHandler stressmin_on_trapped_call = nullptr;
}

// A system call keeps all registers but rax, rcx and r11, and the 128 bytes below the stack
// pointer. 0xe7 selects x87, SSE, AVX and AVX-512, which xsave puts into 2,688 bytes.
asm(R"(
  .pushsection .text
  .type stressmin_trapped_call, @function
stressmin_trapped_call:
  .cfi_startproc
  .cfi_def_cfa rsp, 0
  .cfi_register rip, rcx
  leaq -128(%rsp), %rsp
  .cfi_adjust_cfa_offset 128
  .irp name, rcx, r15, r14, r13, r12, rbp, rbx, r9, r8, r10, rdx, rsi, rdi, rax
  pushq %\name
  .cfi_adjust_cfa_offset 8
  .endr
  .cfi_offset rip, -136
  .cfi_offset rbx, -184
  movq %rsp, %rbx
  .cfi_def_cfa_register rbx
  subq $2688, %rsp
  andq $-64, %rsp
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movq $0, 512+8*\n(%rsp)
  .endr
  movl $0xe7, %eax
  xorl %edx, %edx
  xsave64 (%rsp)
  movq %rbx, %rdi
  call *stressmin_on_trapped_call(%rip)
  movq %rax, (%rbx)
  movl $0xe7, %eax
  xorl %edx, %edx
  xrstor64 (%rsp)
  movq %rbx, %rsp
  .cfi_def_cfa_register rsp
  .irp name, rax, rdi, rsi, rdx, r10, r8, r9, rbx, rbp, r12, r13, r14, r15
  popq %\name
  .cfi_adjust_cfa_offset -8
  .endr
  ret $128
  .cfi_endproc
  .size stressmin_trapped_call, . - stressmin_trapped_call

  .type stressmin_clone, @function
stressmin_clone:
  .cfi_startproc
  pushq %rbx
  .cfi_adjust_cfa_offset 8
  .cfi_offset rbx, -16
  movq %rdi, %rbx
  movq (%rbx), %rax
  movq 8(%rbx), %rdi
  movq 16(%rbx), %rsi
  movq 24(%rbx), %rdx
  movq 32(%rbx), %r10
  movq 40(%rbx), %r8
  syscall
  movq %rbx, %rdi
  testq %rax, %rax
  jz 1f
  popq %rbx
  .cfi_adjust_cfa_offset -8
  ret
stressmin_return_onto:
  .cfi_undefined rip
  movq %rsi, %rsp
1:
  movq %rdi, %rcx
  .set offset, 8
  .irp name, rdi, rsi, rdx, r10, r8, r9, rbx, rbp, r12, r13, r14, r15
  movq offset(%rcx), %\name
  .set offset, offset + 8
  .endr
  xorl %eax, %eax
  jmp *104(%rcx)
  .cfi_endproc
  .size stressmin_clone, . - stressmin_clone

  # The frame that rbx points to has six registers, a return address and a stack pointer. The
  # escapes say "the CFA is at rbx+56" and "register N is at rbx+offset" in DWARF.
  .type stressmin_call_as_if_from, @function
stressmin_call_as_if_from:
  .cfi_startproc
  pushq %rbx
  .cfi_adjust_cfa_offset 8
  .cfi_offset rbx, -16
  movq %rdi, %rbx
  movq %rdx, %rdi
  .cfi_remember_state
  .cfi_escape 0x0f, 3, 0x73, 56, 0x06
  .set offset, 0
  .irp number, 3, 6, 12, 13, 14, 15, 16
  .cfi_escape 0x10, \number, 2, 0x73, offset
  .set offset, offset + 8
  .endr
  call *%rsi
  .cfi_restore_state
  popq %rbx
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc
  .size stressmin_call_as_if_from, . - stressmin_call_as_if_from

  .irp name, trapped_call, clone, return_onto, call_as_if_from
  .globl stressmin_\name
  .hidden stressmin_\name
  .endr
  .popsection
)");

namespace stressmin::cpu {
namespace {

static_assert(offsetof(TrappedCall, resume_at) == 104);

constexpr long kSetDispatch = 59;  // PR_SET_SYSCALL_USER_DISPATCH
constexpr int kDispatched = 2;     // SYS_USER_DISPATCH

/// Returns glibc's code that returns from a signal handler, whose system call has to pass.
long signal_restorer() {
  struct sigaction action {};
  ::sigaction(SIGSYS, nullptr, &action);
  return reinterpret_cast<long>(action.sa_restorer);
}

}  // namespace

bool can_trap() {
  static const bool can = [] {
    std::array<unsigned, 4> features{};
    __cpuid(1, features[0], features[1], features[2], features[3]);
    return (features[2] & bit_OSXSAVE) != 0 && system_call(SYS_prctl, {kSetDispatch}) == 0;
  }();
  return can;
}

void arm_trap(TrapHandler handler) {
  if (!can_trap()) return;
  constexpr long kRestorerSize = 16;
  static const long restorer = signal_restorer();
  stressmin_on_trapped_call = handler;
  system_call(SYS_prctl, {kSetDispatch, 1, restorer, kRestorerSize,
                          reinterpret_cast<long>(&traps_system_calls)});
}

bool redirect_trap(const siginfo_t& info, void* signal_context) {
  if (info.si_code != kDispatched) return false;
  greg_t* registers = static_cast<ucontext_t*>(signal_context)->uc_mcontext.gregs;
  registers[REG_RCX] =
      std::exchange(registers[REG_RIP], reinterpret_cast<greg_t>(&stressmin_trapped_call));
  return true;
}

long clone_onto_stack(const TrappedCall& call) {
  const TrapPause pause;
  return stressmin_clone(&call);
}

void return_onto_stack(const TrappedCall& call, std::uintptr_t stack) {
  stressmin_return_onto(&call, stack);
}

void call_as_if_from(std::uintptr_t return_address, std::uintptr_t slot,
                     const SavedRegisters& registers, void (*function)(void*), void* argument) {
  std::array<std::uint64_t, 8> frame{};
  std::ranges::copy(registers, frame.begin());
  frame[6] = return_address;
  frame[7] = slot + sizeof slot;
  stressmin_call_as_if_from(frame.data(), function, argument);
}

}  // namespace stressmin::cpu
