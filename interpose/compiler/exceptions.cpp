// An exception that crosses threads is kept alive by a count inside libstdc++.so, where no hook
// sees it. These two functions are where that count goes down, so whoever destroys the exception is
// ordered after all who used it.

#include "interpose/real.hpp"

#define STRESSMIN_EXCEPTION_PTR_RELEASE "_ZNSt15__exception_ptr13exception_ptr10_M_releaseEv"

namespace stressmin {
namespace {

constinit const char any_exception = 0;

void count_down() {
  const Thread* self = this_thread;
  if (self == nullptr) return;
  engine->analysis().note_implied(*self, EventKind::acquire, &any_exception);
  engine->analysis().note_implied(*self, EventKind::release, &any_exception);
}

}  // namespace

STRESSMIN_EXPORT void __cxa_end_catch() {
  count_down();
  REAL(__cxa_end_catch)();
}

STRESSMIN_EXPORT void release_exception(void* pointer) noexcept
    __asm__(STRESSMIN_EXCEPTION_PTR_RELEASE);

void release_exception(void* pointer) noexcept {
  count_down();
  reinterpret_cast<decltype(&release_exception)>(
      next_definition<STRESSMIN_EXCEPTION_PTR_RELEASE>())(pointer);
}

}  // namespace stressmin
