// An exception that crosses threads is kept alive by a count inside libstdc++.so, where no hook
// sees it. These two functions are where that count goes down, so whoever destroys the exception is
// ordered after all who used it.

#include "monitor/interpose/compiler/exceptions.hpp"

#include "monitor/interpose/real.hpp"

#define STRESSMIN_EXCEPTION_PTR_RELEASE "_ZNSt15__exception_ptr13exception_ptr10_M_releaseEv"

namespace stressmin {
namespace {

constinit const char any_exception = 0;

/// Lives while the C++ library counts an exception down.
class CountDown {
 public:
  CountDown() {
    if (self_ == nullptr) return;
    ++self_->exception_releases;
    engine->analysis().note_implied(*self_, EventKind::acquire, &any_exception);
    engine->analysis().note_implied(*self_, EventKind::release, &any_exception);
  }
  CountDown(const CountDown&) = delete;
  CountDown& operator=(const CountDown&) = delete;
  ~CountDown() {
    if (self_ != nullptr) --self_->exception_releases;
  }

 private:
  Thread* self_ = this_thread;
};

}  // namespace

void note_free_in_exception_release(const Thread& self) {
  engine->analysis().note_implied(self, EventKind::acquire, &any_exception);
}

STRESSMIN_EXPORT void __cxa_end_catch() {
  const CountDown count_down;
  REAL(__cxa_end_catch)();
}

STRESSMIN_EXPORT void release_exception(void* pointer) noexcept
    __asm__(STRESSMIN_EXCEPTION_PTR_RELEASE);

void release_exception(void* pointer) noexcept {
  const CountDown count_down;
  reinterpret_cast<decltype(&release_exception)>(
      next_definition<STRESSMIN_EXCEPTION_PTR_RELEASE>())(pointer);
}

}  // namespace stressmin
