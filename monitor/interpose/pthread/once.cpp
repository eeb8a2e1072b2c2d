// One-time initialization: pthread_once, and the guards of function-local statics.

#include <cxxabi.h>

#include "monitor/engine/call_checks.hpp"
#include "monitor/interpose/primitives.hpp"
#include "monitor/interpose/real.hpp"

namespace stressmin {
namespace {

/// glibc's values, so that what was done before the run stays done. While a thread is at work, its
/// index is in the bits above.
constexpr int kUntouched = 0;
constexpr int kInProgress = 1;
constexpr int kDone = 2;
constexpr int kStateBits = 2;

/// The ABI's guard. The compiler's inline code tests the first byte.
struct Guard {
  std::uint8_t done;
  int state;
};

/// Returns whether this thread is the one to do the work.
bool enter(Thread& self, int& state, Caller caller) {
  engine->step_unless_alone(self, EventKind::once_begin, &state, caller);
  engine->check_memory(&state);
  engine->emit(self);
  while ((state & kInProgress) != 0) {
    self.wait.awaited = static_cast<ThreadIndex>(state) >> kStateBits;
    engine->sleep(self, EventKind::wake, &state, caller, &state);
    engine->emit(self);
  }
  engine->analysis().note_implied(self, EventKind::acquire, &state);
  if (state == kDone) return false;
  state = static_cast<int>(self.index << kStateBits) | kInProgress;
  engine->analysis().note_implied(self, EventKind::release, &state);
  return true;
}

void leave(Thread& self, int& state, int result, Caller caller) {
  engine->step_unless_alone(self, EventKind::once_end, &state, caller);
  state = result;
  engine->analysis().note_implied(self, EventKind::release, &state);
  engine->wake_all(&state);
  engine->emit(self);
}

}  // namespace

void run_once(Thread& self, pthread_once_t& control, void (*routine)(), Caller caller) {
  if (control == kDone) return engine->analysis().note_implied(self, EventKind::acquire, &control);
  if (!enter(self, control, caller)) return;
  // An exception or pthread_exit leaves the work to the next caller.
  struct Attempt {
    Thread& self;
    int& state;
    Caller caller;
    int result = kUntouched;
    ~Attempt() { leave(self, state, result, caller); }
  } attempt{self, control, caller};
  check_callback(reinterpret_cast<const void*>(routine));
  call_back_in_place(routine);
  attempt.result = kDone;
}

STRESSMIN_EXPORT int pthread_once(pthread_once_t* control, void (*routine)()) {
  if (this_thread == nullptr) return REAL(pthread_once)(control, routine);
  run_once(*this_thread, *control, routine, Caller::here());
  return 0;
}

STRESSMIN_EXPORT int __cxa_guard_acquire(abi::__guard* real) {
  if (this_thread == nullptr) return REAL(__cxa_guard_acquire)(real);
  auto& guard = *reinterpret_cast<Guard*>(real);
  if (guard.done == 0) return enter(*this_thread, guard.state, Caller::here()) ? 1 : 0;
  engine->analysis().note_implied(*this_thread, EventKind::acquire, &guard.done);
  return 0;
}

STRESSMIN_EXPORT void __cxa_guard_release(abi::__guard* real) noexcept {
  if (this_thread == nullptr) return REAL(__cxa_guard_release)(real);
  auto& guard = *reinterpret_cast<Guard*>(real);
  leave(*this_thread, guard.state, kDone, Caller::here());
  engine->analysis().note_implied(*this_thread, EventKind::release, &guard.done);
  guard.done = 1;
}

STRESSMIN_EXPORT void __cxa_guard_abort(abi::__guard* real) noexcept {
  if (this_thread == nullptr) return REAL(__cxa_guard_abort)(real);
  leave(*this_thread, reinterpret_cast<Guard*>(real)->state, kUntouched, Caller::here());
}

}  // namespace stressmin
