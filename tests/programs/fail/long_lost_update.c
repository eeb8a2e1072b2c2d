// fails: assertion
// reduces to: 2 threads, 0 calls, 1 preemption
// cause: falls between
// compilers: gcc
// The window of the cause holds thousands of the other thread's events.
#include <assert.h>
#include <pthread.h>

#ifdef FIXED
static _Atomic int counter;
#else
static volatile int counter;
#endif

static void* count(void* unused) {
  for (int i = 0; i < 2000; ++i) ++counter;  // critical
  return unused;
}

int main(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, count, NULL);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
  assert(counter == 4000);  // fails here
}
