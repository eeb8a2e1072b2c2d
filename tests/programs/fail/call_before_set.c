// fails: crash
// reduces to: 1 thread, 0 calls, 1 preemption
// cause: callback
// A call through a null pointer is placed at the call.
#include <pthread.h>

static void (*volatile callback)(void);

static void nothing(void) {}

static void* work(void* unused) {
  callback();  // fails here, critical
  return unused;
}

int main(void) {
#ifdef FIXED
  callback = nothing;
#endif
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
#ifndef FIXED
  callback = nothing;  // critical
#endif
  pthread_join(thread, NULL);
}
