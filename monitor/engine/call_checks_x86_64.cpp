#include "monitor/engine/call_checks.hpp"

#include <unwind.h>

#include <algorithm>
#include <array>
#include <vector>

#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/known_functions.hpp"
#include "monitor/engine/stack/unwind.hpp"
#include "monitor/engine/thread.hpp"
#include "monitor/engine/unseen_work.hpp"

// The target of the call is in r11, and all registers that may hold its arguments are kept. A
// compiler barrier may come in a function that uses the 128 bytes below its stack pointer.
asm(R"(
  .pushsection .text
  .globl __stressmin_check_call, __stressmin_barrier
  .type __stressmin_check_call, @function
__stressmin_check_call:
  .cfi_startproc
  cmpb $0, stressmin_call_checks(%rip)
  jne 1f
  ret
1:
  .irp name, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11, rbx
  pushq %\name
  .cfi_adjust_cfa_offset 8
  .endr
  .cfi_offset rbx, -88
  movq %rsp, %rbx
  .cfi_def_cfa_register rbx
  andq $-16, %rsp
  movq %r11, %rdi
  call stressmin_on_call
  movq %rbx, %rsp
  .cfi_def_cfa_register rsp
  .irp name, rbx, r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax
  popq %\name
  .cfi_adjust_cfa_offset -8
  .endr
  ret
  .cfi_endproc
  .size __stressmin_check_call, . - __stressmin_check_call

  .type __stressmin_barrier, @function
__stressmin_barrier:
  .cfi_startproc
  .cfi_undefined rip
  pushq %rax
  movq stressmin_unseen_work@gottpoff(%rip), %rax
  orb $6, %fs:(%rax)
  popq %rax
  ret $128
  .cfi_endproc
  .size __stressmin_barrier, . - __stressmin_barrier
  .popsection
)");

// A check must leave the vector registers alone. So it calls nothing that could use them, not even
// an inline function of the library.
#define STRESSMIN_KEEPS_VECTORS gnu::target("general-regs-only")

namespace stressmin {

constinit CallChecks call_checks;
thread_local constinit UnseenWork unseen_work;

namespace {

constexpr HiddenEffect kOfUnknownCode{kUnhookedCalls, true};

struct CodeTable {
  const KnownCode* entries = nullptr;  // sorted
  std::size_t count = 0;
};

constinit CodeTable table_of_functions;
constinit CodeTable table_of_modules;

CodeTable table_of(std::vector<KnownCode> code) {
  std::ranges::sort(code, {}, [](const KnownCode& each) { return each.addresses.low; });
  const auto& kept = *new std::vector(std::move(code));
  return {kept.data(), kept.size()};
}

[[STRESSMIN_KEEPS_VECTORS]] const KnownCode* find_in(const CodeTable& table,
                                                     std::uintptr_t address) {
  std::size_t low = 0;
  for (std::size_t high = table.count; low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (table.entries[middle].addresses.high <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low < table.count && table.entries[low].addresses.low <= address ? &table.entries[low]
                                                                          : nullptr;
}

[[STRESSMIN_KEEPS_VECTORS]] std::uintptr_t after_branch_target(std::uintptr_t code) {
  constexpr std::uint64_t kEndBranch = 0xfa1e0ff3;
  return cpu::peek(code, 4) == kEndBranch ? code + 4 : code;
}

[[STRESSMIN_KEEPS_VECTORS]] bool has_mark(std::uintptr_t function) {
  constexpr std::uint64_t kMarkOfAllHooks = 0x48'534d53'801f0f;  // a no-operation of seven bytes
  return cpu::peek(after_branch_target(function), 8) << 8 >> 8 == kMarkOfAllHooks;
}

/// Returns where an entry of a procedure linkage table leads, or else the address itself.
[[STRESSMIN_KEEPS_VECTORS]] std::uintptr_t through_linkage(std::uintptr_t address) {
  std::uintptr_t at = after_branch_target(address);
  if (cpu::peek(at, 2) == 0xbb41) at += 6;  // mold first loads a number into r11d.
  if (cpu::peek(at, 1) == 0xf2) at += 1;    // bnd
  if (cpu::peek(at, 2) != 0x25ff) return address;
  const auto distance = static_cast<std::int32_t>(cpu::peek(at + 2, 4));
  return cpu::peek(at + 6 + static_cast<std::uintptr_t>(std::int64_t{distance}), 8);
}

[[STRESSMIN_KEEPS_VECTORS]] const HiddenEffect* effect_of_call(std::uintptr_t target) {
  if (has_mark(target)) return nullptr;
  const KnownCode* known = find_in(table_of_functions, target);
  if (known == nullptr) {
    target = through_linkage(target);
    if (has_mark(target)) return nullptr;
    known = find_in(table_of_functions, target);
  }
  if (known == nullptr) known = find_in(table_of_modules, target);
  return known == nullptr ? &kOfUnknownCode : &known->effect;
}

[[STRESSMIN_KEEPS_VECTORS]] void note_effect(const HiddenEffect& effect) {
  call_checks.gaps |= effect.gaps;
  call_checks.has_met_any |= effect.gaps != 0;
  if (effect.may_order && (call_checks.reasons & kForWeakMemory) != 0)
    unseen_work.flags |= kMayOrder;
}

}  // namespace

extern "C" [[gnu::used, STRESSMIN_KEEPS_VECTORS]] void stressmin_on_call(std::uintptr_t target) {
  if (this_thread == nullptr) return;
  if (const HiddenEffect* effect = effect_of_call(target)) note_effect(*effect);
}

void prepare_call_checks(const LoadedModules& modules) {
  table_of_functions = table_of(known_functions(modules));
  table_of_modules = table_of(known_modules(modules));
}

void check_callback(const void* function) {
  if (call_checks.reasons == 0) return;
  const HiddenEffect* effect = effect_of_call(reinterpret_cast<std::uintptr_t>(function));
  if (effect != nullptr && effect->gaps == kUnhookedCalls) note_effect(*effect);
}

void note_unseen_instruction() { note_effect(kOfUnknownCode); }

void check_callers(Caller caller, const LoadedModules& modules) {
  std::array<StackFrame, 128> room;
  const std::span<const StackFrame> frames = unwind(caller, room);
  bool is_in_test = false;
  for (const StackFrame& frame : frames) {
    // What lies beyond the runtime that has called the test runs only when that is over.
    if (is_in_test && modules.in_runtime(frame.return_address)) return;
    if (modules.in_system_library(frame.return_address)) continue;
    is_in_test = true;
    const InterpositionOff interposition_off;
    const void* function =
        _Unwind_FindEnclosingFunction(reinterpret_cast<void*>(frame.return_address));
    if (!has_mark(reinterpret_cast<std::uintptr_t>(function))) return note_effect(kOfUnknownCode);
  }
  if (frames.size() == room.size()) note_effect(kOfUnknownCode);
}

}  // namespace stressmin
