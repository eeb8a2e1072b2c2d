// dlopen. It searches the paths of its caller, which it knows by its return address. So this
// interposer has to jump to the real one, and cannot see it return.

#include <set>

#include "monitor/interpose/real.hpp"

namespace stressmin {
namespace {

constinit RunLocal<std::set<ThreadIndex>> loading_threads;

}  // namespace

/// A library's constructors run under the loader's lock, and come before every later dlopen. Where
/// they have ended is not known, so all that the earlier callers have done counts as coming before.
extern "C" [[gnu::visibility("hidden"), gnu::used]] void* stressmin_before_dlopen() {
  AnalysisListener* listener = this_thread == nullptr ? nullptr : engine->analysis().listener();
  if (listener != nullptr) {
    for (const ThreadIndex other : *loading_threads) listener->on_wake(other, this_thread->index);
    loading_threads->insert(this_thread->index);
  }
  return next_definition<"dlopen">();
}

}  // namespace stressmin

asm(R"(
  .pushsection .text
  .globl dlopen
  .type dlopen, @function
dlopen:
  .cfi_startproc
  endbr64
  .irp name, rdi, rsi, rsi
  pushq %\name
  .cfi_adjust_cfa_offset 8
  .endr
  call stressmin_before_dlopen
  .irp name, rsi, rsi, rdi
  popq %\name
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%rax
  .cfi_endproc
  .size dlopen, . - dlopen
  .popsection
)");
