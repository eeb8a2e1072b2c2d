// fails: assertion
// reduces to: 1 thread, 0 calls, 0 preemptions
// options: --early-timeouts
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int started;

static void* start(void* unused) {
  started = 1;  // critical
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, start, NULL);
#ifdef FIXED
  while (!started) usleep(10000);
#else
  usleep(10000);
#endif
  assert(started);  // fails here, critical
  pthread_join(thread, NULL);
}
