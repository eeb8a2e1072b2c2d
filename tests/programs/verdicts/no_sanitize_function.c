// An update is lost in a function that is kept from the sanitizer.
// fails: assertion

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

atomic_int count;

#ifndef HOOKED
__attribute__((no_sanitize("thread")))
#endif
static void*
increment(void* unused) {
#ifdef FIXED
  count += 1;
#else
  count = count + 1;
#endif
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, increment, 0);
  increment(0);
  pthread_join(thread, 0);
  assert(count == 2);
}
