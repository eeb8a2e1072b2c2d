#include <stddef.h>

#ifdef __SANITIZE_THREAD__  // as in Boost.Context, QEMU and other coroutine libraries
#include <sanitizer/tsan_interface.h>
#endif

int main(void) {
#ifdef __SANITIZE_THREAD__
  void* home = __tsan_get_current_fiber();
  void* fiber = __tsan_create_fiber(0);
  __tsan_switch_to_fiber(fiber, 0);
  __tsan_switch_to_fiber(home, 0);
  __tsan_destroy_fiber(fiber);
#endif
}
