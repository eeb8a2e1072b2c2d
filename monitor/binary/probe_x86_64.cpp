// The way from a probe into the runtime and back. monitor/binary/probe.hpp has the contract.

#include <cpuid.h>

#include "monitor/binary/probes.hpp"
#include "monitor/engine/countdown.hpp"

extern "C" {
[[gnu::visibility("hidden")]] void stressmin_probe();

/// The bytes that xsave needs, or 0 if the processor lacks it.
[[gnu::visibility("hidden"), gnu::used]] constinit std::uint64_t stressmin_wide_size = 0;
}

// The registers lie above the return address, where the proof of a livelock looks for a thread's
// state. 0xe7 selects x87, SSE, AVX and AVX-512. A compiled probe comes with its address in rdi,
// and with the program's rdi where the address belongs. Most are for a single access to
// the unvisited part of the thread's own stack, and return at once if that lies 320 bytes or more
// below the rest, which is enough for `is_private_so_far` to agree.
asm(R"(
  .pushsection .text
  .macro probe function, pushed, wide_size, handler
  .globl \function
  .type \function, @function
\function:
  .cfi_startproc
  .cfi_undefined rip
  .if \pushed
  pushq %rax
  lahf
  seto %al
  cmpl $0, stressmin_countdown(%rip)
  je 3f
  cmpb $2, 16(%rsp)
  ja 3f
  cmpq stressmin_countdown+8(%rip), %rdi
  jb 3f
  addq $320, %rdi
  cmpq stressmin_countdown+16(%rip), %rdi
  leaq -320(%rdi), %rdi
  jae 3f
  addb $127, %al
  sahf
  popq %rax
  movq 16(%rsp), %rdi
  ret $128+\pushed
3:
  addb $127, %al
  sahf
  popq %rax
  pushq %rdi
  movq 24(%rsp), %rdi
  popq 16(%rsp)
  .endif
  pushfq
  .irp name, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rsp, rbx, rdx, rcx, rax
  pushq %\name
  .endr
  subq $272, %rsp
  movq %rsp, %rbx
  leaq 544+\pushed(%rbx), %rax
  movq %rax, 272+32(%rbx)
  .if \pushed
  leaq 416(%rbx), %r12
  movq 408(%rbx), %rax
  .else
  movq 408(%rbx), %r12
  addq $2, %r12
  movq (%r12), %rax
  .endif
  incq %rax
  movq %rax, (%rbx)
  movq $0, 8(%rbx)
  .cfi_remember_state
  .cfi_def_cfa rbx, 544+\pushed
  .cfi_offset rip, -544-\pushed
  .cfi_offset rbx, -272-\pushed+24
  .cfi_offset rbp, -272-\pushed+40
  .cfi_offset r10, -272-\pushed+80
  .cfi_offset r12, -272-\pushed+96
  .cfi_offset r13, -272-\pushed+104
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movups %xmm\n, 16+16*\n(%rbx)
  .endr
  cld
  movq \wide_size(%rip), %r13
  .if !\pushed
  movzbl 27(%r12), %eax
  imulq %rax, %r13
  .endif
  subq %r13, %rsp
  andq $-64, %rsp
  testq %r13, %r13
  je 1f
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movq $0, 512+8*\n(%rsp)
  .endr
  movl $0xe7, %eax
  xorl %edx, %edx
  xsave64 (%rsp)
  emms
1:
  movq %rbx, %rdi
  movq %r12, %rsi
  movq %rsp, %rdx
  call \handler
  testq %r13, %r13
  je 2f
  movl $0xe7, %eax
  xorl %edx, %edx
  xrstor64 (%rsp)
2:
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movups 16+16*\n(%rbx), %xmm\n
  .endr
  leaq 272(%rbx), %rsp
  .cfi_restore_state
  .irp name, rax, rcx, rdx, rbx, rbp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
  popq %\name
  .endr
  popfq
  ret $128+\pushed
  .cfi_endproc
  .size \function, . - \function
  .endm

  probe stressmin_probe, 0, stressmin_wide_size, stressmin_on_probe
  .hidden stressmin_probe
  probe __stressmin_probe, 16, .Lnarrow, stressmin_on_compiled_probe
  probe __stressmin_wide_probe, 16, .Lwide, stressmin_on_compiled_probe
  .section .rodata
.Lnarrow:
  .quad 0
.Lwide:
  .quad 2688
  .popsection
)");

namespace stressmin {

static_assert(offsetof(Countdown, steps) == 0 && offsetof(Countdown, unvisited_stack) == 8 &&
              static_cast<int>(CompiledProbe::Kind::modify) == 2);
static_assert(offsetof(Probe, saves_wide_registers) == 27);
static_assert(offsetof(MachineState, registers) == 272 &&
              offsetof(MachineState, resume_at) == 408 && sizeof(MachineState) + kRedZone == 544);

std::uintptr_t probe_function() { return reinterpret_cast<std::uintptr_t>(&stressmin_probe); }

void measure_wide_registers() {
  constexpr unsigned kFeatures = 1;
  constexpr unsigned kSavedState = 0xd;
  constexpr unsigned kEndOfAvx512 = 2688;
  unsigned a = 0;
  unsigned size = 0;
  unsigned c = 0;
  unsigned d = 0;
  __cpuid(kFeatures, a, size, c, d);
  if ((c & bit_OSXSAVE) == 0) return;
  __cpuid_count(kSavedState, 0, a, size, c, d);
  stressmin_wide_size = size < kEndOfAvx512 ? size : kEndOfAvx512;
}

bool is_lane_set(const MachineState& state, const std::byte* wide, unsigned vector,
                 std::size_t last_byte) {
  constexpr std::size_t kHalf = sizeof state.vectors[0];
  constexpr std::size_t kSavedParts = 512;
  constexpr std::size_t kHighHalves = 576;
  constexpr std::byte kSign{0x80};
  if (last_byte < kHalf) return (state.vectors[vector][last_byte] & kSign) == kSign;
  // While all high halves are zero, xsave leaves them out.
  return (wide[kSavedParts] & std::byte{4}) != std::byte{} &&
         (wide[kHighHalves + vector * kHalf + last_byte - kHalf] & kSign) == kSign;
}

}  // namespace stressmin
