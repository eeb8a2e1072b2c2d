// fails: deadlock
// says: waits for a descriptor
// reduces to: 2 threads, 0 calls, 1 preemption
// The reader clears the "wake-up sent" flag too late, so the second wake-up is never written.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static int ends[2];
static atomic_int posted;
static atomic_int signalled;

static void* post(void* unused) {
  ++posted;  // critical
  if (!atomic_exchange(&signalled, 1)) assert(write(ends[1], "x", 1) == 1);
  return unused;
}

int main(void) {
  assert(pipe(ends) == 0);
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, post, NULL);
  for (int seen = 0; seen < 2;) {
    char byte = 0;
    assert(read(ends[0], &byte, 1) == 1);  // fails here
#ifdef FIXED
    signalled = 0;
    seen = posted;
#else
    seen = posted;  // critical
    signalled = 0;  // critical
#endif
  }
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
}
