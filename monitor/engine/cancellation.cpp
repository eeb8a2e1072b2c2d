#include "monitor/engine/cancellation.hpp"

#include <pthread.h>

#include "monitor/engine/engine.hpp"

namespace stressmin {

bool is_cancel_due(const Thread& self) {
  if (!self.is_cancel_requested) [[likely]] {
    return false;
  }
  int state = PTHREAD_CANCEL_DISABLE;
  ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  ::pthread_setcancelstate(state, nullptr);
  return state == PTHREAD_CANCEL_ENABLE;
}

void cancellation_point(Thread& self, Caller caller) {
  if (!is_cancel_due(self)) return;
  // From here on cancellation points must block as usual, for the sake of the cleanup handlers.
  self.is_cancel_requested = false;

  call_as_if_from(
      caller, [](void* /*unused*/) { glibc_testcancel(); }, nullptr);
}

}  // namespace stressmin
