// fails: livelock
// reduces to: 2 threads, 0 calls, 1 preemption
// The main thread polls, with a growing back-off, for a count that a lost update keeps short.
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int finished;

static void* work(void* unused) {
#ifdef FIXED
  ++finished;
#else
  finished = finished + 1;  // critical
#endif
  return unused;
}

int main(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, work, NULL);
  for (unsigned tries = 1; finished < 2; ++tries) usleep(tries % 1000);  // fails here
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
}
